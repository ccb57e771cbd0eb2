"""Training on annotated slides and projects."""

import warnings
from collections.abc import Iterable, Sequence

from cervipath.forest.classifier import Classifier
from cervipath.forest.recipes import Recipe, load_recipe
from cervipath.forest.training import train
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.painted import TrainingImage


def train_classifier(
    inputs: PathLike | Iterable[PathLike],
    classes: int = 8,
    features: str = "texture",
    *,
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    seed: int = 0,
    synthetic: bool = False,
    progress: Progress = no_progress,
) -> Classifier:
    """Train a pixel classifier on projects, or on the slides and folders that have `<stem>.geojson`.

    `classifier.notes["classes"]` gives each class's accuracy on held-out slides.
    """
    recipe = load_recipe(features)
    images = find_inputs(inputs, pixel_size_um, images_in)
    return train_on(images, recipe, classes, seed, synthetic=synthetic, progress=progress)


def train_on(
    inputs: Sequence[Input],
    recipe: Recipe,
    classes: int,
    seed: int,
    *,
    synthetic: bool = False,
    check: bool = True,
    progress: Progress,
) -> Classifier:
    annotated = annotated_inputs(inputs)
    icc = shared_icc_setting({each.icc: each.name for each in annotated})
    images = [TrainingImage(each.name, each.open, each.annotations) for each in annotated]
    classifier = train(images, recipe, classes, seed, synthetic=synthetic, check=check, progress=progress)
    classifier.notes["icc"] = icc
    return classifier


def annotated_inputs(inputs: Sequence[Input]) -> list[Input]:
    """Sorted, so that the order of the arguments does not change the classifier."""
    annotated = sorted((each for each in inputs if each.annotations), key=lambda each: each.name)
    if not annotated:
        raise CervipathError(
            "None of the images has annotations. In QuPath, annotate and save them. Outside a project, use "
            "File > Export objects as GeoJSON, and save <stem>.geojson beside the image."
        )
    if bare := [each.name for each in inputs if not each.annotations]:
        examples = ", ".join(bare[:3]) + (", ..." if len(bare) > 3 else "")
        message = f"{len(bare)} of {len(inputs)} images have no annotations and were not used ({examples})."
        warnings.warn(message, CervipathWarning, stacklevel=2)
    return annotated


def shared_icc_setting(examples: dict[bool, str]) -> bool:
    """Whether training reads colours through ICC profiles, given one image's name for each setting in use."""
    if len(examples) > 1:
        raise CervipathError(
            f"{examples[True]} is read with an ICC colour profile and {examples[False]} without, so their "
            "colours differ. Turn QuPath's OpenSlide ICC preference off, and add the first one again."
        )
    return True in examples
