"""An audit as plain text, for a terminal or the pane."""

from collections.abc import Sequence

from cervipath.review.audit import Audit, AuditedCase

_HEADINGS = "Month", "Model", "HSIL or worse flagged", "Others cleared", "Lesion in the first five"


def audit_text(audit: Audit) -> str:
    """Returns a table by month and model, each miss, and where each marked lesion lay in its list."""
    left_out = (
        [f"Cases left out for want of a model's grade or a squamous diagnosis: {audit.left_out}."]
        if audit.left_out
        else []
    )
    if not audit.cases:
        return "\n".join(
            ["There is no case yet that a model graded and a pathologist signed out.", *left_out]
        )
    rows = [
        (
            each.month,
            each.model,
            f"{each.flagged} of {each.high_grade}",
            f"{each.cleared} of {each.benign}",
            f"{each.among_first_five} of {each.lesions_marked}",
        )
        for each in audit.rows
    ]
    found = [each for each in audit.cases if each.is_high_grade and not each.is_missed]
    return "\n".join(
        [
            "The automatic grade before review, against the signed diagnosis:",
            "",
            *_aligned([_HEADINGS, *rows]),
            "",
            f"Missed: {len(audit.misses) or 'none'}",
            *_aligned(list(map(_case_cells, audit.misses))),
            "",
            f"Flagged: {len(found) or 'none'}",
            *_aligned(list(map(_case_cells, found))),
            *left_out,
        ]
    )


def _case_cells(case: AuditedCase) -> tuple[str, ...]:
    if case.lesion_place:
        lesion = f"lesion at place {case.lesion_place}"
    else:
        lesion = "lesion not in the list" if case.lesion_was_added else "no lesion marked"
    chance = "" if case.probability is None else f" ({case.probability:.0%})"
    return case.month, case.case, f"signed {case.diagnosis}", f"graded {case.grade}{chance}", lesion


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
