"""What colour alone would get wrong in a slide's overview.

Tissue that is grey, faded or under black ink has no colour, but has the grain of cells. Unscanned fields,
shadows and opaque ink have no grain, whatever their colour.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.slides.glass import Colour
from cervipath.slides.slide import Rgb

Mask = NDArray[np.uint8]

_BLOCK = 4
_LEAST_GRAIN, _GRAIN_PER_LEVEL = 0.4, 0.003
_LEAST_DARKENING, _LEAST_TINT = 5, 2
_SHADOW_SHARE = 0.85
_INK_LEAD, _BLACK = 20, 24
_WIDEST_HIDDEN_UM = 600
_FAINTEST_GRAIN, _FAINTEST_GRAIN_OVER_GLASS, _FAINTEST_TINT = 0.25, 1.6, 0.5
# Anything grainier is found without help if it is tissue, and is otherwise fat or loose blood.
_PLAIN_GRAIN = 1.5
_LEAST_RED_PEN, _NUCLEAR_GRAIN = 0.2, 1.2


def is_ink(rgb: Rgb) -> NDArray[np.bool_]:
    """H&E absorbs green most, and saffron blue. Blue and green pens absorb red."""
    return np.asarray(cv2.subtract(rgb[..., 1], rgb[..., 0])) > _INK_LEAD


def _is_red(rgb: Rgb, white: float, least_density: float) -> NDArray[np.bool_]:
    """The hue of a red pen, and of blood. Eosin lets more blue through, and haematoxylin less red."""
    table = np.log10(white / np.arange(256).clip(1)).astype(np.float32)
    red, green, blue = (table[rgb[..., channel]] for channel in range(3))
    return (green > least_density) & (red < 0.25 * green + 0.02) & (blue > 0.6 * green - 0.02)


def is_lit(rgb: Rgb) -> NDArray[np.bool_]:
    """Neither black, nor ink, nor a pure colour that fills unscanned fields."""
    return ~_is_foreign(rgb, np.ones(rgb.shape[:2], np.bool_), _BLACK)


def add_colourless(rgb: Rgb, stained: Mask, white: float, glass: Colour | None) -> Mask | None:
    """Mends `stained`, and returns what is neither tissue nor glass, if anything is."""
    green = cv2.extractChannel(rgb, 1)
    colour, grain = _blocks(rgb), _grain(green)
    # Less grain will do where a trace of the stain is left.
    is_tinted = (colour[..., 0] // 2 + colour[..., 2] // 2).astype(np.int16) - colour[..., 1] >= _LEAST_TINT
    is_grainy = grain >= _LEAST_GRAIN + _GRAIN_PER_LEVEL * colour[..., 1] * ~is_tinted
    is_grey = _blocks(stained * np.uint8(255)) < 128

    # The edges of bubbles and coverslips are grainy too, but thin.
    grey_tissue = is_grainy & is_grey & (colour[..., 1] < white - _LEAST_DARKENING)
    grey_tissue &= _grown(
        cv2.blur(grey_tissue * np.uint8(255), (7, 7), borderType=cv2.BORDER_CONSTANT) > 205, 5
    )

    is_blank = ~is_grainy & _is_foreign(colour, is_grey, white) & ~grey_tissue
    blank = None
    if is_blank.any():
        near = _pixels(_grown(is_blank, 2) & ~grey_tissue, stained.shape)
        blank = np.zeros_like(stained)
        blank[near] = _is_foreign(rgb[near][None], stained[near][None] == 0, white)[0]
        # Pixels on its edge are part blank and part not.
        blank = np.asarray(cv2.dilate(blank, np.ones((3, 3), np.uint8)))
    if (pen := _red_pen(rgb, colour, is_grainy, white)) is not None:
        blank = pen if blank is None else blank | pen
    if glass is not None and (faint := _faint(colour, grain, is_grey, glass)).any():
        stained |= _pixels(faint, stained.shape)
    if grey_tissue.any():
        stained |= _pixels(grey_tissue, stained.shape) & (green < white - _LEAST_DARKENING)
    if blank is not None:
        stained[blank > 0] = 0
    return blank


def amid_tissue(blank: Mask, stained: Mask, pixel_um: float) -> Mask | None:
    """The blank areas that tissue borders on more than one side, unless they are the scan's background."""
    covered, tissue = _blocks(blank * np.uint8(255)) > 64, _blocks(stained * np.uint8(255)) > 64
    reach = round(_WIDEST_HIDDEN_UM / 2 / _BLOCK / pixel_um)
    spanned = ~_grown(~_grown(np.pad(tissue, reach), reach), reach)[reach:-reach, reach:-reach]
    if not (spanned & covered).any():
        return None
    count, parts = _parts(covered)
    is_background = np.zeros(count, np.bool_)
    is_background[np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])] = True
    is_background &= np.bincount(parts[spanned], minlength=count) < np.bincount(parts.ravel()) / 2
    count, parts = _parts(covered & spanned & ~is_background[parts])
    rims = (
        np.asarray(cv2.dilate(parts.astype(np.float32), np.ones((5, 5), np.uint8))).astype(np.intp) * ~covered
    )
    is_hidden = 2 * np.bincount(rims[tissue], minlength=count) > np.bincount(rims.ravel(), minlength=count)
    is_hidden[0] = False
    return blank & _pixels(is_hidden[parts], blank.shape) if is_hidden.any() else None


def _grain(plane: NDArray) -> NDArray[np.floating]:
    """By block. Cells vary in every direction, and the edge of a coverslip in only one."""
    changes = (cv2.absdiff(plane, cv2.blur(plane, size)) for size in ((3, 1), (1, 3)))
    return np.minimum(*(_blocks(np.asarray(cv2.convertScaleAbs(each, alpha=10))) for each in changes)) / 10


def _faint(
    colour: Rgb, grain: NDArray[np.floating], is_grey: NDArray[np.bool_], glass: Colour
) -> NDArray[np.bool_]:
    """Blocks nearly as clear as this slide's glass, yet grainier and pinker over a wide area."""
    is_clear = is_grey & (colour[..., 1] > _SHADOW_SHARE * glass[1])
    is_scanned = is_clear & (colour[..., 1] < 254)
    noise = np.percentile(grain[is_scanned], 20) if is_scanned.sum() > is_clear.sum() / 10 else 0
    is_rough = is_clear & (grain >= max(_FAINTEST_GRAIN, _FAINTEST_GRAIN_OVER_GLASS * noise))
    is_rough &= grain < _PLAIN_GRAIN
    core = cv2.blur(is_rough * np.uint8(255), (7, 7), borderType=cv2.BORDER_CONSTANT) > 180
    if not core.any():
        return core
    red, green, blue = cv2.split(
        cv2.blur((glass.astype(np.float32) - colour) * is_rough[..., None], (7, 7)),
    )
    core &= (green - (red + blue) / 2 >= _FAINTEST_TINT) & (green > 2 * _FAINTEST_TINT)
    return _grown(core, 3) & is_rough


def _red_pen(rgb: Rgb, colour: Rgb, is_grainy: NDArray[np.bool_], white: float) -> Mask | None:
    """Red ink on bare glass. It lets red light through, and there any nuclei under it show."""
    is_flat = ~is_grainy & (colour[..., 1] < white * 10**-_LEAST_RED_PEN)
    is_flat[is_flat] = _is_red(colour[is_flat], white, _LEAST_RED_PEN)
    core = ~_grown(~is_flat, 1)
    if not core.any():
        return None
    near = _pixels(_grown(core, 5) & (_grain(cv2.extractChannel(rgb, 0)) < _NUCLEAR_GRAIN), rgb.shape)
    pen = np.zeros(rgb.shape[:2], np.uint8)
    pen[near] = _is_red(rgb[near], white, 0.01)
    return np.asarray(cv2.dilate(pen, np.ones((3, 3), np.uint8)))


def _is_foreign(rgb: Rgb, is_grey: NDArray[np.bool_], white: float) -> NDArray[np.bool_]:
    red, green, blue = cv2.split(rgb)
    brightest, darkest = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    is_pure = (brightest >= 250) & (darkest <= 5)
    return (is_grey & (brightest < _SHADOW_SHARE * white)) | is_ink(rgb) | is_pure


def _parts(mask: NDArray[np.bool_]) -> tuple[int, NDArray[np.int32]]:
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    return count, np.asarray(parts, np.int32)


def _blocks(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    below, beside = (-side % _BLOCK for side in image.shape[:2])
    whole = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(whole, None, fx=1 / _BLOCK, fy=1 / _BLOCK, interpolation=cv2.INTER_AREA))


def _pixels(blocks: NDArray[np.bool_], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    return blocks.repeat(_BLOCK, axis=0).repeat(_BLOCK, axis=1)[: shape[0], : shape[1]]


def _grown(mask: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(np.bool_)
