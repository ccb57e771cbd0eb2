"""What a case's diagnoses teach the next model."""

from collections.abc import Sequence
from typing import NamedTuple

from cervipath.domain.diagnosis import Diagnosis
from cervipath.review.standing import Standing

_LEAST_READ = 0.5


class Pupil(NamedTuple):
    """What else is known of a slide that may teach."""

    assessed_share: float | None
    """None if it has not been graded."""
    shows_hsil: bool = False
    """By strokes, corrections or a table."""


class Lesson(NamedTuple):
    diagnosis: Diagnosis
    together: str
    """Shared by the slides of which at least one has the lesion. Empty if this one has."""


def lessons_of(case: Sequence[Standing], pupils: Sequence[Pupil]) -> list[Lesson | None]:
    """Returns what each slide teaches."""
    slides = list(zip(case, pupils, strict=True))
    own = [_lesson(*each) for each in slides]
    return [None if each and _is_spared(each, at, slides, own) else each for at, each in enumerate(own)]


def _lesson(slide: Standing, pupil: Pupil) -> Lesson | None:
    """A slide that could not be read, such as a case's p16, must not be taught as H&E."""
    decision = slide.decision
    if not decision or slide.hold or (pupil.assessed_share or 0) < _LEAST_READ:
        return None
    taught = decision.terms.teaches
    return Lesson(taught, _part_of(slide) if slide.is_of_case else "") if taught else None


def _part_of(slide: Standing) -> str:
    return f"{slide.signed.id} {slide.signed.part}" if slide.signed else ""


def _is_spared(
    lesson: Lesson, at: int, slides: Sequence[tuple[Standing, Pupil]], own: Sequence[Lesson | None]
) -> bool:
    """A part's HSIL is sought on its slides only if it must be on one of those that teach."""
    signed = slides[at][0].signed
    if not (signed and lesson.together and lesson.diagnosis.is_high_grade):
        return False
    part = [
        (pupil, each)
        for (slide, pupil), each in zip(slides, own, strict=True)
        if _part_of(slide) == lesson.together
    ]
    is_located = any(
        pupil.shows_hsil or (each and each.diagnosis == lesson.diagnosis and not each.together)
        for pupil, each in part
    )
    return (
        is_located or len(part) < signed.part_slides or any(pupil.assessed_share is None for pupil, _ in part)
    )
