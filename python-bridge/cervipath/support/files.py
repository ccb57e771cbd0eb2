"""Writing files so that a crash never leaves half of one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cervipath.support.errors import CervipathError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    scratch = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise CervipathError(
            f"Cannot write {path}: {error.strerror or error}. Choose a writable place with free space."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
