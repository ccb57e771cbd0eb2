"""From diagnosed and painted images to a calibrated network.

Only the heads are trained, so the anatomy cannot decay. In a first training, each patient is also scored by
heads that were fitted without them, which sets the calibration. A later one adds to what is remembered.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cervipath.slides.content import matching_print
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.notes import Notes
from cervipath.tissue_maps.painted import TrainingImage, paint, training_notes, unused_annotations
from cervipath.tissue_network.continuing import as_sensitive, lesson_key, not_yet_learnt, taught_notes
from cervipath.tissue_network.contradictions import check_diagnoses
from cervipath.tissue_network.examples import Lessons, gathered, number_for
from cervipath.tissue_network.layout import PIXEL_SIZE_UM, Head
from cervipath.tissue_network.learner import Learner
from cervipath.tissue_network.model import TissueNetwork, anatomy_model
from cervipath.tissue_network.reading import SEARCHING_HEADS, Archive
from cervipath.tissue_network.recipe import NetworkRecipe
from cervipath.tissue_network.sufficiency import check_enough
from cervipath.tissue_network.validation import held_out_notes

_LESS_FOR_A_DAY = 3


def train(
    images: Sequence[TrainingImage],
    recipe: NetworkRecipe,
    seed: int = 0,
    *,
    start: TissueNetwork | None = None,
    trust_diagnoses: bool = False,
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
    notes: Notes = {"seed": seed, "unused_annotations": unused_annotations(images), "recipe": "network"}
    usable, painted = paint(images, PIXEL_SIZE_UM)
    keys = [lesson_key(each) for each in usable]
    if not start.knows_grade:
        check_enough(usable, painted)
    elif new := not_yet_learnt(usable, keys, start):
        usable, painted, keys = (
            [usable[at] for at in new],
            [painted[at] for at in new],
            [keys[at] for at in new],
        )
        recipe = recipe.but(benign_places=recipe.benign_places // _LESS_FOR_A_DAY or 1)
    else:
        raise CervipathError(
            f"There is nothing new here for {start.name} to learn. Add diagnoses or strokes."
        )
    if checkpoints:
        check_folder(checkpoints)
    notes.update(training_notes(usable, painted, PIXEL_SIZE_UM))
    sources = _sources(notes, start.notes)
    notes["lessons"] = {
        **{
            key: source
            for key, source in start.notes.get("lessons", {}).items()
            if int(source, 16) not in sources
        },
        **{key: f"{source:x}" for key, source in zip(keys, sources, strict=True)},
    }
    archive, learner = (
        Archive(usable, painted, sources, recipe, seed, progress),
        Learner(start, recipe, sources),
    )
    # BLAS's threads spin while they wait, which makes small sums many times slower on a busy machine.
    with threadpool_limits(1):
        lessons = _lessons(archive, learner, checkpoints, trust_diagnoses)
        if not (fitted := learner.fit(lessons)):
            raise CervipathError(
                "No tissue to learn from was found on the HSIL images, or none on the others. "
                "Check them with `cervipath measure`, and check their pixel size."
            )
        if start.knows_grade:
            fitted = fitted._replace(heads=as_sensitive(fitted.heads, learner))
            notes = taught_notes(notes, learner, fitted.heads)
        else:
            notes.update(held_out_notes(archive, learner, lessons))
    return learner.network(fitted.heads, notes, learner.memory(fitted))


def _sources(notes: Notes, earlier: Notes) -> list[int]:
    """Returns a number for each image, which is the same for a renamed one and differs for a namesake."""
    known, sources = list(earlier.get("training_contents", ())), []
    for content, name in zip(notes["training_contents"], notes["training_prints"], strict=True):
        known.append(matching_print(content, known) or content)
        sources.append(number_for(known[-1] or name))
    notes["training_contents"] = sorted(set(known[len(known) - len(sources) :]) - {""})
    return sources


def _lessons(archive: Archive, learner: Learner, cache: Path | None, is_trusted: bool) -> Lessons:
    """Returns all there is to learn. Strokes come first, so that the search has the corrected anatomy."""
    start, earlier = learner.start, learner.earlier
    known = gathered([learner.remembered.items(), archive.strokes(start).items()])
    model = learner.network(np.vstack([earlier[: len(Head)], learner.anatomy(known)]))
    searched = archive.search(model, earlier[Head.LESION], cache, start.knows_grade)
    if start.knows_grade:
        check_diagnoses(archive.opinions(searched, earlier), start.calibration, is_trusted)
        lines = {head: earlier[head] for head in SEARCHING_HEADS}
    else:
        lines = archive.rough_heads(searched, known, earlier[Head.LESION])
    return gathered([known.items(), archive.diagnoses(model, searched, lines).items()])
