"""Whether a slide looks like those that a classifier learnt from."""

from collections.abc import Sequence

import numpy as np

from cervipath.domain.assessment import Reason
from cervipath.slides.appearance import Appearance
from cervipath.support.resources import read_model_data
from cervipath.tissue_maps.notes import Ranges


def appearance_ranges(appearances: Sequence[Appearance | None]) -> Ranges:
    """Over the training slides, less the odd one in a hundred. Empty if none could be measured."""
    measured = [each for each in appearances if each]
    if not measured:
        return {}
    return dict(
        zip(Appearance._fields, np.percentile(measured, [1, 99], axis=0).T.round(4).tolist(), strict=True)
    )


def unfamiliarity(appearance: Appearance | None, trained: Ranges) -> Reason | None:
    """Without the training slides' ranges, the limits are those of ordinary H&E."""
    if appearance is None:
        return Reason.UNFAMILIAR_STAIN
    limits = read_model_data("appearance.json")
    for field, value in appearance._asdict().items():
        (low, high), margin = limits[field]["ordinary"], limits[field]["margin"]
        if field in trained:
            lowest, highest = trained[field]
            # The margin may not reach beyond ordinary H&E, unless the training slides themselves do.
            low = max(lowest - margin, min(low, lowest - margin / 3))
            high = min(highest + margin, max(high, highest + margin / 3))
        if not low <= value <= high:
            if field.endswith("_to_green"):
                return Reason.UNFAMILIAR_STAIN
            return Reason.OUT_OF_FOCUS if field == "sharpness" and value < low else Reason.WRONG_SCALE
    return None
