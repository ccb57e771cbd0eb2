"""A case's margins. `clear` is a claim, and needs every slide that may hold the lesion as its evidence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import shapely

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion, Margin, MarginStatus, MeasuredMargin
from cervipath.grading.margins import measure_margin
from cervipath.review.events import CaseMargin, SignOut
from cervipath.review.form import StatedMargin
from cervipath.review.slide import SlideReview

CANNOT_BE_ASSESSED = "cannot be assessed"
_CLEAR, _NOT_ASSESSED = MarginStatus.CLEAR, MarginStatus.NOT_ASSESSED


class SlideMargin(NamedTuple):
    """One line on one slide, or the lack of one, for one lesion."""

    slide: int
    """Its place among the case's."""
    lesion: Lesion
    measured: MeasuredMargin
    why: str = ""


class Margins(NamedTuple):
    of_case: list[CaseMargin]
    """One for each margin and lesion. LSIL has one only where it is involved, or stated."""
    of_slides: list[list[MeasuredMargin]]
    """For each slide and line, the worst but for LSIL. It is clear only if the case bears that out."""
    measured: list[CaseMargin]
    """As `of_case`, before any statement."""

    def worst(self, margin: Margin) -> CaseMargin | None:
        """Returns the worst over carcinoma, AIS and HSIL."""
        found = (each for each in self.of_case if each.margin == margin and each.lesion != Lesion.LSIL)
        return min(found, key=lambda each: (each.status.rank, each.distance_um or math.inf), default=None)


def case_margins(
    slides: Sequence[SlideReview], signed: SignOut | None, rivals: Sequence[SignOut] = ()
) -> Margins:
    """Measures each margin that is drawn or stated, for each lesion that is diagnosed or located."""
    every = [each for each in (signed, *rivals) if each]
    stated = [margin for each in every for margin in each.form.margins]
    kept = [margin for each in every if each.figures for margin in each.figures.margins]
    named = {margin for each in slides for margin, _ in each.evidence.lines}
    named |= {each.margin for each in stated} | {each.margin for each in kept}
    margins = Margins([], [[] for _ in slides], [])
    for margin in (each for each in Margin if each in named):
        lines: dict[tuple[int, int], list[MeasuredMargin]] = {}
        for lesion in _lesions(slides, every):
            rows = [row for index, each in enumerate(slides) for row in _rows(index, each, margin, lesion)]
            measured = _of_case(slides, signed, rows, margin, lesion)
            opinions = [_with_sign_out(measured, each) for each in (signed, *rivals)]
            # A statement says nothing of a slide or a finding that its author never saw.
            opinions += [measured] * any(each.stale for each in slides)
            final = min(opinions, key=lambda each: each.status.rank)
            is_said = any((each.margin, each.lesion) == (margin, lesion) for each in stated)
            if lesion != Lesion.LSIL or measured.status == MarginStatus.INVOLVED:
                margins.measured.append(measured)
            if lesion != Lesion.LSIL or is_said or final.status == measured.status == MarginStatus.INVOLVED:
                margins.of_case.append(final)
            if lesion != Lesion.LSIL:
                _note_lines(lines, rows, final, is_overruled=final is not measured)
        for (index, _), found in sorted(lines.items()):
            margins.of_slides[index].append(min(found, key=_badness))
    return margins


def _badness(line: MeasuredMargin) -> tuple[int, float]:
    return line.status.rank, math.inf if line.distance_um is None else line.distance_um


def _lesions(slides: Sequence[SlideReview], sign_outs: Sequence[SignOut]) -> list[Lesion]:
    found = {lesion for each in slides for lesion, _ in each.evidence.added}
    found |= {lesion for each in slides if each.standing.terms for lesion in each.standing.terms.lesions}
    for signed in sign_outs:
        found |= signed.form.terms.lesions | {each.lesion for each in signed.form.margins if each.lesion}
    if found <= {Lesion.LSIL} or any(f.grade != Grade.LSIL for each in slides for f in each.findings):
        found.add(Lesion.HSIL)
    return [each for each in Lesion if each in found or each == Lesion.LSIL]


def _rows(index: int, slide: SlideReview, margin: Margin, lesion: Lesion) -> list[SlideMargin]:
    lines = [line for kind, line in slide.evidence.lines if kind == margin]
    located, gap = slide.located(lesion), _gap_in(slide, lesion)
    if not lines:
        gap = gap or ("no such margin is drawn" if located or _doubtful(slide, lesion) else "")
        return (
            [SlideMargin(index, lesion, MeasuredMargin(margin, _NOT_ASSESSED, None, []), gap)] if gap else []
        )
    return [SlideMargin(index, lesion, *_measured(slide, margin, line, lesion, gap)) for line in lines]


def _doubtful(slide: SlideReview, lesion: Lesion) -> list[shapely.Geometry]:
    """Returns what could be the lesion. To a model, carcinoma and AIS may look like any suspect tissue."""
    grades = {Lesion.LSIL: (), Lesion.HSIL: (Grade.REVIEW,)}.get(lesion, (Grade.REVIEW, Grade.HSIL))
    drawn = slide.evidence.added_as(lesion) if lesion != Lesion.HSIL else []
    outline = shapely.union_all([shapely.make_valid(each) for each in drawn])
    is_open = lesion == Lesion.HSIL and not slide.rules_out(lesion)
    return [shapely.make_valid(each) for each in slide.evidence.ungraded if is_open] + [
        each.shape_um
        for each in slide.findings
        if each.grade in grades
        and not outline.covers(each.shape_um)
        and (lesion == Lesion.HSIL or not (each.is_affirmed or each.is_outlined))
    ]


def _gap_in(slide: SlideReview, lesion: Lesion) -> str:
    """Returns why the slide cannot show where the lesion ends, if it cannot."""
    standing = slide.standing
    if slide.rules_out(lesion) and not slide.evidence.added_as(lesion):
        return ""
    if not slide.facts.automatic:
        return "the slide has no result"
    if slide.located(lesion):
        return ""
    if standing.diagnosis and lesion in standing.diagnosis.lesions:
        return f"the {lesion} is not outlined"
    if slide.is_only_measured:
        return "no lesion is outlined"
    # Nothing looks for these two, so only the pathologist can say that a slide has none.
    if lesion in (Lesion.CARCINOMA, Lesion.AIS) and (not standing.terms or lesion in standing.terms.lesions):
        return f"the {lesion} is neither outlined nor ruled out"
    return ""


def _measured(
    slide: SlideReview, margin: Margin, line: shapely.Geometry, lesion: Lesion, gap: str
) -> tuple[MeasuredMargin, str]:
    section = replace(slide.evidence.section, is_graded=True)
    if lesion != Lesion.HSIL or slide.rules_out(lesion):
        section = replace(section, outlined=None)
    against = slide.located(lesion), _doubtful(slide, lesion), section
    found = measure_margin(margin, line, *against)
    if found.status == MarginStatus.INVOLVED:
        return found, ""
    if found.status == _NOT_ASSESSED:
        return found, "the line lies off the image"
    if gap and (found.status == _CLEAR or lesion != Lesion.HSIL or slide.is_only_measured):
        return found._replace(status=_NOT_ASSESSED), gap
    if found.status == MarginStatus.UNCERTAIN:
        return found, "tissue to review lies nearer"
    if any(
        _badness(measure_margin(margin, each, *against)) < _badness(found)
        for each in slide.evidence.unclassed
    ):
        return found._replace(status=_NOT_ASSESSED), "a line that is not classed as a margin lies nearer"
    return found, ""


def _of_case(
    slides: Sequence[SlideReview],
    signed: SignOut | None,
    rows: Sequence[SlideMargin],
    margin: Margin,
    lesion: Lesion,
) -> CaseMargin:
    status = min((each.measured.status for each in rows), key=lambda each: each.rank, default=_NOT_ASSESSED)
    giving = [each for each in rows if each.measured.status == status and status != _CLEAR]
    why = "; ".join(sorted({each.why for each in giving if each.why})) if rows else "it is not drawn"
    if status == _CLEAR and (why := _gap_in_case(slides, signed, lesion)):
        status = _NOT_ASSESSED
    distances = [
        (um, slides[each.slide].name) for each in rows if (um := each.measured.distance_um) is not None
    ]
    distance_um, nearest = min(distances, default=(None, None))
    names = tuple(sorted({slides[each.slide].name for each in giving}))
    return CaseMargin(
        margin=margin,
        lesion=lesion,
        status=status,
        slides=names,
        why=why,
        distance_um=distance_um,
        nearest_slide=nearest,
    )


def _gap_in_case(slides: Sequence[SlideReview], signed: SignOut | None, lesion: Lesion) -> str:
    """Returns why slides that are each clear do not clear the case, if they do not."""
    for number, part in enumerate(signed.form.parts if signed else ()):
        members = [each for each in slides if each.standing.signed and each.standing.signed.part == number]
        if signed and lesion in part.terms.lesions:
            if len(members) < (len(part.slides) or signed.case_slides):
                return "not every slide that was signed out is here"
            if not any(each.located(lesion) for each in members):
                return f"the {lesion} is not outlined"
    return ""


def _with_sign_out(measured: CaseMargin, signed: SignOut | None) -> CaseMargin:
    """A statement overrules. And a margin is never better than it was signed, whatever is dismissed later."""
    if not signed:
        return measured
    if statement := signed.form.statement(measured.margin, measured.lesion):
        return measured if _is_newly_involved(measured, signed) else _as_stated(statement, measured.lesion)
    kept = signed.figures.margins if signed.figures else ()
    same = (each for each in kept if (each.margin, each.lesion) == (measured.margin, measured.lesion))
    return next((each for each in same if each.status.rank < measured.status.rank), measured)


def _is_newly_involved(measured: CaseMargin, signed: SignOut) -> bool:
    """Returns whether a lesion has been found at the margin since the statement was made."""
    if measured.status != MarginStatus.INVOLVED or not signed.figures:
        return False
    statement = signed.form.statement(measured.margin, measured.lesion)
    known = {(each.margin, each.lesion, each.status) for each in signed.figures.measured}
    is_said = bool(statement and statement.status == MarginStatus.INVOLVED)
    return not is_said and (measured.margin, measured.lesion, measured.status) not in known


def _as_stated(statement: StatedMargin, lesion: Lesion) -> CaseMargin:
    return CaseMargin(
        margin=statement.margin,
        lesion=lesion,
        status=_NOT_ASSESSED if statement.status == CANNOT_BE_ASSESSED else MarginStatus(statement.status),
        why=statement.reason,
        distance_um=None if statement.distance_mm is None else 1000 * statement.distance_mm,
        is_stated=True,
    )


def _note_lines(
    lines: dict[tuple[int, int], list[MeasuredMargin]],
    rows: Sequence[SlideMargin],
    case: CaseMargin,
    is_overruled: bool,
) -> None:
    """Adds each line's status for one lesion, under its slide and its place on that slide."""
    unmeasured = MeasuredMargin(case.margin, case.status, case.distance_um, [])
    has_gap = _NOT_ASSESSED in (case.status, *(each.measured.status for each in rows))
    if not rows:
        lines.setdefault((0, 0), []).append(unmeasured)
    for at, row in enumerate(rows):
        found = row.measured
        if case.is_stated:
            found = unmeasured
        elif is_overruled and found.status.rank > case.status.rank:
            found = found._replace(status=case.status)
        elif found.status == _CLEAR and has_gap:
            found = found._replace(status=_NOT_ASSESSED)
        place = sum(each.slide == row.slide for each in rows[:at])
        lines.setdefault((row.slide, place), []).append(found)
