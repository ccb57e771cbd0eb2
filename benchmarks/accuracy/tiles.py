"""Figures on the diagnosed cervical regions, each graded by a model that never saw its lab."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import cv2
import numpy as np
from folds import FOLDS, PIXEL_SIZE_UM, Data, Image, pixels
from sklearn.metrics import roc_auc_score
from spoiling import SPOILINGS
from tables import count, headings, percent, row

from cervipath.domain.assessment import Assessment, Grade
from cervipath.slides.slide import ArraySlide, Rgb
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.assessing import assess
from cervipath.tissue_maps.model import TissueModel

Models = Callable[[str], TissueModel]
Graded = list[tuple[Image, Assessment]]
_FIGURES = "AUC, HSIL", "AUC, LSIL", "HSIL flagged", "Invasive flagged", "Benign cleared", "Benign `HSIL`"
_MOST_SPOILT = 60


def on_glass(rgb: Rgb) -> Rgb:
    return np.pad(rgb, [(160, 160), (160, 160), (0, 0)], constant_values=242)


def is_flagged(found: Assessment) -> bool:
    return found.grade in (Grade.HSIL, Grade.REVIEW)


def graded(
    tiles: Sequence[Image],
    models: Models,
    change: Callable[[Rgb], Rgb] = np.asarray,
    check_quality: bool = True,
    pixel_um: float = PIXEL_SIZE_UM,
) -> Graded:
    by_fold = {fold: models(fold) for fold in {each.fold for each in tiles}}

    def one(tile: Image) -> tuple[Image, Assessment]:
        rgb = np.ascontiguousarray(change(pixels(tile)))
        return tile, assess(
            ArraySlide(tile.path.name, rgb, pixel_um), by_fold[tile.fold], check_quality=check_quality
        )[1]

    return list(map_in_threads(one, tiles))


@cache
def unchanged(data: Data, models: Models) -> Graded:
    return graded(data.tiles, models)


def _of(results: Graded, *diagnoses: str) -> list[Assessment]:
    return [found for tile, found in results if tile.diagnosis in diagnoses]


def _auc(positive: list[Assessment], negative: list[Assessment], score: str) -> str:
    truth = [True] * len(positive) + [False] * len(negative)
    return f"{roc_auc_score(truth, [getattr(each, score) for each in positive + negative]):.3f}"


def _figures(results: Graded) -> list[str]:
    high, benign = _of(results, "HSIL"), _of(results, "normal", "LSIL")
    return [
        _auc(high, benign, "score"),
        _auc(_of(results, "LSIL"), _of(results, "normal"), "low_grade_score"),
        count(map(is_flagged, high)),
        count(map(is_flagged, _of(results, "invasive"))),
        percent(not is_flagged(each) for each in benign),
        percent(each.grade == Grade.HSIL for each in benign),
    ]


def grades(data: Data, models: Models) -> None:
    results = unchanged(data, models)
    headings("Fold", *_FIGURES)
    for fold in FOLDS:
        row(fold, *_figures([each for each in results if each[0].fold == fold]))
    row("All", *_figures(results))
    headings("Diagnosis", *(f"`{grade}`" for grade in Grade))
    groups = {name: _of(results, name) for name in ("invasive", "HSIL", "LSIL", "normal")}
    groups["HSIL with base and surface"] = _of([each for each in results if each[0].layout == "full"], "HSIL")
    for name, group in groups.items():
        row(name, *(sum(each.grade == grade for each in group) for grade in Grade))
    print("\nHSIL cleared:", [t.path.name for t, f in results if t.diagnosis == "HSIL" and not is_flagged(f)])
    unchecked = zip(results, graded(data.tiles, models, check_quality=False), strict=True)
    print(
        "Flagged only as unread:", count(is_flagged(a) and not is_flagged(b) for (_, a), (_, b) in unchecked)
    )


def recipes(data: Data) -> None:
    headings("Recipe", "Classes", *_FIGURES)
    for features, classes in ("texture", 3), ("paper", 8):
        models = partial(data.forest, features=features, classes=classes)
        row(f"`{features}`", classes, *_figures(graded(data.tiles, models)))


def _as_jpeg(rgb: Rgb) -> Rgb:
    content = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return cv2.imdecode(content, cv2.IMREAD_COLOR_RGB)


def steadiness(data: Data) -> None:
    changes = {
        "Turned": np.rot90,
        "Mirrored": np.fliplr,
        "Shifted by a pixel": lambda rgb: np.pad(rgb[1:, 1:], [(0, 1), (0, 1), (0, 0)], "edge"),
        "JPEG of quality 75": _as_jpeg,
    }
    headings("Change", "Model", "Still flagged or still cleared", "Involvement within 10 points")
    for name, change in changes.items():
        for models in data.network, data.forest:
            results = zip(unchanged(data, models), graded(data.tiles, models, change), strict=True)
            pairs = [(before, after) for (_, before), (_, after) in results]
            heights = [[each.measured_involvement for each in pair] for pair in pairs]
            row(
                name,
                models.__name__,
                percent(is_flagged(before) == is_flagged(after) for before, after in pairs),
                count(abs(before - after) <= 0.1 for before, after in heights if before and after),
            )


def spoilt(data: Data) -> None:
    flagged = {
        models: [t for t, found in unchanged(data, models) if t.diagnosis == "HSIL" and is_flagged(found)]
        for models in (data.network, data.forest)
    }
    headings("Spoiling", "Network loses", "Forest loses")
    for name, spoil in SPOILINGS.items():
        results = (graded(tiles[:_MOST_SPOILT], models, spoil) for models, tiles in flagged.items())
        row(name, *(count(not is_flagged(found) for _, found in each) for each in results))


def wrong_size(data: Data) -> None:
    lesions = [each for each in data.tiles if each.diagnosis == "HSIL"][:_MOST_SPOILT]
    headings("Stated pixel size", "Network clears", "Forest clears")
    for factor in 0.1, 0.25, 0.5, 0.7, 1, 1.7:
        results = (
            graded(lesions, each, pixel_um=factor * PIXEL_SIZE_UM) for each in (data.network, data.forest)
        )
        row(f"{factor} of the true", *(count(not is_flagged(found) for _, found in each) for each in results))
