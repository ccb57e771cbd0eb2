"""One slide's folder during a run.

`failure.json` is written before anything else in it changes and removed after everything has, so a run
that is killed at any point leaves a whole result or none.
"""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import xxhash

from cervipath.reports.grades.report import Place
from cervipath.reports.grades.slide_folder import add_warning, write_report
from cervipath.results.folder_names import REPORT_FILE, RESULT_FILE, folder_name
from cervipath.results.picture_files import PICTURES_FILE, show_same_slide
from cervipath.results.receipts import FAILURE_FILE, UNFINISHED, Receipt, write_receipt
from cervipath.results.slide_folder import check_same_method, pictures_among, write_failure
from cervipath.review.drawn import bearing_on_report
from cervipath.review.folder import REVIEW_FILES, read_review, review_digest
from cervipath.slides.annotations import annotation_file
from cervipath.slides.companions import slide_files
from cervipath.slides.inputs import FileInput, Input
from cervipath.slides.paquo_process import NoQuPathError
from cervipath.slides.pixel_size import ForcedPixelSize
from cervipath.support.errors import CervipathError
from cervipath.support.files import PARTIAL, writing
from cervipath.support.fingerprints import Fingerprint, confirmed, fingerprint_of, sample_of, size_and_stamp
from cervipath.support.version import __version__
from cervipath.workflows.running.job import CohortJob, Task
from cervipath.workflows.running.replacing import keep_replaced

_SET_ASIDE = ".old"


class SlideInRun:
    def __init__(self, job: CohortJob, out: Path, receipt: Receipt, stored: Receipt | None) -> None:
        self.folder, self.receipt = out / folder_name(receipt.slide), receipt
        self._job, self._stored = job, stored
        self.task: Task | None = None
        self.error: str | None = None
        """With neither a task nor an error, the folder holds this slide's result."""
        self.size = 0

    def check_method(self) -> None:
        if result := self._outputs().get(RESULT_FILE):
            check_same_method(result, self._job.method)

    def examine(self, image: Input, staging: Path) -> None:
        """Find out what there is to do. Nothing is written."""
        try:
            detached = image.detached(self.receipt.slide, self._job.annotated)
            files = slide_files(detached.path)
            self.size, self._settings = size_and_stamp(files)[0], self._settings_for(detached)
        except NoQuPathError:
            raise
        except CervipathError as error:
            self.error = str(error)
            return
        except OSError as error:
            self.error = f"Cannot read {self.receipt.slide} ({error}). Check that it is there and readable."
            return
        if (
            self.receipt.settings == self._settings
            and (outputs := confirmed(self.receipt.outputs, list(self._outputs().values())))
            and (source := confirmed(self.receipt.source, files))
        ):
            self.receipt = replace(self.receipt, source=source, outputs=outputs)
        else:
            self.task = Task(detached, files, self.folder, staging)

    @property
    def is_stale(self) -> bool:
        return bool(self.task or self.error)

    @property
    def will_change(self) -> bool:
        return self.is_stale or self.receipt != self._stored or (self.folder / FAILURE_FILE).exists()

    def begin(self) -> None:
        """Hide a stale result, or bring back one that was hidden and proves to be sound."""
        if self.is_stale:
            write_failure(self.folder, self.receipt.slide, self.error or UNFINISHED)
            self.set_aside()
        if self.receipt != self._stored:
            write_receipt(self.folder, self.receipt)
        with writing(self.folder):
            for leftover in self.folder.glob(f".*{PARTIAL}"):
                leftover.unlink()
            if not self.is_stale:
                self._reveal(self._outputs())
        if not self.is_stale and self._stored and self._stored.case != self.receipt.case:
            write_report(self.folder, Place(self.folder.name, self.receipt.case))
            self.receipt = replace(self.receipt, outputs=fingerprint_of(list(self._outputs().values())))
            write_receipt(self.folder, self.receipt)

    def set_aside(self) -> None:
        """It takes no space, so it works on a full disk."""
        with writing(self.folder):
            for name in reversed(self._job.files):
                with suppress(FileNotFoundError, NotADirectoryError):
                    (self.folder / name).replace(self.folder / f"{name}{_SET_ASIDE}")

    def fail(self, error: str) -> None:
        write_failure(self.folder, self.receipt.slide, error)

    def finish(self, staged: Path, source: Fingerprint, said: tuple[str, ...]) -> None:
        earlier, outdated = self._outputs(), self.receipt.outdated_review
        with writing(self.folder):
            if self._job.files[0] in earlier and self._is_another_image(earlier, staged, source):
                said += (keep_replaced(self.folder, earlier, self.receipt, staged),)
                for folder, name in product((self.folder, staged), REVIEW_FILES):
                    (folder / name).unlink(missing_ok=True)
                add_warning(staged, said[-1])
                self._settings["review"] = outdated = None
            write_report(staged, Place(self.folder.name, self.receipt.case), review=read_review(self.folder))
            made = [name for name in self._job.files if (staged / name).exists()]
            for name in made:
                (staged / name).replace(self.folder / name)
            self.receipt = replace(
                self.receipt,
                settings=self._settings,
                source=source,
                outputs=fingerprint_of([self.folder / name for name in made]),
                outdated_review=outdated,
                warnings=said,
                sample=sample_of(self.task.image.path) if self.task else None,
            )
            write_receipt(self.folder, self.receipt)
            self._reveal({})

    def _is_another_image(self, earlier: dict[str, Path], staged: Path, source: Fingerprint) -> bool:
        """A rescan cannot be told from another patient's slide, so it counts as one."""
        if self.receipt.source:
            return self.receipt.source.digest != source.digest
        if not earlier.keys() & {PICTURES_FILE, REPORT_FILE}:
            return False
        with suppress(CervipathError):
            return not show_same_slide(
                *map(pictures_among, (earlier, {PICTURES_FILE: staged / PICTURES_FILE}))
            )
        return True

    def _reveal(self, outputs: dict[str, Path]) -> None:
        for name, path in outputs.items():
            if path.name != name:
                path.replace(self.folder / name)
        for path in self.folder.glob(f"*{_SET_ASIDE}"):
            if path.stem in self._job.files:
                path.unlink()
        (self.folder / FAILURE_FILE).unlink(missing_ok=True)

    def _outputs(self) -> dict[str, Path]:
        """Each file that the folder has, whether or not it is set aside."""
        places = (
            (name, self.folder / f"{name}{end}") for name in self._job.files for end in (_SET_ASIDE, "")
        )
        return {name: path for name, path in places if path.is_file()}

    def _settings_for(self, image: FileInput) -> dict[str, Any]:
        settings = {
            **self._job.settings,
            "version": __version__,
            "pixel_size_um": image.source.pixel_size if image.source else image.pixel_size_um,
            "pixel_size_is_forced": isinstance(image.pixel_size_um, ForcedPixelSize),
            "icc": image.icc,
            "annotations": _annotations_digest(image) if self._job.annotated else self._margins_digest(image),
            "review": review_digest(self.folder),
        }
        return json.loads(json.dumps(settings))

    def _margins_digest(self, image: FileInput) -> str | None:
        """Other annotations do not change a model's result."""
        try:
            drawn = replace(image).annotations if RESULT_FILE in self._job.files else ()
        except CervipathError:
            return _annotations_digest(image)
        kept = bearing_on_report(drawn)
        return _annotations_digest(replace(image, drawn=kept)) if kept else None


def _annotations_digest(image: FileInput) -> str | None:
    if image.drawn is None:
        file = annotation_file(image.path)
        return fingerprint_of([file]).digest if file else None
    # QuPath keeps annotations in no fixed order.
    shapes = sorted((each.class_name or "", each.geometry.wkb_hex) for each in image.drawn)
    return xxhash.xxh3_128_hexdigest(json.dumps(shapes).encode())
