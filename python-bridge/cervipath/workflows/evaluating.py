"""Setting a results folder against a lab's diagnoses."""

from collections import defaultdict
from pathlib import Path

from cervipath.domain.assessment import Grade
from cervipath.domain.tissue import Tissue
from cervipath.evaluation.agreement import Pair
from cervipath.evaluation.leakage import TrainingSet
from cervipath.evaluation.outcome import Evaluation
from cervipath.evaluation.truth import TruthRow, match_rows, read_truth, unmatched_rows
from cervipath.reports.evaluation.page import write_evaluation
from cervipath.results.record import Record
from cervipath.results.slide_folder import graded_folders, read_record
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError


def evaluate(results: PathLike, truth: PathLike) -> Evaluation:
    """Compare grades with diagnoses, and write `evaluation.html` and `.json` into the results folder.

    Training slides, and other slides of their patients, are left out.
    """
    evaluation = join_diagnoses(read_records(Path(results)), read_truth(Path(truth)))
    write_evaluation(Path(results), evaluation)
    return evaluation


def read_records(results: Path) -> dict[str, Record]:
    """By folder name."""
    return {folder.name: read_record(folder) for folder in graded_folders(results)}


def join_diagnoses(records: dict[str, Record], cases: list[TruthRow]) -> Evaluation:
    matched = match_rows([record["slide"] for record in records.values()], cases)
    training = {prints: TrainingSet(prints, cases) for prints in set(map(_training_slides, records.values()))}
    renamed = {
        each["slide"] for each in records.values() if each.get("provenance", {}).get("is_training_slide")
    }
    their_patients = {matched[name].patient for name in renamed if name in matched}
    pairs, left_out = [], defaultdict(list)
    for folder, record in sorted(records.items(), key=lambda item: item[1]["slide"]):
        name, row, trained = record["slide"], matched.get(record["slide"]), training[_training_slides(record)]
        if "error" in record:
            left_out["Slides that could not be graded"].append(name)
        elif name in renamed or trained.holds(name, row):
            left_out["Training slides"].append(name)
        elif row and row.set_aside:
            left_out[f"Slides diagnosed as {row.set_aside}"].append(name)
        elif row is None or row.diagnosis is None:
            left_out["Slides with no diagnosis in the table"].append(name)
        elif row.patient in trained.patients or row.patient in their_patients:
            left_out["Slides from a patient or slide used in training"].append(name)
        else:
            figures = record["score"], _lsil_share(record), record.get("suspicion")
            grade, is_probability = Grade(record["grade"]), "size_allowance" in record["settings"]
            pairs.append(Pair(name, row.patient, row.diagnosis, grade, *figures, folder, is_probability))
    if spare := [f"{case.name} (line {case.line})" for case in unmatched_rows(matched, cases)]:
        left_out["Rows of the table with no result"] = spare
    if not pairs:
        counts = "; ".join(f"{why}: {len(names)}, such as {names[0]}" for why, names in left_out.items())
        raise CervipathError(
            f"No slide is left to evaluate. {counts}. Grade slides that were not trained on, and name them "
            "in the table as their files are named."
        )
    unlisted = {slide for each in training.values() for slide in each.unlisted}
    made = [records[pair.folder]["provenance"] for pair in pairs]
    models = {f"{each['classifier_name']} {each['classifier_sha256'][:12]}".strip() for each in made}
    cautions, synthetic = _cautions(records, cases, len(unlisted)), any(each["synthetic"] for each in made)
    return Evaluation(pairs, dict(left_out), cautions, tuple(sorted(models)), synthetic)


def _training_slides(record: Record) -> tuple[str, ...]:
    return tuple(record.get("provenance", {}).get("training_slides") or ())


def _lsil_share(record: Record) -> float:
    """Of the epithelium that is not high-grade: in the worst window, or else over the whole map."""
    if record.get("low_grade_score") is not None:
        return record["low_grade_score"]
    lsil, normal = (record["area_mm2"].get(tissue.label, 0) for tissue in (Tissue.LSIL, Tissue.EXOCERVIX))
    return lsil / (lsil + normal) if lsil else 0.0


def _cautions(records: dict[str, Record], cases: list[TruthRow], unlisted: int) -> list[str]:
    """What could make the figures look better than they are."""
    made = [record["provenance"] for record in records.values() if "provenance" in record]
    cautions = []
    if any(each.get("training_slides") is None for each in made):
        cautions.append("The classifier does not record its training slides, so none could be left out.")
    if not any(case.has_patient for case in cases):
        cautions.append("The table has no patient column, so each slide counts as a patient of its own.")
    elif unlisted:
        cautions.append(
            f"{unlisted} training slides are not in the table, so their patients are not left out."
        )
    return cautions
