"""What a pathologist's review of a slide teaches: reclassified findings, and the diagnosis."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.reports.review import Decision, Review
from cervipath.slides.annotations import Annotation, parse_annotations
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.painted import TrainingImage

_LEAST_READ = 0.5


class ReviewedImage(NamedTuple):
    image: TrainingImage
    review: Review | None
    assessed_share: float | None
    """None if it has not been graded."""

    @property
    def sign_out(self) -> Decision | None:
        """A slide that could not be read, such as a case's p16, must not be taught as H&E."""
        review = self.review
        if not review or review.rescanned or (self.assessed_share or 0) < _LEAST_READ:
            return None
        last = review.latest
        return (review.own or last) if last and last.term.is_final else None

    @property
    def corrections(self) -> list[Annotation]:
        marks = self.review.marks if self.review and not self.review.rescanned else ()
        features = [
            {"geometry": each.teachable, "properties": {"classification": each.class_name}}
            for each in marks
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
    """A diagnosis that an image already has, as from a table, comes first."""
    images, cases = [], defaultdict(list)
    for each in slides:
        image = replace(each.image, annotations=[*each.image.annotations, *each.corrections])
        if image.diagnosis is None and (decision := each.sign_out):
            # One sign-out has one signature, which names its case even where no metadata does.
            case = f"{image.patient} {decision.reviewer} {decision.time}" if decision.is_of_case else ""
            image = replace(image, diagnosis=decision.term.teaches, case=case, patient=image.patient or case)
        images.append(image)
        if each.review and (last := each.review.latest):
            cases[each.image.patient, last.reviewer, last.time].append((len(images) - 1, each, last))
    for members in cases.values():
        _spare_the_rest(images, members)
    return images


def _spare_the_rest(images: list[TrainingImage], members: list[tuple[int, ReviewedImage, Decision]]) -> None:
    """A case's HSIL is sought on its slides only if it must be on one of those that teach."""
    last = members[0][2]
    if not (last.is_of_case and last.term.teaches and last.term.teaches.is_high_grade):
        return
    is_located = any(
        (images[at].diagnosis == last.term.teaches and not images[at].case)
        or any(each.tissue == Tissue.HSIL for each in images[at].annotations)
        for at, _, _ in members
    )
    is_whole = len(members) == last.case_slides and all(
        each.assessed_share is not None for _, each, _ in members
    )
    for at, _, _ in members:
        if images[at].case and (is_located or not is_whole):
            images[at] = replace(images[at], diagnosis=None, case="")
