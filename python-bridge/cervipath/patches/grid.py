"""A slide cut into squares of one size, with the tissue that each holds."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from cervipath.domain.region import Region
from cervipath.patches.stain import Stains, estimate_stains
from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, TissueMask, find_tissue
from cervipath.support.errors import CervipathError
from cervipath.support.threads import map_in_threads

_PATCHES_FOR_STAINS = 24


class Tile(NamedTuple):
    region: Region
    """In the grid's pixels. At the slide's right and bottom edges it is cut short."""
    tissue: float
    """The share of a whole patch."""


class Grid:
    def __init__(self, slide: Slide, pixel_size_um: float, patch_px: int) -> None:
        # Interpolating blurs, so a stored level of nearly the right size is read as it is.
        stored = (slide.pixel_size_um * level.downsample for level in slide.levels)
        self.pixel_size_um = next((um for um in stored if abs(um / pixel_size_um - 1) < 0.02), pixel_size_um)
        self.slide, self.patch_px, self.extent = slide, patch_px, slide.extent(self.pixel_size_um)

    @cached_property
    def mask(self) -> TissueMask:
        return find_tissue(self.slide)

    @cached_property
    def tiles(self) -> list[Tile]:
        """Those with any tissue, row by row."""
        tiles = (Tile(each, self.share(self.mask, each)) for each in self.extent.tiles(self.patch_px))
        return [tile for tile in tiles if tile.tissue]

    def share(self, mask: TissueMask, region: Region) -> float:
        scale = self.pixel_size_um / OVERVIEW_UM
        left, top, right, bottom = (
            round(scale * side) for side in (*region[:2], region.right, region.bottom)
        )
        # A sliver at the slide's edge may be thinner than the mask's last cell.
        top, left = min(top, mask.tissue.shape[0] - 1), min(left, mask.tissue.shape[1] - 1)
        cells = mask.tissue[top : max(bottom, top + 1), left : max(right, left + 1)]
        return int(np.count_nonzero(cells)) / cells.size * region.width * region.height / self.patch_px**2

    def tile_at(self, x: float, y: float) -> Region:
        """The tile that holds a point in full-resolution pixels."""
        slide, side_um = self.slide, self.patch_px * self.pixel_size_um
        if not (0 <= x < slide.width and 0 <= y < slide.height):
            raise CervipathError(f"The point {x:g}, {y:g} is outside {slide.name}. Choose one on the slide.")
        column, row = int(x * slide.pixel_width_um / side_um), int(y * slide.pixel_height_um / side_um)
        return Region(column, row, 1, 1).scaled(self.patch_px)

    def window(self, region: Region) -> Region:
        """The whole patch that holds a tile, moved inward where the slide's edge cuts the tile."""
        x = max(0, min(region.x, self.extent.width - self.patch_px))
        y = max(0, min(region.y, self.extent.height - self.patch_px))
        return Region(x, y, self.patch_px, self.patch_px)

    def read(self, region: Region) -> Rgb:
        """A tile's window. An image smaller than a patch is mirrored, which keeps its texture."""
        rgb = self.slide.read(self.window(region).intersection(self.extent), self.pixel_size_um)
        missing = [(0, self.patch_px - side) for side in rgb.shape[:2]]
        return np.pad(rgb, [*missing, (0, 0)], "symmetric") if np.any(missing) else rgb

    @cached_property
    def stains(self) -> Stains | None:
        """One estimate for the slide, from patches spread evenly through its tissue."""
        solid = [tile.region for tile in self.tiles if tile.tissue >= 0.5] or [t.region for t in self.tiles]
        chosen = solid[:: 1 + len(solid) // _PATCHES_FOR_STAINS]
        return estimate_stains(np.stack(list(map_in_threads(self.read, chosen)))) if chosen else None

    def on_slide(self, region: Region) -> Region:
        """In QuPath's full-resolution pixels."""
        across = self.pixel_size_um / self.slide.pixel_width_um
        down = self.pixel_size_um / self.slide.pixel_height_um
        x, y = round(region.x * across), round(region.y * down)
        return Region(x, y, round(region.right * across) - x, round(region.bottom * down) - y)

    def outline(self, region: Region) -> shapely.Polygon:
        box = self.on_slide(region)
        return shapely.box(box.x, box.y, box.right, box.bottom)
