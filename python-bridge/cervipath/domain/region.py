from collections.abc import Iterator
from typing import NamedTuple


class Region(NamedTuple):
    """A rectangle of whole pixels. Position and size are in one frame, which its user names."""

    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def padded(self, margin: int) -> "Region":
        return Region(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: int) -> "Region":
        return Region(self.x * factor, self.y * factor, self.width * factor, self.height * factor)

    def covering(self, factor: int) -> "Region":
        """Returns the least region of a grid so many times coarser that holds this one."""
        x, y = self.x // factor, self.y // factor
        return Region(x, y, -(-self.right // factor) - x, -(-self.bottom // factor) - y)

    def relative_to(self, other: "Region") -> "Region":
        return Region(self.x - other.x, self.y - other.y, self.width, self.height)

    def intersection(self, other: "Region") -> "Region":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Region(x, y, max(0, right - x), max(0, bottom - y))

    def square_near(self, x: float, y: float, side: int) -> "Region":
        """Centred on the point as nearly as fits within this region, and cut to it if it is larger."""
        left = max(self.x, min(round(x - side / 2), self.right - side))
        top = max(self.y, min(round(y - side / 2), self.bottom - side))
        return Region(left, top, side, side).intersection(self)

    def grid_tiles(self, width: int, height: int) -> Iterator["Region"]:
        """The whole tiles that it touches, of a grid that starts at the origin."""
        for y in range(self.y - self.y % height, self.bottom, height):
            for x in range(self.x - self.x % width, self.right, width):
                yield Region(x, y, width, height)

    def tiles(self, size: int) -> Iterator["Region"]:
        for y in range(self.y, self.bottom, size):
            for x in range(self.x, self.right, size):
                yield Region(x, y, size, size).intersection(self)
