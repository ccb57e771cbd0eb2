"""The test data with this benchmark's own strokes, split three ways, and a model for each split."""

import csv
import json
import runpy
import time
from pathlib import Path
from typing import Any, NamedTuple

import shapely

import cervipath
from cervipath.slides.slide import Rgb
from cervipath.support.tables import write_table
from cervipath.tissue_maps.model import TissueModel

PIXEL_SIZE_UM = 1.172
FOLDS = "ABC"
_LABS = {"A": ("C12", "C03", "C08"), "B": ("C13", "C01", "C20")}
_TAUGHT_SLIDES = "endometrial-polyp.tif", "oesophagus-reactive.tif"
LEFT_OUT_OF_ANATOMY = (
    *("granular-cell-tumor", "morphea", "parasite", "crohn-colonoscopic-biopsy", "BS21", "EAS27"),
    *("rokitansky-aschoff-sinus", "BS31", "ischemic-colitis", "chorioamnionitis", "BS12"),
)
_TRAINING_SLIDES, _TEST_SLIDES = 120, 100


class Image(NamedTuple):
    path: Path
    original: Path
    diagnosis: str
    patient: str
    fold: str
    layout: str = ""


class Data:
    def __init__(self, source: Path, out: Path, anatomy: Path, atlas: Path) -> None:
        """Links to the images are laid in `out`, each with its annotations and those of `strokes.json`."""
        self.out, self.truth, folder = out, out / "truth.csv", out / "images"
        self.source, self._atlas, self.anatomy = source, atlas, cervipath.load_classifier(anatomy)
        folder.mkdir(parents=True, exist_ok=True)
        self.tiles = [
            Image(
                folder / row["image"],
                source / "cervix-tiles/images" / row["image"],
                row["diagnosis"],
                row["slide"],
                fold_of(row["centre"]),
                row["layout"],
            )
            for row in csv.DictReader((source / "cervix-tiles/labels.csv").read_text().splitlines())
        ]
        self.slides = [
            Image(folder / name, source / "slides" / name, "normal", name, "") for name in _TAUGHT_SLIDES
        ]
        strokes = json.loads(Path(__file__).with_name("strokes.json").read_text())
        for image in self.tiles + self.slides:
            if not image.path.exists():
                image.path.symlink_to(image.original)
                given = image.original.with_suffix(".geojson")
                features = json.loads(given.read_bytes())["features"] if given.exists() else []
                if features := features + [_feature(each) for each in strokes.get(image.path.name, ())]:
                    image.path.with_suffix(".geojson").write_text(json.dumps(features))
        rows = [(each.path.name, each.diagnosis, each.patient) for each in self.tiles + self.slides]
        write_table(self.truth, ["image", "diagnosis", "patient"], rows)

    def learnt_by(self, fold: str) -> list[Path]:
        return [each.path for each in self.tiles + self.slides if each.fold != fold]

    def model(self, name: str, inputs: list[Path], **options: Any) -> TissueModel:
        """Trained once, so that a rerun only scores. Its time is kept beside it."""
        file = self.out / name
        if not file.exists():
            began = time.perf_counter()
            cervipath.train_classifier(inputs, out=file, **options)
            file.with_name(f"{name}.seconds").write_text(f"{time.perf_counter() - began:.0f}")
        return cervipath.load_classifier(file)

    def network(self, fold: str) -> TissueModel:
        """From the regions' strokes and diagnoses, and two benign whole slides."""
        options = {"truth": self.truth, "pixel_size_um": PIXEL_SIZE_UM, "start": self.anatomy}
        return self.model(f"network-{fold}.onnx", self.learnt_by(fold), **options)

    def lab_network(self, fold: str) -> TissueModel:
        """From a composed lab's diagnoses alone."""
        slides = self.lab(fold, for_training=True)
        return self.model(f"lab-{fold}.onnx", [slides], truth=slides.with_suffix(".csv"), start=self.anatomy)

    def lab(self, fold: str, for_training: bool) -> Path:
        """Returns a folder of composed slides. The two of a fold share no lab and no atlas slide."""
        out = self.out / f"{'training' if for_training else 'test'}-lab-{fold}"
        if not out.with_suffix(".csv").exists():
            tiles = [each for each in self.tiles if (each.fold != fold) == for_training]
            regions = {
                kind: [each.original for each in tiles if each.diagnosis == kind]
                for kind in ("normal", "LSIL", "HSIL")
            }
            fields = [
                each
                for each in sorted((self.source / "atlas-fields/images").glob("*.jpg"))
                if (each.stem.rsplit("_", 2)[0] not in LEFT_OUT_OF_ANATOMY) == for_training
            ]
            write_lab = runpy.run_path(str(self.source.parent / "tools/virtual_lab.py"))["write_lab"]
            write_lab(out, _TRAINING_SLIDES if for_training else _TEST_SLIDES, regions, fields)
        return out

    def unseen_slides(self) -> list[Path]:
        """Returns the benign whole slides that neither the anatomy nor any grade has learnt from."""
        stitched = (self._atlas / f"{name}.tif" for name in LEFT_OUT_OF_ANATOMY)
        return [*(each for each in stitched if each.exists()), self.source / "slides/skin.svs"]

    def forest(self, fold: str, features: str = "texture", classes: int = 8) -> TissueModel:
        """From the tiles' strokes as they are given, and no diagnosis."""
        tiles = [each.original for each in self.tiles if each.fold != fold]
        options = {"features": features, "classes": classes, "pixel_size_um": PIXEL_SIZE_UM}
        return self.model(f"{features}-{classes}-{fold}.json", tiles, **options)


def pixels(tile: Image) -> Rgb:
    with cervipath.open_slide(tile.original, PIXEL_SIZE_UM) as slide:
        return slide.read(slide.extent(PIXEL_SIZE_UM), PIXEL_SIZE_UM)


def fold_of(lab: str) -> str:
    return next((fold for fold, labs in _LABS.items() if lab in labs), "C")


def _feature(stroke: dict[str, Any]) -> dict[str, Any]:
    """A stroke with a width is a line, and any other is a polygon."""
    points = stroke["points"]
    shape = (
        shapely.LineString(points).buffer(stroke["width"] / 2)
        if "width" in stroke
        else shapely.Polygon(points)
    )
    properties = {"objectType": "annotation", "classification": stroke["class"]}
    return {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": properties}
