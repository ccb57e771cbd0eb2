"""How well a network labels the strokes of patients that it has not seen."""

from collections.abc import Collection

import numpy as np

from cervipath.domain.region import Region
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.model import View
from cervipath.tissue_maps.notes import LearntClass
from cervipath.tissue_network.fields import SIDE, Field, Fields
from cervipath.tissue_network.model import STEP, TissueNetwork

_MOST_FIELDS = 300


def stroke_accuracy(model: TissueNetwork, store: Fields, unseen: Collection[int]) -> dict[str, LearntClass]:
    """By class. Where no such patient has strokes of a class, the model's earlier figure stands."""
    tissues, cells = np.array(model.header.tissues), Region(0, 0, SIDE // STEP, SIDE // STEP)

    def compared(field: Field) -> np.ndarray:
        rgb, labels = store.load(field)
        truth = labels[STEP // 2 :: STEP, STEP // 2 :: STEP]
        found = tissues[
            model.classes(View(rgb, cells.scaled(STEP), cells, STEP), np.ones(truth.shape, np.bool_))
        ].reshape(truth.shape)
        return np.array(
            [[np.sum(truth == each), np.sum((truth == each) & (found == each))] for each in tissues]
        )

    fields = [each for each in store.all if each.image in unseen and each.painted]
    counts = sum(
        map_in_threads(compared, fields[:: len(fields) // _MOST_FIELDS + 1]), np.zeros((len(tissues), 2))
    )
    earlier = model.notes.get("classes", {})
    return {
        tissue.label: {
            "slides": len({each.image for each in store.all if tissue in each.painted}),
            "held_out_accuracy": float(right / tested)
            if tested
            else earlier.get(tissue.label, {}).get("held_out_accuracy"),
        }
        for tissue, (tested, right) in zip(model.header.tissues, counts, strict=True)
    }
