"""Whether a slide looks like those that a model learnt from."""

import math
from collections.abc import Sequence

import numpy as np

from cervipath.domain.assessment import Reason
from cervipath.slides.appearance import Appearance, measure_appearance
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, TissueMask
from cervipath.support.resources import read_model_data
from cervipath.tissue_maps.notes import Ranges

_LEAST_JUDGED_AREA_UM2, _LEAST_JUDGED_FIELD_UM2 = 10_000, 40_000
_MOST_UNJUDGED_PIXELS = 10_000
COOL_DYE = "cool_dye"
_LEAST_COOL_DYE, _COOL_DYE_MARGIN = -0.18, 0.05
_STAIN_FIELDS = "red_to_green", "blue_to_green", "eosin", "nuclear_blue"
_GREY = 0.03
_CAUSES = {
    Reason.UNFAMILIAR_STAIN: "is not stained like the images that the model learnt from",
    Reason.OUT_OF_FOCUS: "is less sharp than the images that the model learnt from",
}


def appearance_ranges(appearances: Sequence[Appearance | None]) -> Ranges:
    """Over the training slides, less the odd one in a hundred. Empty if none could be measured."""
    measured = [each for each in appearances if each]
    if not measured:
        return {}
    return dict(
        zip(Appearance._fields, np.percentile(measured, [1, 99], axis=0).T.round(4).tolist(), strict=True)
    )


def slide_unfamiliarity(slide: Slide, mask: TissueMask, trained: Ranges) -> Reason | None:
    area_um2 = np.count_nonzero(mask.tissue) * OVERVIEW_UM**2
    field_um2 = mask.tissue.size * OVERVIEW_UM**2
    if area_um2 < _LEAST_JUDGED_AREA_UM2 or field_um2 < _LEAST_JUDGED_FIELD_UM2:
        # So little tissue in so many pixels cannot be checked, and most likely has the wrong size.
        return Reason.WRONG_SCALE if area_um2 / slide.pixel_size_um**2 > _MOST_UNJUDGED_PIXELS else None
    if look := measure_appearance(slide, mask.points_um()):
        return unfamiliarity(look, trained)
    knows_no_eosin = limits_for(trained)["eosin"][0] < 0
    return Reason.UNFAMILIAR_STAIN if not knows_no_eosin and looks_like_immunostain(slide, mask) else None


def looks_like_immunostain(slide: Slide, mask: TissueMask) -> bool:
    """Whether the tissue has colour, but no eosin. Give it the restored slide."""
    points_um = mask.points_um()
    look = measure_appearance(slide, points_um) or measure_appearance(slide, points_um, is_pale=True)
    if look is None or max(abs(look.red_to_green), abs(look.blue_to_green)) < _GREY:
        return False
    return look.eosin < limits_for({})["eosin"][0]


def limits_for(trained: Ranges) -> Ranges:
    """Without the training slides' ranges, they are those of ordinary H&E."""
    limits = {}
    for field, usual in read_model_data("appearance.json").items():
        # A field with no margin is never narrowed.
        (low, high), margin = usual["ordinary"], usual.get("margin", math.inf)
        if field in trained:
            (lowest, highest), slack = trained[field], usual.get("slack", margin / 3)
            # The margin may not reach beyond ordinary H&E, unless the training slides themselves do.
            low = max(lowest - margin, min(low, lowest - slack))
            high = min(highest + margin, max(high, highest + slack))
        limits[field] = [low, high]
    return limits


def unfamiliarity(appearance: Appearance | None, trained: Ranges) -> Reason | None:
    if appearance is None:
        return None
    limits = limits_for(trained)
    # Blur upsets the colour of nuclei, so the stain's last test follows that of sharpness.
    for field in "red_to_green", "blue_to_green", "eosin", "sharpness", "grain", "nuclear_blue":
        (low, high), value = limits[field], getattr(appearance, field)
        if not low <= value <= high:
            if field in _STAIN_FIELDS:
                return Reason.UNFAMILIAR_STAIN
            return Reason.OUT_OF_FOCUS if field == "sharpness" and value < low else Reason.WRONG_SCALE
    return None


def smear_unfamiliarity(dyes: Sequence[float], trained: Ranges) -> Reason | None:
    """`dyes` is from `cool_dyes`."""
    least = min(_LEAST_COOL_DYE, trained.get(COOL_DYE, [0])[0] - _COOL_DYE_MARGIN)
    return Reason.UNFAMILIAR_STAIN if len(dyes) and np.median(dyes) < least else None


def warn_if_unfamiliar(slide: Slide, reason: Reason | None) -> None:
    """For the networks that give scores, and so have no `Review` to fall back on."""
    if reason:
        cause = _CAUSES.get(reason, "seems to have the wrong pixel size")
        slide.warn(f"{slide.name} {cause}, so its scores cannot be trusted. Check the image and the model.")
