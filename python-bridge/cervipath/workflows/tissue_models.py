"""Reading a tissue model of either kind."""

import mmap
from pathlib import Path

from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.model import TissueModel

# The tag of its first field, which no JSON text starts with.
_ONNX_START = b"\x08"


def load_classifier(path: PathLike) -> TissueModel:
    """Read a pixel classifier saved by QuPath or Cervipath, or a tissue network."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            if not file.read(1):
                return parse_classifier(b"", path.name)
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return parse_classifier(content, path.name)
    except OSError as error:
        raise CervipathError(
            f"Cannot open the classifier {path}: {error.strerror}. Check the path."
        ) from error


def parse_classifier(content: bytes | mmap.mmap, name: str) -> TissueModel:
    """Each kind's libraries are slow to load, so only one's are."""
    if content[:1] == _ONNX_START:
        from cervipath.networks.runtime import Network
        from cervipath.tissue_network.model import TissueNetwork

        return TissueNetwork(Network(content[:], name))
    from cervipath.forest.loading import parse_pixel_classifier

    return parse_pixel_classifier(content, name)
