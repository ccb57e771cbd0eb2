"""One try at one slide. Its files go into a scratch folder, so a try that is cut short harms nothing."""

import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cervipath.review.folder import REVIEW_FILES
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import DiskFullError, scratch_in, writing
from cervipath.support.fingerprints import Fingerprint, fingerprint_of, size_and_stamp
from cervipath.support.progress import Progress
from cervipath.workflows.running.job import Outcome, RunError, Task, Work


def attempt(work: Work, task: Task, progress: Progress) -> Outcome:
    if not task.staging.is_dir():
        message = f"A worker cannot see {task.folder.parent}. Put it on storage that all nodes share."
        return Outcome(error=RunError(message))
    staged, cancellations = task.staging, []

    def watched(stage: str, done: int, total: int) -> None:
        try:
            progress(stage, done, total)
        except Exception as cancellation:
            cancellations.append(cancellation)
            raise

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CervipathWarning)
        try:
            with writing(task.folder):
                staged = scratch_in(task.staging)
                staged.mkdir()
                for name in REVIEW_FILES:
                    if (task.folder / name).is_file():
                        shutil.copyfile(task.folder / name, staged / name)
            outcome = Outcome(staged, _work_and_fingerprint(work, task, staged, watched))
        except Exception as error:  # whatever one slide provokes must not stop the rest
            if cancellations:
                raise
            outcome = Outcome(error=_for_the_user(error, task, staged))
    said = (str(each.message) for each in caught if each.category is CervipathWarning)
    return outcome._replace(warnings=tuple(dict.fromkeys(said)))


def _work_and_fingerprint(work: Work, task: Task, staged: Path, progress: Progress) -> Fingerprint:
    before = size_and_stamp(task.files)
    with ThreadPoolExecutor(1) as reader:
        source = reader.submit(fingerprint_of, task.files)
        work(task.image, staged, progress)
    if size_and_stamp(task.files) != before:
        raise CervipathError(
            f"{task.image.name} changed while it was read. Try again when it has been written in full."
        )
    return source.result()


def _for_the_user(error: Exception, task: Task, staged: Path) -> CervipathError:
    """Of a plain kind, since not every error survives pickling."""
    name = task.image.name
    if isinstance(error, CervipathError):
        kind = RunError if isinstance(error, DiskFullError) else CervipathError
        return kind(str(error).replace(str(staged), str(task.folder)))
    if isinstance(error, MemoryError):
        return CervipathError(f"{name} needs more memory. Allow the job more, or fewer --workers.")
    if isinstance(error, OSError):
        return CervipathError(f"Cannot read {name} ({error}). Check that the file is there and readable.")
    return CervipathError(f"{name} met a fault in Cervipath ({error!r}). Please report it.")
