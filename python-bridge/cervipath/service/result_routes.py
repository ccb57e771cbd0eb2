"""Turning the results that a client keeps into a results folder."""

import os
import shutil
from collections import Counter
from pathlib import Path, PurePosixPath

import orjson
from fastapi import APIRouter, Response

from cervipath.reports.grades.case_report import write_case_reports
from cervipath.reports.grades.cases import Case
from cervipath.reports.grades.cohort import read_listings, write_cohort
from cervipath.reports.grades.report import Place as ReportPlace
from cervipath.reports.grades.slide_folder import write_report
from cervipath.results.folder_names import INDEX_FILE, case_report_path, folder_name
from cervipath.results.record import encodable
from cervipath.results.slide_folder import read_record, slide_folders, write_failure
from cervipath.service.archives import ZIP, pack, scratch_folder, unpack
from cervipath.service.bodies import RawBody, gives, takes
from cervipath.service.schemas import CasesRequest
from cervipath.slides.cases import find_cases
from cervipath.slides.inputs import FileInput, Place
from cervipath.support.errors import CervipathError
from cervipath.workflows.evaluating import evaluate

router = APIRouter(prefix="/results", tags=["Results"], responses=gives(ZIP))


@router.post("/slide", response_class=Response, openapi_extra=takes(ZIP))
def slide_folder(files: RawBody, slide: str, error: str | None = None) -> Response:
    """Takes one slide's files. Returns them in the slide's folder, with `review.json` shown in the report.

    `error` says why the slide has no current grade.
    """
    with scratch_folder() as out:
        folder = out / folder_name(slide)
        unpack(files, folder)
        write_report(folder)
        if error is not None:
            write_failure(folder, slide, error)
        return Response(pack(out), media_type=ZIP)


@router.post("/cases", responses={200: {"content": {"application/json": {}}}})
def cases(request: CasesRequest) -> list[str | None]:
    """Each image's case, as `cervipath grade` finds it with `--case-key` or `--case-pattern`."""
    names = Counter(each.name for each in request.images)
    images = [
        FileInput(
            f"{each.name} ({number})" if names[each.name] > 1 else each.name,
            Place(Path(), None, each.name, PurePosixPath(each.path).parts[:-1]),
            Path(),
            None,
            each.metadata,
        )
        for number, each in enumerate(request.images, 1)
    ]
    found = find_cases(images, request.key or None, request.pattern or None)
    return [encodable(found[each.name]) if each.name in found else None for each in images]


@router.post("/case", response_class=Response, openapi_extra=takes(ZIP))
def case_folders(folders: RawBody) -> Response:
    """Takes the folders of one case's slides, each with `case.txt`, and perhaps `failure.json`.

    Returns them under their proper names, with the reports brought up to date, and the case's report if
    it has a name. `case.json` has that report's path, and each folder's new name.
    """
    with scratch_folder() as given, scratch_folder() as out:
        unpack(folders, given)
        names = {each.name: folder_name(read_record(each)["slide"]) for each in slide_folders(given)}
        if not names or len(set(names.values())) < len(names):
            raise CervipathError("Send one folder for each of the case's slides.")
        for old, name in names.items():
            shutil.move(given / old, out / name)
        case = Case(read_listings(out, as_one_case=True))
        for row, review, place in case.slides:
            if not row.error:
                write_report(out / row.folder, ReportPlace(row.folder, row.case), (review, place))
        write_case_reports(out, [case])
        record = {"report": case_report_path(case.review.name), "folders": names}
        (out / "case.json").write_bytes(orjson.dumps(record))
        return Response(pack(out), media_type=ZIP)


@router.post("/summary", response_class=Response, openapi_extra=takes(ZIP))
def summary(folders: RawBody) -> Response:
    """Takes slides' folders, which need no report or label map. Returns the tables and `index.html`."""
    with scratch_folder() as out:
        unpack(folders, out)
        write_cohort(out, with_case_reports=False)
        return Response(pack(out, "*"), media_type=ZIP)


@router.post("/evaluation", response_class=Response, openapi_extra=takes(ZIP))
def evaluation(files: RawBody) -> Response:
    """Takes slides' folders with one table of diagnoses beside them. Gives `evaluation.html` and `.json`."""
    with scratch_folder() as out:
        unpack(files, out)
        tables = [path for path in out.iterdir() if path.is_file()]
        if len(tables) != 1:
            raise CervipathError("Send exactly one table of diagnoses beside the slides' folders.")
        (out / INDEX_FILE).touch()  # so that the page links to the client's worklist
        try:
            evaluate(out, tables[0])
        except CervipathError as error:
            # The user knows the table by its name, and nothing of the scratch folder.
            raise CervipathError(str(error).replace(f"{out}{os.sep}", "")) from error
        tables[0].unlink()
        return Response(pack(out, "evaluation.*"), media_type=ZIP)
