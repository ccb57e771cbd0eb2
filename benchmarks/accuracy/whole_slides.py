"""Figures on the benign whole slides, and on anatomy."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import shapely
import tifffile
from folds import FOLDS, PIXEL_SIZE_UM, Data, Image, pixels
from tables import count, headings, row
from tiles import Models

import cervipath
from cervipath.domain.assessment import Finding
from cervipath.domain.result import SlideResult
from cervipath.domain.tissue import SQUAMOUS, Tissue, tissue_named
from cervipath.slides.slide import ArraySlide, Rgb
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.tables import write_table
from cervipath.tissue_maps.assessing import assess

_COLUMNS = "Epithelium", "Flagged findings", "Per 10 mm", "Tissue flagged"
_INSET_PITCH_PX, _INSETS = 640, 16
_GLASS = 243


@cache
def _graded(data: Data, slide: Image, models: Models) -> SlideResult:
    out = data.out / models.__name__ / slide.path.stem
    return cervipath.grade_slide(slide.original, models(slide.fold), out=out)


def _burden(findings: Sequence[Finding], length_um: float, area_mm2: float) -> list[object]:
    flagged = [each for each in findings if each.is_flagged]
    outlines = [shapely.Polygon(each.outline_um).buffer(0) for each in flagged if len(each.outline_um) > 2]
    share = min(1, shapely.union_all(outlines).area / 1e6 / area_mm2)
    rate = f"{1e4 * len(flagged) / length_um:.0f}" if length_um else ""
    return [f"{length_um / 1000:.1f} mm", len(flagged), rate, f"{100 * share:.0f} %"]


def left_out(data: Data) -> None:
    headings("Slide", "Model", "Grade", *_COLUMNS)
    for slide in data.slides:
        for models in data.network, data.forest:
            found = _graded(data, slide, models).assessment
            area_mm2 = sum(each.area_mm2 for each in found.pieces)
            cells = _burden(found.findings, found.assessed_length_um, area_mm2)
            row(slide.path.name, models.__name__, f"`{found.grade}`", *cells)


def _under_strokes(image: Image, labels: np.ndarray, cell_um: float) -> dict[Tissue, np.ndarray]:
    with cervipath.open_slide(image.original, PIXEL_SIZE_UM) as slide:
        scale = slide.pixel_size_um / cell_um
    document, found = json.loads(image.path.with_suffix(".geojson").read_bytes()), defaultdict(list)
    for feature in document:
        name = feature["properties"]["classification"]
        shape = shapely.transform(shapely.geometry.shape(feature["geometry"]), lambda xy: xy * scale)
        left, top, right, bottom = np.clip(shape.bounds, 0, [*labels.shape[::-1]] * 2).astype(int)
        y, x = np.mgrid[top:bottom, left:right]
        tissue = tissue_named(name if isinstance(name, str) else name["name"])
        found[tissue].append(labels[y, x][shapely.contains_xy(shape, x + 0.5, y + 0.5)])
    return {tissue: np.concatenate(parts) for tissue, parts in found.items()}


def anatomy(data: Data) -> None:
    kinds = {"Squamous": SQUAMOUS, "Stroma": (Tissue.STROMA,), "Endocervix": (Tissue.ENDOCERVIX,)}
    headings("Strokes on", "Model", *kinds)
    for models in data.network, data.forest:
        by_fold = {fold: models(fold) for fold in FOLDS}
        for title, images in ("regions", data.tiles), ("whole slides", data.slides):
            right = defaultdict(list)
            for image in (each for each in images if each.path.with_suffix(".geojson").exists()):
                if images is data.slides:
                    result = _graded(data, image, models)
                else:
                    result = cervipath.grade_slide(
                        image.path, by_fold[image.fold], pixel_size_um=PIXEL_SIZE_UM
                    )
                for tissue, labels in _under_strokes(image, result.labels, result.label_size_um).items():
                    for name in (name for name, members in kinds.items() if tissue in members):
                        right[name] += np.isin(labels, kinds[name]).tolist()
            row(
                title,
                models.__name__,
                *(f"{100 * np.mean(right[k]):.0f} %" if right[k] else "" for k in kinds),
            )
    for models in data.network, data.forest:
        polyp = next(each for each in data.slides if "polyp" in each.path.name)
        labels = _graded(data, polyp, models).labels
        share = np.isin(labels, SQUAMOUS).sum() / (labels < Tissue.GLASS).sum()
        print(f"\nThe {models.__name__} calls {100 * share:.0f} % of the polyp squamous.")


def _halves(image: Image) -> tuple[Rgb, Rgb]:
    """Cut from top to bottom, where the tissue is thinnest near its middle."""
    with cervipath.open_slide(image.original) as slide:
        rgb, tissue = slide.read(slide.extent(PIXEL_SIZE_UM), PIXEL_SIZE_UM), find_tissue(slide).tissue
    columns = tissue.sum(axis=0)
    first, last = np.searchsorted(columns.cumsum(), np.array([0.4, 0.6]) * columns.sum())
    cut = int((first + columns[first:last].argmin()) * rgb.shape[1] / len(columns))
    return rgb[:, :cut], rgb[:, cut:]


def _in_colours_of(tile: Rgb, slide: Rgb) -> Rgb:
    """Reinhard's transfer, between the stained pixels of the two."""
    own, other = (
        cv2.cvtColor(each, cv2.COLOR_RGB2LAB).astype(np.float32) for each in (tile, slide[::8, ::8])
    )
    source, target = (lab[(lab[..., 0] < 215) & (lab[..., 1] > 134)] for lab in (own, other))
    moved = (own - source.mean(0)) * target.std(0) / source.std(0) + target.mean(0)
    return cv2.cvtColor(np.clip(moved, 0, 255).astype(np.uint8), cv2.COLOR_LAB2RGB)


def _with_insets(half: Rgb, insets: Sequence[Rgb]) -> tuple[Rgb, list[shapely.Polygon]]:
    """They lie on glass below the tissue."""
    across, boxes = max(1, half.shape[1] // _INSET_PITCH_PX), []
    below = _INSET_PITCH_PX * (-(-len(insets) // across) + 1)
    whole = np.pad(half, [(0, below), (0, _INSET_PITCH_PX), (0, 0)], constant_values=_GLASS)
    for index, inset in enumerate(insets):
        x, y = _INSET_PITCH_PX * (index % across) + 128, len(half) + _INSET_PITCH_PX * (index // across + 1)
        whole[y : y + len(inset), x : x + inset.shape[1]] = inset
        boxes.append(shapely.box(*(PIXEL_SIZE_UM * np.array([x, y, x + inset.shape[1], y + len(inset)]))))
    return whole, boxes


def half_taught(data: Data) -> None:
    headings("Slide", "Grade", *_COLUMNS, "HSIL found", "In the slide's colours", "Training")
    for fold in FOLDS:
        slides = [each for each in data.slides if each.fold == fold and each.path.suffix == ".tif"]
        halves = {each: _halves(each) for each in slides}
        files = [data.out / f"half-{each.path.name}" for each in slides]
        for file, (taught, _) in zip(files, halves.values(), strict=True):
            resolution = (1e4 / PIXEL_SIZE_UM,) * 2
            tifffile.imwrite(
                file, taught, tile=(512, 512), resolution=resolution, resolutionunit="CENTIMETER"
            )
        rows = [(each.path.name, each.diagnosis, each.patient) for each in data.tiles + data.slides]
        rows += [(file.name, "normal", file.name) for file in files]
        write_table(truth := data.out / "truth-with-halves.csv", ["image", "diagnosis", "patient"], rows)
        name, start = f"taught-{fold}.onnx", data.network(fold)
        model = data.model(
            name, data.learnt_by(fold) + files, truth=truth, start=start, pixel_size_um=PIXEL_SIZE_UM
        )
        lesions = [each for each in data.tiles if each.fold == fold and each.diagnosis == "HSIL"]
        tiles = [pixels(each) for each in lesions if pixels(each).std() > 10]
        tiles = [tiles[at] for at in np.linspace(0, len(tiles) - 1, _INSETS).astype(int)]
        for slide, (_, other) in halves.items():
            rgb, boxes = _with_insets(other, tiles + [_in_colours_of(each, other) for each in tiles])
            found, edge_um = (
                assess(ArraySlide("half", rgb, PIXEL_SIZE_UM), model)[1],
                len(other) * PIXEL_SIZE_UM,
            )
            pieces = [each for each in found.pieces if each.y_um < edge_um]
            marks = shapely.multipoints(
                [(each.x_um, each.y_um) for each in found.findings if each.is_flagged]
            )
            hits = [box.intersects(marks) for box in boxes]
            row(
                slide.path.name,
                f"`{min((each.grade for each in pieces), key=lambda grade: grade.rank)}`",
                *_burden(
                    [each for each in found.findings if each.y_um < edge_um],
                    sum(each.assessed_length_um for each in pieces),
                    sum(each.area_mm2 for each in pieces),
                ),
                count(hits[:_INSETS]),
                count(hits[_INSETS:]),
                f"{(data.out / f'{name}.seconds').read_text()} s",
            )
