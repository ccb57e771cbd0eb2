"""Five days of teaching, without the earlier slides: what is forgotten, and what is gained."""

import runpy
import time
from pathlib import Path

import numpy as np
import tifffile
from anatomy import confusion, figures, left_out_fields
from folds import FOLDS, PIXEL_SIZE_UM, Data, Image
from tables import count, headings, row
from tiles import graded, is_flagged
from whole_slides import looks

import cervipath
from cervipath.domain.assessment import UNREAD
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.tables import write_table
from cervipath.tissue_maps.model import TissueModel

_TEACHING_LAB = {"A": "C12", "B": "C13", "C": "C11"}
_HALVED = {"A": "granular-cell-tumor", "B": "crohn-colonoscopic-biopsy", "C": "granular-cell-tumor"}
_SLIDES_A_DAY = 20

Day = tuple[str, list[Path], Path]
"""What it is, its images, and their table."""


def _halves(slide: Path, out: Path) -> list[Path]:
    """Returns two files, cut from top to bottom where the tissue is thinnest near its middle."""
    files = [out / f"{side}-{slide.name}" for side in ("left", "right")]
    if not files[1].exists():
        with cervipath.open_slide(slide) as opened:
            rgb, tissue = opened.read(opened.extent(PIXEL_SIZE_UM), PIXEL_SIZE_UM), find_tissue(opened).tissue
        columns = tissue.sum(axis=0)
        first, last = np.searchsorted(columns.cumsum(), np.array([0.4, 0.6]) * columns.sum())
        cut = int((first + columns[first:last].argmin()) * rgb.shape[1] / len(columns))
        for file, half in zip(files, (rgb[:, :cut], rgb[:, cut:]), strict=True):
            size = {"resolution": (1e4 / PIXEL_SIZE_UM,) * 2, "resolutionunit": "CENTIMETER"}
            tifffile.imwrite(file, half, tile=(512, 512), **size)
    return files


def _days(data: Data, own: list[Image], benign_slide: Path, out: Path) -> list[Day]:
    def listed(title: str, images: list[Path], diagnoses: list[str]) -> Day:
        write_table(
            table := out / f"{title}.csv",
            ["slide", "diagnosis"],
            zip((each.name for each in images), diagnoses, strict=True),
        )
        return title, images, table

    def composed(title: str, seed: int) -> Day:
        regions = {
            kind: [t.original for t in own if t.diagnosis == kind] for kind in ("normal", "LSIL", "HSIL")
        }
        write_lab = runpy.run_path(str(data.source.parent / "tools/virtual_lab.py"))["write_lab"]
        write_lab(folder := out / f"day-{seed}", _SLIDES_A_DAY, regions, left_out_fields(data), seed)
        return title, [folder], folder.with_suffix(".csv")

    benign = [each for each in own if each.diagnosis in ("normal", "LSIL")]
    few = [each for each in own if each.diagnosis == "HSIL"][:5] + benign[-6:]
    return [
        listed("A benign slide", [benign_slide], ["normal"]),
        listed("11 regions", [each.original for each in few], [each.diagnosis for each in few]),
        composed("20 composed slides", 1),
        listed("20 benign regions", [t.original for t in benign[:20]], [t.diagnosis for t in benign[:20]]),
        composed("20 more composed slides", 2),
    ]


def five_days(data: Data) -> None:
    headings(
        "Fold",
        "After",
        "Seconds",
        "Other labs' HSIL and carcinoma flagged",
        "Their benign cleared",
        "Looks on the other half",
        "Squamous, stroma, glands",
    )
    for fold in FOLDS:
        out = data.out / f"teaching-{fold}"
        out.mkdir(exist_ok=True)
        taught, other = _halves(
            next(each for each in data.unseen_slides() if each.stem == _HALVED[fold]), data.out
        )
        own = [each for each in data.tiles if each.patient.startswith(_TEACHING_LAB[fold])]
        others = [each for each in data.tiles if each not in own]

        def report(
            title: str,
            model: TissueModel,
            seconds: str,
            fold: str = fold,
            others: list[Image] = others,
            other: Path = other,
        ) -> None:
            results = [
                (t.diagnosis in ("HSIL", "invasive"), is_flagged(f))
                for t, f in graded(others, lambda _: model)
            ]
            findings = cervipath.grade_slide(other, model).findings
            squamous, _, stroma, glands, _ = figures(confusion(left_out_fields(data)[::3], model))
            row(
                fold,
                title,
                seconds,
                count(flagged for serious, flagged in results if serious),
                count(not flagged for serious, flagged in results if not serious),
                sum(looks(each) for each in findings if each.is_flagged and each.reason not in UNREAD),
                f"{squamous}, {stroma}, {glands}",
            )

        report("No teaching", model := data.network(fold), "")
        for title, images, table in _days(data, own, taught, out):
            began = time.perf_counter()
            model = cervipath.train_classifier(images, truth=table, start=model, pixel_size_um=PIXEL_SIZE_UM)
            report(title, model, f"{time.perf_counter() - began:.0f}")
