"""Label maps as tiled TIFF."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from cervipath.support.files import replacing


def write_label_image(
    path: Path,
    labels: NDArray[np.uint8] | Iterator[NDArray[np.uint8]],
    shape: tuple[int, ...],
    pixel_size_um: float,
    palette: NDArray[np.uint8],
    tile: int = 512,
) -> None:
    """`labels` is the whole map, or its tiles in reading order. `palette` has 256 RGB rows."""
    per_cm = 1e4 / pixel_size_um
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            labels,
            shape=shape,
            dtype=np.uint8,
            tile=(tile, tile),
            bigtiff=shape[0] * shape[1] > 2**32,
            photometric="palette",
            colormap=palette.T.astype(np.uint16) * 257,
            compression="zlib",
            compressionargs={"level": 1},
            maxworkers=1,
            resolution=(per_cm, per_cm),
            resolutionunit="CENTIMETER",
            metadata=None,
        )
