"""How much of the painted tissue a model labels rightly."""

from pathlib import Path

import numpy as np
import shapely
from folds import FOLDS, LEFT_OUT_OF_ANATOMY, PIXEL_SIZE_UM, Data
from tables import headings, row

import cervipath
from cervipath.domain.tissue import Tissue
from cervipath.slides.annotations import read_annotations
from cervipath.tissue_maps.assessing import map_tissue
from cervipath.tissue_maps.model import TissueModel
from cervipath.tissue_network.model import anatomy_model

_COLUMNS = "Squamous", "HSIL as squamous", "Stroma", "Glands", "Other tissue as squamous"


def confusion(images: list[Path], model: TissueModel) -> np.ndarray:
    """Returns the count of cells for each painted class and each label."""
    counts = np.zeros((len(Tissue), 256))
    for image in images:
        with cervipath.open_slide(image, PIXEL_SIZE_UM) as slide:
            labels, scale = (
                map_tissue(slide, model, check_quality=False).labels,
                model.cell_size_um / slide.pixel_size_um,
            )
        y, x = (np.indices(labels.shape) + 0.5) * scale
        for each in read_annotations(image.with_suffix(".geojson")):
            counts[each.tissue] += np.bincount(
                labels[shapely.contains_xy(each.geometry, x, y)], minlength=256
            )
    return counts


def figures(counts: np.ndarray) -> list[str]:
    squamous, others = slice(0, Tissue.ENDOCERVIX), slice(Tissue.ENDOCERVIX, Tissue.GLASS)
    pairs = (
        (squamous, squamous),
        (Tissue.HSIL, squamous),
        (Tissue.STROMA, Tissue.STROMA),
        (Tissue.ENDOCERVIX, Tissue.ENDOCERVIX),
        (others, squamous),
    )
    return [
        f"{100 * counts[a, b].sum() / counts[a].sum():.1f} %" if counts[a].any() else "" for a, b in pairs
    ]


def left_out_fields(data: Data) -> list[Path]:
    return [
        each
        for each in sorted((data.source / "atlas-fields/images").glob("*.jpg"))
        if each.stem.rsplit("_", 2)[0] in LEFT_OUT_OF_ANATOMY
    ]


def painted(data: Data) -> None:
    fields = left_out_fields(data)
    regions = {
        fold: [
            each.path
            for each in data.tiles
            if each.fold == fold and each.path.with_suffix(".geojson").exists()
        ]
        for fold in FOLDS
    }
    headings("Strokes on", "Model", *_COLUMNS)
    title = f"{len(fields)} fields of the slides left out"
    row(title, "anatomy without them", *figures(confusion(fields, data.anatomy)))
    for models in data.network, data.lab_network:
        row(title, models.__name__, *figures(sum(confusion(fields, models(fold)) for fold in FOLDS)))
    built_in = {fold: confusion(images, anatomy_model()) for fold, images in regions.items()}
    row("Regions", "built-in", *figures(sum(built_in.values())))
    row("Regions of fold A", "built-in", *figures(built_in["A"]))
    for models in data.network, data.forest:
        row(
            "Regions",
            models.__name__,
            *figures(sum(confusion(regions[fold], models(fold)) for fold in FOLDS)),
        )
