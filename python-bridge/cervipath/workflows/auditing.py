"""Auditing a model by the lab's own sign-outs, and setting its threshold from them."""

from collections import defaultdict
from pathlib import Path

from cervipath.domain.names import tidy_name
from cervipath.reports.grades.summary import stored_case
from cervipath.results.folder_names import RESULT_FILE
from cervipath.results.receipts import read_receipt
from cervipath.results.slide_folder import read_record, slide_folders
from cervipath.review.audit import Audit, audit_cases
from cervipath.review.case import review_case
from cervipath.review.folder import read_facts
from cervipath.slides.cases import CASE_METADATA
from cervipath.slides.opening import PathLike
from cervipath.slides.project import open_project
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.model import TissueModel
from cervipath.workflows.calibrating import Calibrated, Outcome, calibrated, patients_needed

_SENSITIVITY = 0.95


def audit(source: PathLike) -> Audit:
    """Returns the audit of a QuPath project, or of a results folder that was exported from one."""
    path = Path(source)
    project = path if path.suffix.lower() == ".qpproj" else path / "project.qpproj"
    if project.is_file():
        entries = open_project(project).images
        folders = [(each.results_folder, each.metadata.get(CASE_METADATA)) for each in entries]
    else:
        folders = [
            (each, stored_case(each, read_receipt(each)))
            for each in (slide_folders(path) if path.is_dir() else ())
        ]
        if not folders:
            raise CervipathError(
                f"There are no results in {path}. Name a QuPath project, or its exported results."
            )
    cases, names = defaultdict(list), {}
    for folder, case in folders:
        if (folder / RESULT_FILE).is_file():
            facts = read_facts(folder, read_record(folder))
            key = tidy_name(case) if case else folder
            cases[key].append(facts)
            names[key] = case or facts.name
    return audit_cases(review_case(names[key], slides) for key, slides in cases.items())


def may_calibrate(found: Audit) -> bool:
    """Returns whether there could be enough high-grade cases to set a threshold."""
    return sum(
        each.is_high_grade and each.probability is not None for each in found.cases
    ) >= patients_needed(_SENSITIVITY)


def calibrate_from_sign_outs(found: Audit, model: TissueModel) -> Calibrated:
    """Returns the model with the threshold that its own signed-out cases give.

    Those of the models that it was taught from count too, since teaching keeps the scale.
    """
    family = {model.sha256, *model.notes.get("taught_from", ())}
    outcomes = [
        Outcome(str(number), each.is_high_grade, each.probability, each.probability)
        for number, each in enumerate(found.cases)
        if each.model_sha256 in family and each.probability is not None
    ]
    if (count := sum(each.is_high_grade for each in outcomes)) < (needed := patients_needed(_SENSITIVITY)):
        raise CervipathError(
            f"{model.name} graded {count} of the cases that were signed out with HSIL or worse, and it takes "
            f"{needed} to set a threshold. Sign out more, and audit again."
        )
    return calibrated(model, outcomes, _SENSITIVITY)
