"""The Patoloji Atlası slides, read from git clones of their Deep Zoom pyramids."""

import csv
import math
import subprocess
import threading
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np

from cervipath.domain.region import Region
from cervipath.slides.slide import Level, Rgb, Slide

_GLASS = 242
_LEVELS = 8


class Listed(NamedTuple):
    """A row of `slides.csv`."""

    name: str
    repository: str
    stem: str
    pixel_size_um: float


def listed_slides(table: Path) -> dict[str, Listed]:
    """Returns the slides that may be used, by name."""
    rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
    return {
        row["slide"]: Listed(row["slide"], row["repository"], row["stem"], float(row["pixel_size_um"]))
        for row in rows
    }


class AtlasSlide(Slide):
    """One slide. `clones` holds a git directory at OWNER+NAME/repo."""

    def __init__(self, listed: Listed, clones: Path) -> None:
        clone = clones / listed.repository.replace("/", "+") / "repo"
        if not clone.is_dir():
            raise SystemExit(f"There is no clone at {clone}. Clone {listed.repository} from GitHub there.")
        self._git = subprocess.Popen(
            ["git", "-C", clone, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._prefix, self._lock = f"HEAD:{listed.stem}", threading.Lock()
        if not (description := self._stored(".dzi")):
            raise SystemExit(f"{clone} holds no {listed.stem}.dzi. Clone {listed.repository} again.")
        header = ElementTree.fromstring(description)
        self._side, self._overlap = int(header.attrib["TileSize"]), int(header.attrib["Overlap"])
        width, height = int(header[0].attrib["Width"]), int(header[0].attrib["Height"])
        self._suffix, self._finest = header.attrib["Format"], math.ceil(math.log2(max(width, height)))
        levels = [Level(width >> level, height >> level, 2**level) for level in range(_LEVELS)]
        super().__init__(listed.name, levels, listed.pixel_size_um, listed.pixel_size_um)

    def read_level(self, level: int, region: Region) -> Rgb:
        rgb = np.full((region.height, region.width, 3), _GLASS, np.uint8)
        for tile in region.grid_tiles(self._side, self._side):
            name = f"{tile.x // self._side}_{tile.y // self._side}.{self._suffix}"
            if content := self._stored(f"_files/{self._finest - level}/{name}"):
                pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
                held = Region(*(max(0, at - self._overlap) for at in tile[:2]), *pixels.shape[1::-1])
                part = tile.intersection(held).intersection(region)
                rgb[part.relative_to(region).slices] = pixels[part.relative_to(held).slices]
        return rgb

    def close(self) -> None:
        self._git.communicate()
        super().close()

    def _stored(self, ending: str) -> bytes:
        """Returns a file's content, or nothing for a tile that was left out as blank."""
        with self._lock:
            self._git.stdin.write(f"{self._prefix}{ending}\n".encode())
            self._git.stdin.flush()
            size = self._git.stdout.readline().split()[-1]
            return self._git.stdout.read(int(size) + 1)[:-1] if size.isdigit() else b""
