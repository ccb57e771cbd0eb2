"""Telling whether files have changed, without reading them each time."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash

_BLOCK_BYTES = 2**20
_SAMPLES, _SAMPLE_BYTES = 8, 4096


class Fingerprint(NamedTuple):
    size: int
    stamp: str
    """Of what the file system says of the files. A write changes it even if the old date is put back."""
    digest: str
    """Of their bytes, which a copy shares."""


def size_and_stamp(files: Sequence[Path]) -> tuple[int, str]:
    facts = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in map(Path.stat, files)]
    return sum(each[0] for each in facts), xxhash.xxh3_128_hexdigest(repr(facts).encode())


def fingerprint_of(files: Sequence[Path]) -> Fingerprint:
    size, stamp = size_and_stamp(files)
    digest = xxhash.xxh3_128()
    for path in files:
        with path.open("rb", buffering=0) as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
            digest.update(file.tell().to_bytes(8))
    return Fingerprint(size, stamp, digest.hexdigest())


def sample_of(path: Path) -> str | None:
    """Returns a file's length and a checksum of a few stretches, as the QuPath extension does."""
    try:
        with path.open("rb") as file:
            size, checksum = path.stat().st_size, 0
            for index in range(_SAMPLES):
                file.seek(max(0, size - _SAMPLE_BYTES) * index // (_SAMPLES - 1))
                checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    except OSError:
        return None
    return f"{size}:{checksum} "


def confirmed(known: Fingerprint | None, files: Sequence[Path]) -> Fingerprint | None:
    """The files' present fingerprint if they still hold those bytes, and otherwise None."""
    try:
        size, stamp = size_and_stamp(files)
        if known is None or size != known.size:
            return None
        now = known if stamp == known.stamp else fingerprint_of(files)
    except OSError:
        return None
    return now if now.digest == known.digest else None
