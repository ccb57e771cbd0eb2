"""Which pixel size to believe."""

import math

from cervipath.support.errors import CervipathError
from cervipath.support.resources import read_model_data

# Wider than any microscope used for histology, and far below the 353 µm of a 72 dpi tag.
SMALLEST_UM: float = read_model_data("sampling.json")["smallest_pixel_um"]
LARGEST_UM: float = read_model_data("sampling.json")["largest_pixel_um"]
# A coarser size is too coarse to grade, and most likely a tag for printing, such as 4,800 dpi.
_COARSEST_SCAN_UM = 2.2
_SAME_WITHIN = 0.05

PixelSize = tuple[float, float]
"""Width and height in micrometres."""


class ForcedPixelSize(float):
    """In micrometres. Unlike a plain number, it overrules the size that a file or a project states."""


class AssumedPixelSize(float):
    """Cervipath's own stand-in for a missing size, which no user need hear of."""


def _is_plausible(size_um: float) -> bool:
    return SMALLEST_UM <= size_um <= LARGEST_UM


def disagreement(name: str, stated: PixelSize | None, supplied_um: float | None) -> list[str]:
    """A warning, if the file and the user differ."""
    if not (stated and supplied_um and all(map(_is_plausible, stated))) or isinstance(
        supplied_um, AssumedPixelSize
    ):
        return []
    if all(math.isclose(side, supplied_um, rel_tol=_SAME_WITHIN) for side in stated):
        return []
    if choose_pixel_size(name, stated, supplied_um) != stated:
        return [
            f"{name} states a pixel size of {stated[0]:.4g} µm, but the {supplied_um:g} µm given was used."
        ]
    return [
        f"{name} states a pixel size of {stated[0]:.4g} µm, which was used, and not the {supplied_um:g} µm "
        f"given. If the file is wrong, overrule it with --pixel-size force:{supplied_um:g}."
    ]


def choose_pixel_size(name: str, stated: PixelSize | None, supplied_um: float | None) -> PixelSize:
    """The file's own size if it is plausible, so that slides and camera images can share one command."""
    if supplied_um is not None and not _is_plausible(supplied_um):
        raise CervipathError(
            f"A pixel size of {supplied_um:g} µm is implausible. Give micrometres per pixel, from "
            f"{SMALLEST_UM:g} to {LARGEST_UM:g}: about 0.25 for a 40x scan and 0.5 for 20x."
        )
    if stated and all(map(_is_plausible, stated)):
        is_overruled = type(supplied_um) is not AssumedPixelSize and max(stated) > _COARSEST_SCAN_UM
        if supplied_um is None or not (is_overruled or isinstance(supplied_um, ForcedPixelSize)):
            return stated
    if supplied_um is not None:
        return float(supplied_um), float(supplied_um)
    problem = "states no pixel size"
    if stated:
        problem = f"states an implausible pixel size of {stated[0]:.4g} by {stated[1]:.4g} µm"
    raise CervipathError(
        f"{name} {problem}. Give its micrometres per pixel with --pixel-size (pixel_size_um in Python): "
        "about 0.25 for a 40x scan and 0.5 for 20x."
    )
