"""The inputs that are timed, each as files and as a QuPath project."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cervipath import open_slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, find_tissue
from qupath_support import QuPath

TILE_UM, PAP_UM = 1.172, 0.245
_SCREEN = (1920, 1080)


@dataclass(frozen=True)
class Sample:
    title: str
    folder: Path
    images: list[Path]
    pixel_size_um: float | None
    project: Path

    @property
    def arguments(self) -> list[object]:
        return [self.folder, *(["--pixel-size", self.pixel_size_um] if self.pixel_size_um else [])]

    def tissue_tiles(self) -> Path:
        """A list of the 512 px tiles that hold tissue, so that QuPath too can skip glass."""
        with open_slide(self.images[0]) as slide:
            mask, tiles = find_tissue(slide), slide.extent(TILE_UM).tiles(512)
            lines = [f"{t.x // 512},{t.y // 512}\n" for t in tiles if mask.sample(t, TILE_UM).any()]
        (file := self.folder.with_name("tiles.txt")).write_text("".join(lines))
        return file

    def fullest_screen(self) -> list[int]:
        """The view with the most tissue, at one screen pixel for each of the classifier's."""
        with open_slide(self.images[0]) as slide:
            tissue = find_tissue(slide).tissue.astype(np.float32)
            size = np.minimum(np.rint(np.array(_SCREEN) * TILE_UM / OVERVIEW_UM), tissue.shape[::-1])
            share = cv2.blur(tissue, size.astype(int).tolist(), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
            corner = cv2.minMaxLoc(share)[3]
            return [round(value * OVERVIEW_UM / slide.pixel_size_um) for value in (*corner, *size)]


def make_samples(data: Path, scratch: Path, qupath: QuPath) -> dict[str, list[Sample]]:
    """A small and a large sample of each kind."""
    tiles = sorted((data / "cervix-tiles/images").glob("*.jpeg"))
    painted = [tile for tile in tiles if tile.with_suffix(".geojson").exists()]
    smears = sorted((data / "cytology/cric").glob("*.jpg"))
    slides = data / "slides"
    plans = {
        "slides": (
            None,
            {
                "small slide": [slides / "skin.svs"],
                "large slide": [slides / "oesophagus-reactive.tif"],
                "dense slide": [slides / "oesophagus-papillae.tif"],
            },
        ),
        "painted": (TILE_UM, {f"{len(each)} regions": each for each in (painted[::12], painted)}),
        "cohorts": (TILE_UM, {f"{len(each)} regions": each for each in (tiles[::10], tiles)}),
        "smears": (PAP_UM, {"1 image": smears[:1], f"{len(smears)} images": smears}),
    }
    samples: dict[str, list[Sample]] = {kind: [] for kind in plans}
    for kind, (pixel_size_um, sets) in plans.items():
        for title, files in sets.items():
            (folder := scratch / kind / title / "images").mkdir(parents=True)
            for file in (*files, *filter(Path.exists, (each.with_suffix(".geojson") for each in files))):
                shutil.copyfile(file, folder / file.name)
            images, project = [folder / file.name for file in files], folder.with_name("project")
            samples[kind].append(Sample(title, folder, images, pixel_size_um, project))
    qupath.make_projects(
        {
            each.project: [{"path": path, "pixel_size_um": each.pixel_size_um} for path in each.images]
            for pair in samples.values()
            for each in pair
        }
    )
    return samples
