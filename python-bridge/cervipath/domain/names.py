"""Slide names as they stand in tables: with or without an extension, in any letter case."""

import hashlib
import re
import unicodedata

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp"}
SLIDE_SUFFIXES = IMAGE_SUFFIXES | {
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".svs", ".ndpi", ".vms", ".vmu"),
    *(".scn", ".mrxs", ".svslide", ".bif", ".dcm", ".czi", ".avs"),
}
_EXTENSION = re.compile(rf"(\.ome)?({'|'.join(map(re.escape, sorted(SLIDE_SUFFIXES)))})$")


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().replace("\\", "/").casefold()


def stem_of(name: str) -> str:
    """Without folders or an image extension. Other dots, as in "24.1057 A", are part of the name."""
    return _EXTENSION.sub("", tidy_name(name).rpartition("/")[2])


def fingerprint(name: str) -> str:
    """Stands for a training slide in other patients' results, which should not carry its name."""
    return hashlib.sha256(stem_of(name).encode(errors="surrogatepass")).hexdigest()[:12]
