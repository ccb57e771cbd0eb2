"""The test data with this benchmark's own strokes, split three ways, and a model for each split."""

import csv
import json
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
LEFT_OUT_SLIDES = {
    "A": ("oesophagus-papillae.tif", "skin.svs"),
    "B": ("endometrial-polyp.tif",),
    "C": ("oesophagus-reactive.tif", "skin-morphea.tif"),
}


class Image(NamedTuple):
    path: Path
    original: Path
    diagnosis: str
    patient: str
    fold: str
    layout: str = ""


class Data:
    def __init__(self, source: Path, out: Path) -> None:
        """Links to the images are laid in `out`, each with its annotations and those of `strokes.json`."""
        self.out, self.truth, folder = out, out / "truth.csv", out / "images"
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
            Image(folder / name, source / "slides" / name, "normal", name, fold)
            for fold, names in LEFT_OUT_SLIDES.items()
            for name in names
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
        return self.model(
            f"network-{fold}.onnx", self.learnt_by(fold), truth=self.truth, pixel_size_um=PIXEL_SIZE_UM
        )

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
