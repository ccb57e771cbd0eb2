"""The classifiers that the client has uploaded, known by their content."""

import threading

from fastapi import HTTPException

from cervipath.pixels.classifier import Classifier
from cervipath.pixels.loading import parse_classifier
from cervipath.service.schemas import ClassifierFacts, TissueClass
from cervipath.support.errors import CervipathError
from cervipath.workflows.grading import tissue_table

_MOST_HELD = 4


class Classifiers:
    def __init__(self) -> None:
        self._least_recent_first: dict[str, Classifier] = {}
        self._lock = threading.Lock()

    def add(self, content: bytes, name: str) -> ClassifierFacts:
        classifier = parse_classifier(content, name)
        with self._lock:
            self._least_recent_first.pop(classifier.sha256, None)
            self._least_recent_first[classifier.sha256] = classifier
            self._least_recent_first = dict(list(self._least_recent_first.items())[-_MOST_HELD:])
        return _facts(classifier)

    def __getitem__(self, sha256: str) -> Classifier:
        with self._lock:
            if sha256 not in self._least_recent_first:
                raise HTTPException(410, "The bridge does not hold that classifier. Upload it again.")
            classifier = self._least_recent_first[sha256] = self._least_recent_first.pop(sha256)
            return classifier


def _facts(classifier: Classifier) -> ClassifierFacts:
    learnt = classifier.notes.get("classes", {})
    return ClassifierFacts(
        sha256=classifier.sha256,
        classes=[
            TissueClass(
                name=name, color=color, held_out_accuracy=learnt.get(name, {}).get("held_out_accuracy")
            )
            for name, color in zip(classifier.class_names, classifier.class_colors, strict=True)
        ],
        cell_size_um=classifier.pixel_size_um * classifier.features.grading_step,
        training_slides=classifier.notes.get("training_slides"),
        needs_notes="appearance" not in classifier.notes,
        cannot_grade=_why_unfit(classifier),
    )


def _why_unfit(classifier: Classifier) -> str | None:
    try:
        tissue_table(classifier)
    except CervipathError as error:
        return str(error)
    return None
