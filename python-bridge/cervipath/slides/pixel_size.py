"""Which pixel size to believe."""

from cervipath.support.errors import CervipathError

# Wider than any microscope used for histology, and far below the 353 µm of a 72 dpi tag.
SMALLEST_UM = 0.05
LARGEST_UM = 8.0

PixelSize = tuple[float, float]
"""Width and height in micrometres."""


def _is_plausible(size_um: float) -> bool:
    return SMALLEST_UM <= size_um <= LARGEST_UM


def choose_pixel_size(name: str, stated: PixelSize | None, supplied_um: float | None) -> PixelSize:
    """The file's own size if it is plausible, and otherwise the one that the user supplied."""
    if supplied_um is not None and not _is_plausible(supplied_um):
        raise CervipathError(
            f"A pixel size of {supplied_um:g} µm is implausible. Give micrometres per pixel, from "
            f"{SMALLEST_UM:g} to {LARGEST_UM:g}: about 0.25 for a 40x scan and 0.5 for 20x."
        )
    if stated and all(map(_is_plausible, stated)):
        return stated
    if supplied_um is not None:
        return supplied_um, supplied_um
    problem = "states no pixel size"
    if stated:
        problem = f"states an implausible pixel size of {stated[0]:.4g} by {stated[1]:.4g} µm"
    raise CervipathError(
        f"{name} {problem}. Give its micrometres per pixel with --pixel-size (pixel_size_um in Python): "
        "about 0.25 for a 40x scan and 0.5 for 20x."
    )
