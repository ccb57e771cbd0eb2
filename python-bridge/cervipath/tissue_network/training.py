"""From diagnosed and painted images to a calibrated network.

Only the heads are trained, so the anatomy cannot decay. Each patient is also scored by heads that were
fitted without them, which sets the calibration.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.notes import Notes
from cervipath.tissue_maps.painted import TrainingImage, paint, training_notes, unused_annotations
from cervipath.tissue_network.examples import Lessons, gathered
from cervipath.tissue_network.layout import PIXEL_SIZE_UM, Head
from cervipath.tissue_network.learner import Learner
from cervipath.tissue_network.model import TissueNetwork, anatomy_model
from cervipath.tissue_network.reading import Archive, source_of
from cervipath.tissue_network.recipe import NetworkRecipe
from cervipath.tissue_network.sufficiency import check_enough
from cervipath.tissue_network.validation import held_out_notes


def train(
    images: Sequence[TrainingImage],
    recipe: NetworkRecipe,
    seed: int = 0,
    *,
    start: TissueNetwork | None = None,
    checkpoints: Path | None = None,
    progress: Progress = no_progress,
) -> TissueNetwork:
    """Returns the built-in network, or `start`, with the grade learnt.

    The search of each slide is kept in the folder `checkpoints`, from which the same call carries on.
    """
    start = start or anatomy_model()
    if not start.has_heads:
        raise CervipathError(
            f"{start.name} is from Cervipath 0.3. It still grades, but would forget if it were taught. "
            "Train a new network on your slides and their diagnoses, without --start."
        )
    unused = unused_annotations(images)
    usable, painted = paint(images, PIXEL_SIZE_UM)
    if not start.knows_grade:
        check_enough(usable, painted)
    if checkpoints:
        check_folder(checkpoints)
    notes = training_notes(usable, painted, PIXEL_SIZE_UM)
    if start.knows_grade:
        notes.update(_with_earlier(notes, start.notes))
    archive = Archive(usable, painted, recipe, seed, progress)
    learner = Learner(start, recipe, [source_of(each) for each in usable])
    # BLAS's threads spin while they wait, which makes small sums many times slower on a busy machine.
    with threadpool_limits(1):
        lessons = _lessons(archive, learner, checkpoints)
        if not (fitted := learner.fit(lessons)):
            raise CervipathError(
                "No tissue to learn from was found on the HSIL images, or none on the others. "
                "Check them with `cervipath measure`, and check their pixel size."
            )
        notes.update(held_out_notes(archive, learner, lessons, fitted.heads))
    notes.update({"seed": seed, "unused_annotations": unused, "recipe": "network"})
    return learner.network(fitted.heads, notes, learner.memory(fitted))


def _lessons(archive: Archive, learner: Learner, cache: Path | None) -> Lessons:
    """Returns all there is to learn. Strokes come first, so that the search has the corrected anatomy."""
    known = gathered([learner.remembered.items(), archive.strokes(learner.start).items()])
    corrected = learner.network(np.vstack([learner.earlier[: len(Head)], learner.anatomy(known)]))
    found = archive.diagnoses(corrected, learner.earlier[Head.LESION], known, cache)
    return gathered([known.items(), found.items()])


def _with_earlier(notes: Notes, earlier: Notes) -> Notes:
    """Returns notes by which the network still knows the slides that it learnt before, and how they look."""
    ranges = dict(notes["appearance"])
    for name, (low, high) in earlier.get("appearance", {}).items():
        ranges[name] = [min(low, ranges.get(name, [low])[0]), max(high, ranges.get(name, [high])[-1])]
    return {
        "training_slides": sorted({*notes["training_slides"], *earlier.get("training_slides", ())}),
        "appearance": ranges,
    }
