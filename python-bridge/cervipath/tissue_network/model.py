"""A trained tissue network: one ONNX file that holds its notes and its trainable weights."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from cervipath.domain.region import Region
from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.grading.calibration import Calibration
from cervipath.networks.notes import read_notes, with_notes
from cervipath.networks.runtime import Network
from cervipath.slides.slide import Rgb, Slide
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.model import Labels, Shares, TissueModel, View
from cervipath.tissue_maps.notes import Notes, check_notes

OUTPUT = "probabilities"
PIXEL_SIZE_UM = 1.172
STEP, STRIDE = 4, 16
"""The pixels to a cell of the output, and to one of the coarsest layer."""


class Header(BaseModel):
    """The notes that only a network has."""

    model_config = ConfigDict(extra="ignore")

    kind: Literal["tissue network"] = "tissue network"
    backbone: str = Field(pattern=r"^mobilenetv2_[\w.]+$")
    tissues: tuple[Tissue, ...] = Field(min_length=2)
    """Those that it has learnt. Its output has a plane for each."""
    margin_px: int = Field(ge=0, le=512, multiple_of=STRIDE)
    high_grade_images: int


class TissueNetwork(TissueModel):
    suffix, pixel_size_um, grading_step, finest_step = ".onnx", PIXEL_SIZE_UM, STEP, STEP
    default_calibration = Calibration(
        operating_point=0.03, firm_point=0.7, low_grade_point=0.5, least_high_grade=0.55, least_endocervix=0
    )

    def __init__(self, network: Network) -> None:
        self.header = read_notes(network, Header, [OUTPUT], "train --out FILE.onnx")
        try:
            check_notes(network.notes, network.name)
        except (ValueError, TypeError) as error:
            raise CervipathError(
                f"The notes of {network.name} are damaged ({error}). Train it again."
            ) from error
        self.network, self.name, self.notes, self._sha256 = (
            network,
            network.name,
            network.notes,
            network.sha256,
        )
        self.on_gpu, self.context_cells = network.on_gpu, self.header.margin_px // STEP
        self.class_names = tuple(tissue.label for tissue in self.header.tissues)
        self.class_colors = [tissue.color for tissue in self.header.tissues]

    def read(self, slide: Slide, cells: Region, step: int) -> View:
        """On the grid of its coarsest layer: on any other it would give other values, and so seams."""
        pixels, extent = cells.scaled(STEP), slide.extent(PIXEL_SIZE_UM)
        # Context that is made up, by mirroring say, doubles the false findings at an image's edge.
        image = Region(0, 0, max(extent.right, pixels.right), max(extent.bottom, pixels.bottom))
        wanted = pixels.padded(self.header.margin_px).intersection(image)
        x, y = wanted.x - wanted.x % STRIDE, wanted.y - wanted.y % STRIDE
        region = Region(
            x, y, -((x - wanted.right) // STRIDE) * STRIDE, -((y - wanted.bottom) // STRIDE) * STRIDE
        )
        return View(mirrored_read(slide, region), region, cells, STEP)

    def probabilities(self, view: View, wanted: NDArray[np.bool_]) -> Shares:
        planes = self.network(view.rgb[None])[0][0]
        first = Region(view.region.x // STEP, view.region.y // STEP, 0, 0)
        return planes[:, *view.cells.relative_to(first).slices][:, wanted]

    def classes(self, view: View, wanted: NDArray[np.bool_]) -> Labels:
        """Squamous epithelium competes as a whole, and then takes its likeliest grade."""
        shares = self.probabilities(view, wanted)
        grades = sum(tissue in SQUAMOUS for tissue in self.header.tissues)
        is_squamous = shares[:grades].sum(axis=0) >= shares[grades:].max(axis=0)
        return np.where(
            is_squamous, shares[:grades].argmax(axis=0), grades + shares[grades:].argmax(axis=0)
        ).astype(np.uint8)

    def to_bytes(self) -> bytes:
        return self.network.content

    def _copy(self, notes: Notes) -> "TissueNetwork":
        return TissueNetwork(Network(with_notes(self.network.content, notes), self.name))


def mirrored_read(slide: Slide, region: Region) -> Rgb:
    """Beyond the image, a repeated edge would make streaks that no tissue has."""
    there = region.intersection(slide.extent(PIXEL_SIZE_UM))
    if not (there.width and there.height):
        return slide.read(region, PIXEL_SIZE_UM)
    margins = there.y - region.y, region.bottom - there.bottom, there.x - region.x, region.right - there.right
    rgb = slide.read(there, PIXEL_SIZE_UM)
    return np.asarray(cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_REFLECT)) if any(margins) else rgb
