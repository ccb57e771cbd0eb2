"""Where things lie in a results folder."""

import re

from cervipath.domain.names import digest, tidy_name

INDEX_FILE, SUMMARY_FILE, CASES_FILE, MARGINS_FILE = "index.html", "summary.csv", "cases.csv", "margins.csv"
CASE_REPORTS = "case-reports"
REPORT_FILE, RESULT_FILE = "report.html", "result.json"
EVALUATION_FILE, EVALUATION_RECORD = "evaluation.html", "evaluation.json"


def folder_name(slide_name: str) -> str:
    """Readable, legal on every system, and different for different names even where case is ignored."""
    # With no dot and a suffix, it cannot be one of Windows' device names, such as "con.tif".
    readable = re.sub(r"[^\w-]+", "_", slide_name).strip("_-")[:56] or "slide"
    return f"{readable}-{digest(slide_name)}"


def case_report_path(case: str) -> str:
    return f"{CASE_REPORTS}/{folder_name(tidy_name(case))}.html"
