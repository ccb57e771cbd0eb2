"""Folders travel as zip files, so that the bridge touches only scratch folders of its own."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cervipath.support.errors import CervipathError

ZIP = "application/zip"
_LARGEST_UNPACKED_MB = 2000
_MOST_FILES = 50_000


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="cervipath-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def pack(folder: Path, pattern: str = "**/*") -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in sorted(path for path in folder.glob(pattern) if path.is_file()):
            archive.writestr(file.relative_to(folder).as_posix(), file.read_bytes())
    return content.getvalue()


def unpack(content: bytes, folder: Path) -> None:
    """`zipfile` drops drive letters and `..` from names, and makes no links."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = archive.infolist()
            if (
                len(files) > _MOST_FILES
                or sum(file.file_size for file in files) > _LARGEST_UNPACKED_MB * 10**6
            ):
                raise ValueError(f"it holds over {_MOST_FILES} files or {_LARGEST_UNPACKED_MB} MB")
            archive.extractall(folder)
    except Exception as error:  # each kind of compression has its own
        raise CervipathError(f"Cannot unpack the request ({error}). Send a plain zip file.") from error
