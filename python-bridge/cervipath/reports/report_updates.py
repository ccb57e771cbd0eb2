"""Bringing a finished report up to date with its review and its case. The slide is not needed.

Users' text is escaped, so only a template can write the comments that mark these places.
"""

import re

from cervipath.reports.pages import render_page
from cervipath.reports.reviewed import Reviewed
from cervipath.results.record import Record

_MARK = re.compile(r"<!--mark (\d+)-->.*?<!--/mark-->", re.DOTALL)


def with_review(report: str, record: Record, reviewed: Reviewed, rescanned: bool = False) -> str:
    review = reviewed.review
    content = {
        "record": record,
        "reviewed": reviewed,
        "rescanned": rescanned or (review and review.rescanned),
    }
    for part in ("review", "margins", "margin-names"):
        report = _filled(report, part, render_page("review.html", part=part, **content))
    title = f"<title>{render_page('review.html', part='title', **content).strip()} · Cervipath</title>"
    report = re.sub("<title>.*?</title>", lambda _: title, report, count=1, flags=re.DOTALL)
    marks = {
        str(each.number): render_page("review.html", part="mark", mark=each.mark).strip()
        for each in reviewed.findings
        if each.mark
    }
    return _MARK.sub(lambda found: f"<!--mark {found[1]}-->{marks.get(found[1], '')}<!--/mark-->", report)


def with_place(report: str, folder: str, case: str | None, case_report: str | None) -> str:
    """With links to the results folder that holds it."""
    return _filled(
        report, "place", render_page("place.html", folder=folder, case=case, case_report=case_report)
    )


def _filled(report: str, name: str, content: str) -> str:
    before, start, rest = report.partition(f"<!--{name}-->")
    _, end, after = rest.partition(f"<!--/{name}-->")
    return f"{before}{start}{content}{end}{after}" if end else report
