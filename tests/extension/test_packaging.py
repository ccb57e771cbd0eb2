import io
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from cervipath.domain.assessment import UNREAD
from cervipath.service.schemas import PROTOCOL

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "qupath-extension" / "src"


def test_every_text_that_the_java_names_exists_and_none_is_unused():
    strings = next(SOURCES.glob("bridge/resources/**/strings.properties")).read_text(encoding="utf-8")
    keys = set(re.findall(r"^([\w.]+)=", strings, re.MULTILINE))
    java = "".join(file.read_text(encoding="utf-8") for file in SOURCES.glob("[bm]*/java/**/*.java"))
    named = set(re.findall(r'(?:Text\.of|new CervipathException)\("([\w.]*\w)"[,)]', java))
    controls = set(re.findall(r'Controls\.(?:button\(|link\(|named\(new \w+\(\), )"([\w.]+)"', java))
    # The two kinds of model share their controls and messages, which are named after the kind.
    for kind in ("patches", "cells"):
        controls |= {f"{kind}.{part}" for part in ("choose", "image", "project")}
        named |= {f"{kind}.hint", f"{kind}.files", f"error.{kind}.model", f"error.{kind}.batch"}
    assert named | controls | {f"{key}.help" for key in controls} <= keys
    composed = re.compile(
        r"(script|margin|mark|case\.state|finding\.filter|teach\.recipe)\..*|.*\.(help|one)"
        r"|sign\.(transformation_zone|gland_involvement|p16)"
    )
    assert {
        key for key in keys - named - controls if f'"{key}"' not in java and not composed.fullmatch(key)
    } == set()
    assert f"PROTOCOL = {PROTOCOL};" in java


def test_the_java_knows_the_engines_reasons_for_unread_tissue():
    finding = next(SOURCES.glob("main/java/**/Finding.java")).read_text(encoding="utf-8")
    listed = re.search(r"UNREAD = Set\.of\((.*?)\);", finding, re.DOTALL)[1]
    assert set(re.findall(r'"(.+?)"', listed)) == set(UNREAD)


def test_the_jar_carries_the_anatomy_model_once(jar):
    with zipfile.ZipFile(jar) as outer:
        assert not [name for name in outer.namelist() if name.endswith(".onnx")]
        wheel = zipfile.ZipFile(io.BytesIO(outer.read("cervipath/engine.whl")))
    assert "cervipath/models/anatomy/anatomy.onnx" in wheel.namelist()


def test_qupath_reads_the_catalog_that_a_release_writes(qupath, tmp_path):
    catalog = shutil.copy(ROOT / "catalog.json", tmp_path)
    for tag in ("v0.1.0", "v0.2.0", "v0.2.0"):
        script = ROOT / ".github" / "add_to_catalog.py"
        subprocess.run([sys.executable, script, catalog, "a-lab/cervipath", tag], check=True)
    qupath.groovy(
        """
        import com.google.gson.*
        def model = ['model.CatalogModel', 'catalog.Catalog'].findResult {
            try { Class.forName("qupath.ext.extensionmanager.core.$it") } catch (ignored) { null }
        }
        def gson = new GsonBuilder(fieldNamingPolicy: FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create()
        def releases = gson.fromJson(new File(args[0]).text, model).extensions()[0].releases()
        assert releases*.name() == ['v0.2.0', 'v0.1.0']
        assert releases[0].mainUrl().path.endsWith('/v0.2.0/qupath-extension-cervipath-0.2.0.jar')
        """,
        catalog,
    )
