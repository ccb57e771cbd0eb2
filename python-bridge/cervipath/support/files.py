"""Writing files so that a crash never leaves half of one."""

import errno
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cervipath.support.errors import CervipathError

PARTIAL = ".partial"
"""Ends the name of a scratch file, which only a killed process leaves behind."""


class DiskFullError(CervipathError):
    """No later write can be expected to work."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Word any fault of the file system in the block for the user."""
    try:
        yield
    except OSError as error:
        kind = DiskFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else CervipathError
        raise kind(
            f"Cannot write {path}: {error.strerror or error}. Choose a writable place with free space."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    scratch = scratch_in(path.parent)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def check_output(path: Path, suffixes: tuple[str, ...], inputs: Iterable[Path] = ()) -> None:
    """Before a long job: refuse an output file that is misnamed, is an input, or has nowhere to go."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise CervipathError(f"Cannot write {path}. Name a file that ends in {' or '.join(suffixes)}.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise CervipathError(f"{path} is an input, and would be overwritten. Choose another name.")
    check_folder(path.parent)


def check_folder(folder: Path) -> None:
    """Make the folder if need be, and refuse one that cannot be written."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = scratch_in(folder)
        scratch.touch(exist_ok=False)
        scratch.unlink()


def scratch_in(folder: Path) -> Path:
    """An unused name. On Windows, `tempfile` makes owner-only folders and retries in unwritable ones."""
    return folder / f".{secrets.token_hex(6)}{PARTIAL}"
