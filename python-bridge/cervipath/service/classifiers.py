"""The classifiers that the client has uploaded, known by their content."""

from cervipath.service.schemas import ClassifierFacts, HeldOut, TissueClass
from cervipath.service.uploads import Uploads
from cervipath.tissue_maps.held_out import held_out_outcomes
from cervipath.tissue_maps.model import TissueModel, why_unfit
from cervipath.workflows.tissue_models import parse_classifier

_MOST_HELD = 4


class Classifiers(Uploads[TissueModel]):
    def __init__(self) -> None:
        super().__init__("classifier", parse_classifier, _MOST_HELD, gone=410)


def classifier_facts(classifier: TissueModel) -> ClassifierFacts:
    learnt = classifier.notes.get("classes", {})
    high, benign = held_out_outcomes(classifier)
    return ClassifierFacts(
        recipe=classifier.notes.get("recipe"),
        synthetic=classifier.notes.get("synthetic", False),
        operating_point=classifier.calibration.operating_point,
        held_out=HeldOut(
            is_remembered="compared" in classifier.notes,
            high_grade=len(high),
            high_grade_flagged=sum(high),
            benign=len(benign),
            benign_cleared=len(benign) - sum(benign),
        ),
        sha256=classifier.sha256,
        classes=[
            TissueClass(
                name=name, color=color, held_out_accuracy=learnt.get(name, {}).get("held_out_accuracy")
            )
            for name, color in zip(classifier.class_names, classifier.class_colors, strict=True)
        ],
        cell_size_um=classifier.cell_size_um,
        training_slides=classifier.notes.get("training_slides"),
        training_slide_count=None if classifier.training_prints is None else len(classifier.training_prints),
        needs_notes="appearance" not in classifier.notes,
        cannot_grade=why_unfit(classifier),
    )
