"""The text for the laboratory's system."""

from collections.abc import Iterator, Sequence

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion, MarginStatus
from cervipath.domain.result import NOT_GRADED
from cervipath.domain.sign_out import ITEMS, Terms
from cervipath.review.events import CaseMargin, Diagnosed, SignOut
from cervipath.review.form import Form, Part, StatedMargin
from cervipath.review.slide import SlideReview

AUTOMATIC = "AUTOMATIC, NOT SIGNED OUT. No pathologist has confirmed this text."


def text_of(signed: SignOut, case: str) -> str:
    """Returns the stored text. Format 2 stored none, so only what was stated is given for it."""
    return signed.text or f"{signed_body(signed, case, ())}\n{signature(signed)}"


def signed_body(signed: SignOut, case: str, measured: Sequence[str]) -> str:
    """Returns all but the signature: what is stated, and those of the measured lines that are confirmed."""
    form, reason = signed.form, " ".join(signed.reason.split()) or "not recorded"
    lines = [
        *([f"AMENDED REPORT. Reason: {reason}"] if signed.replaces else []),
        _heading(case, signed.case_slides),
        *(line for part in form.parts for line in _part_lines(part)),
        *_item_lines(form.items),
        *(each for each in measured if each in form.confirmed),
        *(_stated_line(each, form) for each in form.margins),
        *_comment_lines(form.comment),
    ]
    return "\n".join(lines)


def signature(signed: SignOut | Diagnosed) -> str:
    act = "Amended" if isinstance(signed, SignOut) and signed.replaces else "Signed out"
    return f"{act} by {signed.author}, {signed.time:%Y-%m-%d %H:%M}"


def slide_by_slide(case: str, slides: Sequence[SlideReview]) -> str:
    """Returns the text of a case that an earlier format signed out one slide at a time."""
    lines = [_heading(case, len(slides))]
    for slide in sorted(slides, key=lambda each: each.name):
        if own := slide.standing.own:
            lines.append(f"Diagnosis of {slide.name}: {_words(own.terms)}")
            lines += [*_item_lines(own.items), *_comment_lines(own.comment), signature(own)]
    return "\n".join(lines)


def automatic_text(
    case: str, slides: Sequence[SlideReview], grade: Grade | None, measured: Sequence[str]
) -> str:
    """Each line says what it is, since one may be copied alone."""
    lines = [AUTOMATIC, _heading(case, len(slides)), f"Worst grade so far: {grade or 'none'} (automatic)"]
    lines += [f"{each} (automatic)" for each in measured]
    for slide in sorted(slides, key=lambda each: each.name):
        if own := slide.standing.own:
            lines.append(f"Diagnosis of {slide.name}, not signed out: {_words(own.terms)}")
    if count := sum(each.is_only_measured for each in slides):
        lines.append(f"{NOT_GRADED}, as no lesion is outlined: {count} of the slides")
    if count := sum(not each.facts.automatic for each in slides):
        lines.append(f"Not graded, and so not measured: {count} of the slides")
    return "\n".join(lines)


def extent_lines(
    with_hsil: Sequence[str], slides: int, longest_um: float | None, depth_um: float | None
) -> list[str]:
    lines = [f"Slides with HSIL: {len(with_hsil)} of {slides} ({', '.join(with_hsil)})"] if with_hsil else []
    if longest_um:
        lines.append(f"Longest HSIL: {_length(longest_um, '.1f')}")
    if depth_um:
        lines.append(f"Depth of gland involvement: {_length(depth_um, '.1f')} from the surface")
    return lines


def margin_line(found: CaseMargin) -> str:
    """Returns a measured margin in words, with each fact credited to its own slide."""
    start, slides = f"{found.margin.capitalize()} margin: ", ", ".join(found.slides)
    if found.status == MarginStatus.INVOLVED:
        return f"{start}involved by {found.lesion} ({slides})"
    nearest = (
        "" if found.distance_um is None else f"{_length(found.distance_um, '.2f')} ({found.nearest_slide})"
    )
    if found.status == MarginStatus.CLEAR:
        return f"{start}clear of {found.lesion}" + (
            f" by {nearest}" if nearest else ", as the case shows none"
        )
    line = f"{start}{found.status} for {found.lesion}, as {found.why}" + (f" ({slides})" if slides else "")
    return line + (f"; the nearest measured is at {nearest}" if nearest else "")


def _stated_line(stated: StatedMargin, form: Form) -> str:
    line = f"{stated.margin.capitalize()} margin: {stated.status}"
    joint = {"involved": "by", "clear": "of"}.get(stated.status, "for")
    if stated.lesion:
        line += f" {joint} {stated.lesion}"
    elif apart := [each.lesion for each in form.margins if each.margin == stated.margin and each.lesion]:
        line += f", other than for {' and '.join(sorted(apart, key=list(Lesion).index))}"
    if stated.distance_mm is not None:
        line += f", at {stated.distance_mm:g} mm"
    return line + (f" ({stated.reason})" if stated.reason else "")


def _part_lines(part: Part) -> Iterator[str]:
    yield f"Diagnosis{f' of {part.name}' if part.name else ''}: {_words(part.terms)}"
    if carcinoma := part.carcinoma:
        if carcinoma.type:
            yield f"  Type: {carcinoma.type}"
        if carcinoma.depth_mm is not None:
            yield f"  Depth of invasion: {carcinoma.depth_mm:g} mm"
        if carcinoma.lymphovascular_invasion:
            yield f"  Lymphovascular invasion: {carcinoma.lymphovascular_invasion}"


def _heading(case: str, slides: int) -> str:
    return f"Case {case}, {slides} slide{'s' * (slides > 1)}"


def _words(terms: Terms) -> str:
    return "; ".join(each.words for each in terms)


def _item_lines(items: dict[str, str]) -> list[str]:
    return [f"{ITEMS[name]}: {value}" for name, value in items.items()]


def _comment_lines(comment: str) -> list[str]:
    return [f"Comment: {comment.strip()}"] if comment.strip() else []


def _length(um: float, mm_format: str) -> str:
    return f"{um:.0f} µm" if um < 999.5 else f"{um / 1000:{mm_format}} mm"
