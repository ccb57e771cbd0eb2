"""The automatic grade, as it stood before review, against what the pathologist signed."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.domain.result import Method
from cervipath.results.looks import MOST_PLACES
from cervipath.review.case import CaseReview
from cervipath.review.events import Automatic


class AuditedCase(NamedTuple):
    """One signed-out case."""

    case: str
    month: str
    """Of its first sign-out."""
    model: str
    model_sha256: str
    diagnosis: str
    is_high_grade: bool
    """HSIL or carcinoma."""
    grade: Grade
    probability: float | None
    is_missed: bool
    lesion_place: int | None
    """The earliest place, in its slide's list, of a high-grade lesion that the pathologist marked."""
    lesion_was_added: bool
    """The pathologist drew one where there was no finding."""


class AuditRow(NamedTuple):
    """The cases of one model and month."""

    model: str
    month: str
    high_grade: int
    flagged: int
    benign: int
    cleared: int
    lesions_marked: int
    among_first_five: int


class Audit(NamedTuple):
    cases: list[AuditedCase]
    left_out: int
    """Signed-out cases that no model graded in full before review, or whose diagnosis it does not assess."""

    @property
    def rows(self) -> list[AuditRow]:
        groups = defaultdict(list)
        for each in self.cases:
            groups[f"{each.model} {each.model_sha256[:8]}".strip(), each.month].append(each)
        return [
            _row(*key, members) for key, members in sorted(groups.items(), key=lambda item: item[0][::-1])
        ]

    @property
    def misses(self) -> list[AuditedCase]:
        return [each for each in self.cases if each.is_missed]


def audit_cases(cases: Iterable[CaseReview]) -> Audit:
    """Returns the audit of those cases that have been signed out."""
    found = [_audited(case) for case in cases if case.history]
    return Audit(sorted(filter(None, found), key=lambda each: (each.month, each.case)), found.count(None))


def _audited(case: CaseReview) -> AuditedCase | None:
    signed = case.signed or case.history[-1]
    terms, figures = signed.form.terms, signed.figures
    # The earliest, since a slide may have been scanned again before an amendment.
    earlier = (slide for each in reversed(case.history) if each.figures for slide in each.figures.slides)
    first_runs = {each.name: each.before_review for each in earlier if each.before_review}
    # A sign-out of format 2 kept no figures, but each slide's copy has the grade that it was made on.
    runs = (
        [first_runs.get(each.name) for each in figures.slides]
        if figures
        else [each.standing.signed and each.standing.signed.automatic for each in case.slides]
    )
    graded = [each for each in runs if each and each.grade and each.method in (Method.MODEL, None)]
    worst = min(graded, key=_turn, default=None)
    if not (worst and worst.grade and terms.teaches) or (
        len(graded) < len(runs) and not worst.grade.is_flagged
    ):
        return None
    lesions = [
        each
        for slide in (figures.slides if figures else ())
        for each in slide.lesions
        if each.lesion != "LSIL"
    ]
    is_high_grade, is_one_model = (
        terms.teaches.is_high_grade,
        len({each.model_sha256 for each in graded}) == 1,
    )
    chances = [each.probability for each in graded if each.probability is not None]
    return AuditedCase(
        case=case.name,
        month=f"{case.history[0].time:%Y-%m}",
        model=(worst.model or "(not recorded)") if is_one_model else "(several models)",
        model_sha256=(worst.model_sha256 or "") if is_one_model else "",
        diagnosis=terms.name,
        is_high_grade=is_high_grade,
        grade=worst.grade,
        probability=max(chances) if len(chances) == len(runs) else None,
        is_missed=is_high_grade and not worst.grade.is_flagged,
        lesion_place=min(filter(None, (each.place for each in lesions)), default=None),
        lesion_was_added=any(each.place is None for each in lesions),
    )


def _turn(run: Automatic) -> int:
    return run.grade.rank if run.grade else len(Grade)


def _row(model: str, month: str, cases: list[AuditedCase]) -> AuditRow:
    serious, benign = ([each for each in cases if each.is_high_grade == kind] for kind in (True, False))
    marked = [each for each in serious if each.lesion_place or each.lesion_was_added]
    return AuditRow(
        model,
        month,
        len(serious),
        sum(not each.is_missed for each in serious),
        len(benign),
        sum(each.grade in (Grade.LSIL, Grade.NO_SIL) for each in benign),
        len(marked),
        sum((each.lesion_place or MOST_PLACES + 1) <= MOST_PLACES for each in marked),
    )
