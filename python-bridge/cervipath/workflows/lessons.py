"""What a pathologist's review of a slide teaches: reclassified findings, and the diagnosis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.results.record import Record
from cervipath.review.case import review_case
from cervipath.review.drawn import added_lesion
from cervipath.review.events import Diagnosed, SignOut
from cervipath.review.evidence import Evidence
from cervipath.review.lessons import Pupil
from cervipath.review.log import Review
from cervipath.review.slide import SlideFacts
from cervipath.review.standing import standings
from cervipath.slides.annotations import Annotation, parse_annotations
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.painted import TrainingImage


class ReviewedImage(NamedTuple):
    image: TrainingImage
    review: Review | None
    assessed_share: float | None
    """None if it has not been graded."""

    @property
    def sign_out(self) -> Diagnosed | SignOut | None:
        """Returns the diagnosis that stands on it."""
        return standings([self.review])[0].decision if self.review else None

    @property
    def facts(self) -> SlideFacts:
        """Returns what bears on its lesson. Where a lesion lies does not."""
        added = [(lesion, each.geometry) for each in self.image.annotations if (lesion := added_lesion(each))]
        return SlideFacts(self.image.name, self.review or Review(), evidence=Evidence(added=added))

    @property
    def corrections(self) -> list[Annotation]:
        features = [
            {"geometry": each.teachable, "properties": {"classification": each.class_name}}
            for each in (self.review.marks if self.review else ())
            if each.action == "reclassified"
            and each.teachable
            and tissue_named(each.class_name or "") is not None
        ]
        try:
            return parse_annotations(features)
        except ValueError as error:
            raise CervipathError(
                f"In the review of {self.image.name}, {error}. Reclassify it again."
            ) from error


def with_lessons(slides: Sequence[ReviewedImage]) -> list[TrainingImage]:
    """Returns the images with what their reviews teach. A diagnosis from a table comes first."""
    images = [
        replace(each.image, annotations=[*each.image.annotations, *each.corrections]) for each in slides
    ]
    for members in _signed_together(slides):
        case = review_case("", [slides[at].facts for at in members])
        pupils = [Pupil(slides[at].assessed_share, _shows_hsil(images[at])) for at in members]
        for at, lesson in zip(members, case.lessons(pupils), strict=True):
            if lesson and (image := images[at]).diagnosis is None:
                # A sign-out names its patient even where no metadata does.
                patient = image.patient or lesson.together.partition(" ")[0]
                images[at] = replace(image, diagnosis=lesson.diagnosis, case=lesson.together, patient=patient)
    return images


def suspects_in(findings: Sequence[Record]) -> list[tuple[float, float, float]]:
    """Returns where a model flagged a slide, as `TrainingImage.suspects_um`."""
    return [(f["x_um"], f["y_um"], f["length_um"]) for f in findings if f.get("suspicion") is not None]


def _shows_hsil(image: TrainingImage) -> bool:
    is_diagnosed = image.diagnosis is not None and image.diagnosis.is_high_grade
    return is_diagnosed or any(each.tissue == Tissue.HSIL for each in image.annotations)


def _signed_together(slides: Sequence[ReviewedImage]) -> list[list[int]]:
    """Returns the places of the slides that share any sign-out, and of each other slide alone."""
    groups = {at: [at] for at in range(len(slides))}
    first_with: dict[tuple[str, str], int] = {}
    for at, slide in enumerate(slides):
        for each in slide.review.current(SignOut) if slide.review else ():
            # Two cases that format 2 signed alike in one second have one id.
            other = groups[first_with.setdefault((slide.image.patient, each.id), at)]
            if other is not groups[at]:
                groups |= dict.fromkeys(joined := sorted(other + groups[at]), joined)
    return [members for at, members in groups.items() if at == members[0]]
