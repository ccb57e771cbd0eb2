"""Arguments that may be an object or the path of its file."""

from contextlib import AbstractContextManager, nullcontext

from cervipath.pixels.classifier import Classifier
from cervipath.pixels.loading import load_classifier
from cervipath.slides.opening import PathLike, open_slide
from cervipath.slides.slide import Slide


def loaded(classifier: Classifier | PathLike) -> Classifier:
    return classifier if isinstance(classifier, Classifier) else load_classifier(classifier)


def opened(
    slide: Slide | PathLike, classifier: Classifier, pixel_size_um: float | None
) -> AbstractContextManager[Slide]:
    """A file is read with the classifier's ICC setting. A slide that the caller opened stays open."""
    if isinstance(slide, Slide):
        return nullcontext(slide)
    return open_slide(slide, pixel_size_um, icc=classifier.notes.get("icc", False))
