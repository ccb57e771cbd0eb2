"""How a slide looks, in a few numbers that tell another stain, a blurred scan or a wrong scale."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.slides.slide import Rgb, Slide

MOST_PATCHES = 16
PIXEL_SIZE_UM = 1.172
_PATCH = 192
_LEAST_STAINED_PIXELS = 1500
_LEAST_STAIN, _LEAST_PALE_STAIN = 0.1, 0.03
_DYE_PIXEL_UM, _DYE_FIELD, _LEAST_DYE, _LEAST_DYED_PIXELS = 4, 96, 0.3, 100
_PIXELS_A_VOTE = 500
# Any mix of haematoxylin and DAB has this much green density for each unit of red and of blue.
_RED_SHARE, _BLUE_SHARE = 0.65, 0.51
_DENSITY = -np.log10(np.maximum(np.arange(256), 1) / 255).astype(np.float32)


class Appearance(NamedTuple):
    """Each is a ratio, most of them as logarithms, so stain strength cancels."""

    red_to_green: float
    """Of optical density. Eosin absorbs green; without it, as in immunohistochemistry, this rises."""
    blue_to_green: float
    """Rises with brown or yellow."""
    sharpness: float
    """Detail a micrometre or two across, against detail the size of a nucleus."""
    grain: float
    """Detail the size of a nucleus, against detail the size of a few cells."""
    eosin: float
    """The share of green density that no mix of haematoxylin and DAB explains. An immunostain has none."""
    nuclear_blue: float
    """How much bluer the nuclei are than the whole tissue. It is negative if red and blue are swapped."""


def measure_appearance(
    slide: Slide, points_um: NDArray[np.float64], is_pale: bool = False
) -> Appearance | None:
    """The median over patches round evenly chosen tissue points. None if they hold too little stain.

    With `is_pale`, any trace of stain will do, and only the colours can be trusted.
    """
    extent = slide.extent(PIXEL_SIZE_UM)
    if len(points_um):
        # Along the longer side, so that each piece of tissue has its share of the patches.
        points_um = points_um[np.argsort(points_um[:, np.ptp(points_um, axis=0).argmax()], kind="stable")]
    chosen = points_um[np.linspace(0, len(points_um) - 1, min(len(points_um), MOST_PATCHES)).astype(int)]
    # On a grid, so that points close together share a patch.
    corners = (chosen / PIXEL_SIZE_UM - _PATCH / 2) / (_PATCH / 2)
    last = np.maximum([extent.width - _PATCH, extent.height - _PATCH], 0)
    corners = np.unique(np.clip(np.rint(corners) * _PATCH / 2, 0, last).astype(int), axis=0)
    patches = (Region(x, y, _PATCH, _PATCH).intersection(extent) for x, y in corners.tolist())
    measured = [each for patch in patches if (each := _of_patch(slide.read(patch, PIXEL_SIZE_UM), is_pale))]
    return Appearance(*np.median(measured, axis=0).tolist()) if measured else None


def _of_patch(rgb: Rgb, is_pale: bool) -> Appearance | None:
    density = np.asarray(cv2.LUT(rgb, _DENSITY))
    total = cv2.transform(density, np.full((1, 3), 1 / 3))
    smooth = cv2.blur(total, (9, 9))
    is_stained = (smooth > (smooth.min() + _LEAST_PALE_STAIN if is_pale else _LEAST_STAIN)).view(np.uint8)
    if np.count_nonzero(is_stained) < _LEAST_STAINED_PIXELS:
        return None
    red, green, blue = np.array(cv2.mean(density, is_stained)[:3]) + 0.01
    shade = cv2.log(total + np.float32(0.1))
    blurs = [shade, *(cv2.GaussianBlur(shade, (0, 0), sigma) for sigma in (1, 2, 4, 8))]
    fine, _, middle, coarse = (
        cv2.mean(cv2.absdiff(sharper, softer), is_stained)[0] + 1e-4 for sharper, softer in pairwise(blurs)
    )
    ratios = np.log([red / green, blue / green, fine / middle, middle / coarse]).tolist()
    return Appearance._make([*ratios, *_dyes(density, is_stained, np.array([red, green, blue]))])


def _dyes(density: NDArray, is_stained: NDArray[np.uint8], mean: NDArray[np.float64]) -> tuple[float, float]:
    """`eosin` and `nuclear_blue`."""
    size = tuple(max(1, side // 2) for side in is_stained.shape[::-1])
    density = cv2.resize(density, size, interpolation=cv2.INTER_AREA)
    spots = (density - cv2.blur(density, (9, 9)))[cv2.resize(is_stained, size) > 0]
    depth, total = spots @ np.ones(3, np.float32), density @ np.ones(3, np.float32)
    nuclei = spots[depth >= np.percentile(depth, 95)].mean(axis=0).clip(1e-3)
    lightest = density[total <= np.percentile(total, 2)].mean(axis=0)
    # Against the lightest pixels a lamp's colour cancels, but in solid tissue so does some stain.
    red, green, blue = np.transpose([mean, (mean - 0.01 - lightest).clip(0) + 0.003])
    eosin = 1 - (_RED_SHARE * red + _BLUE_SHARE * blue) / green
    return float(eosin.max()), float(np.log(nuclei[0] / nuclei[2] * blue / red).max())


def cool_dyes(rgb: Rgb, pixel_size_um: float) -> list[float]:
    """For each stained field, how far its least pink stain is from pink.

    A Pap smear has blue, green or orange in nearly every field, and H&E in few. A field is listed
    more often the more stain it has, so that specks of ink count for little.
    """
    step = max(1, round(_DYE_PIXEL_UM / pixel_size_um))
    height, width = (side // step for side in rgb.shape[:2])
    if height * width < _LEAST_DYED_PIXELS:
        return []
    small = cv2.resize(rgb[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA)
    density, dyes = np.asarray(cv2.LUT(small, _DENSITY)), []
    density -= np.percentile(density[::3, ::3], 2, axis=(0, 1))
    for field in Region(0, 0, width, height).tiles(_DYE_FIELD):
        part = density[field.slices]
        stained = part[part.sum(axis=2) > _LEAST_DYE].clip(0) + 0.01
        if len(stained) >= _LEAST_DYED_PIXELS:
            dye = float(np.log(np.percentile(stained[:, ::2] / stained[:, 1:2], 95, axis=0)).max())
            dyes += [dye] * (1 + len(stained) // _PIXELS_A_VOTE)
    return dyes
