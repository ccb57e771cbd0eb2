"""Training on slides whose annotations lie beside them."""

import warnings
from collections.abc import Iterable
from functools import partial

from cervipath.pixels.classifier import Classifier
from cervipath.pixels.recipes import load_recipe
from cervipath.pixels.sampling import TrainingImage
from cervipath.pixels.training import train
from cervipath.slides.annotations import annotation_file, read_annotations
from cervipath.slides.opening import PathLike, find_slides, open_slide
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.progress import Progress, no_progress


def train_classifier(
    inputs: PathLike | Iterable[PathLike],
    classes: int = 8,
    features: str = "texture",
    *,
    pixel_size_um: float | None = None,
    seed: int = 0,
    synthetic: bool = False,
    progress: Progress = no_progress,
) -> Classifier:
    """Train a pixel classifier on the slides, or folders of slides, that have a `<stem>.geojson`.

    `classifier.notes["classes"]` gives each class's accuracy on held-out slides.
    """
    recipe = load_recipe(features)
    images = annotated_images(inputs, pixel_size_um)
    return train(images, recipe, classes, seed, synthetic=synthetic, progress=progress)


def annotated_images(
    inputs: PathLike | Iterable[PathLike], pixel_size_um: float | None
) -> list[TrainingImage]:
    files = {path: annotation_file(path) for path in find_slides(inputs)}
    # Sorted, so that the order of the arguments does not change the classifier.
    images = [
        TrainingImage(path.name, partial(open_slide, path, pixel_size_um), read_annotations(file))
        for path, file in sorted(files.items(), key=lambda item: item[0].name)
        if file
    ]
    remedy = "In QuPath, use File > Export objects as GeoJSON, and save <stem>.geojson beside the image."
    if not images:
        raise CervipathError(f"None of the images has annotations. {remedy}")
    if bare := [path.name for path, file in files.items() if not file]:
        examples = ", ".join(bare[:3]) + (", ..." if len(bare) > 3 else "")
        message = f"{len(bare)} of {len(files)} images have no .geojson and were not used ({examples})."
        warnings.warn(message, CervipathWarning, stacklevel=2)
    return images
