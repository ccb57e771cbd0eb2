"""QuPath's colour transforms. Each is a sum of one table look-up per RGB channel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.refusal import cannot_run
from cervipath.slides.slide import Rgb
from cervipath.support.kernels import kernel

_CHANNELS = ("Red", "Green", "Blue")
_LEVELS = np.arange(256.0)


def colour_table(transform: dict[str, Any]) -> NDArray[np.float64]:
    """Shape (3, 256): what each level of red, green and blue adds to the channel."""
    if "stains" in transform:
        stains = transform["stains"]
        vectors = np.array([[stains[f"stain{number}"][colour] for colour in "rgb"] for number in (1, 2, 3)])
        white = np.array([[stains[f"max{colour}"]] for colour in _CHANNELS])
        density = np.maximum(0, -np.log10(np.maximum(_LEVELS, 1) / white))
        return density * np.linalg.inv(vectors)[:, [transform["stainNumber"] - 1]]
    if transform.get("channelName") in _CHANNELS:
        return np.outer(np.eye(3)[_CHANNELS.index(transform["channelName"])], _LEVELS)
    if transform.get("channel") in (0, 1, 2):
        return np.outer(np.eye(3)[transform["channel"]], _LEVELS)
    if transform.get("combineType") == "MEAN":
        return np.outer(np.full(3, 1 / 3), _LEVELS)
    if weights := transform.get("channelIndicesToCoefficients"):
        return np.outer([*weights, 0, 0][:3], _LEVELS)
    if (weights := transform.get("channelNamesToCoefficients")) and set(weights) <= set(_CHANNELS):
        return np.outer([weights.get(name, 0) for name in _CHANNELS], _LEVELS)
    raise cannot_run(f"the channel '{transform.get('channelName', transform)}'")


def colour_planes(rgb: Rgb, tables: NDArray[np.float64]) -> NDArray[np.float32]:
    planes = np.empty((len(tables), *rgb.shape[:2]), np.float32)
    _look_up(np.require(rgb, requirements=["C", "W"]).reshape(-1), tables, planes.reshape(len(tables), -1))
    return planes


@kernel
def _look_up(rgb: NDArray[np.uint8], tables: NDArray[np.float64], planes: NDArray[np.float32]) -> None:
    for channel in range(len(planes)):
        red, green, blue, plane = tables[channel, 0], tables[channel, 1], tables[channel, 2], planes[channel]
        for i in range(len(plane)):
            plane[i] = red[rgb[3 * i]] + green[rgb[3 * i + 1]] + blue[rgb[3 * i + 2]]
