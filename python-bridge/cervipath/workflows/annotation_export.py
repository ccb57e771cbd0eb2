"""Writing a project's annotations as a table."""

from pathlib import Path
from typing import NamedTuple

from cervipath.slides.opening import PathLike
from cervipath.slides.paquo_process import NoQuPathError
from cervipath.slides.project import open_project
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_output, write_atomically
from cervipath.support.tables import inert

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


class Export(NamedTuple):
    rows: int
    images: int
    uncalibrated: list[str]
    """Images whose areas and positions are blank for want of a pixel size."""
    errors: list[str]
    """One for each image that was left out."""


def export_annotations(project: PathLike, out: PathLike, *, pixel_size_um: float | None = None) -> Export:
    """One unreadable image stops no other."""
    out, opened = Path(out), open_project(project, pixel_size_um=pixel_size_um)
    check_output(out, tuple(_SEPARATORS))
    annotated, errors = [], []
    for image in opened.images:
        try:
            annotated += [image] if image.objects else []
        except NoQuPathError:
            raise
        except CervipathError as error:
            errors.append(str(error))
    table = opened.annotation_table(annotated).map(inert).rename(columns=inert)
    write_atomically(out, table.to_csv(sep=_SEPARATORS[out.suffix.lower()], index=False))
    return Export(len(table), len(annotated), [i.name for i in annotated if not i.source.pixel_size], errors)
