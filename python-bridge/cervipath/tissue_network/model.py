"""A tissue network: one ONNX file that holds its notes, and what it remembers of its training."""

import os
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from cervipath.domain.region import Region
from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.grading.calibration import Calibration
from cervipath.grading.evidence import Detector, Evidence, in_blocks
from cervipath.networks.notes import read_notes, with_notes
from cervipath.networks.runtime import Network, read_network
from cervipath.slides.slide import Rgb, Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.resources import MODELS
from cervipath.tissue_maps.model import Labels, Shares, TissueModel, View
from cervipath.tissue_maps.notes import Notes, check_notes
from cervipath.tissue_network.layout import (
    EVIDENCE,
    OUTPUTS,
    PIXEL_SIZE_UM,
    POOLING,
    PROBABILITIES,
    STEP,
    STRIDE,
    Head,
)

_ONE_OUTPUT_CALIBRATION = Calibration(
    operating_point=0.03, firm_point=0.7, low_grade_point=0.5, least_high_grade=0.55, least_endocervix=0
)


class Header(BaseModel):
    """The notes that only a network has."""

    model_config = ConfigDict(extra="ignore")

    kind: Literal["tissue network"] = "tissue network"
    backbone: str = Field(pattern=r"^mobilenetv2_[\w.]+$")
    tissues: tuple[Tissue, ...] = Field(min_length=2)
    """Its probabilities have a plane for each."""
    margin_px: int = Field(ge=0, le=512, multiple_of=STRIDE)
    knows_grade: bool = True


class TissueNetwork(TissueModel):
    """Those of format 2 give probabilities alone, and have no layer that can be taught."""

    suffix, pixel_size_um, grading_step, finest_step = ".onnx", PIXEL_SIZE_UM, STEP, STEP
    block_cells = STRIDE // STEP
    default_calibration = Calibration(
        operating_point=0.1,
        firm_probability=0.8,
        firm_point=0.6,
        low_grade_point=0.6,
        least_high_grade=0.5,
        least_endocervix=0,
    )

    def __init__(self, network: Network) -> None:
        self.has_heads = network.outputs != [PROBABILITIES]
        outputs = OUTPUTS if self.has_heads else [PROBABILITIES]
        self.header = read_notes(network, Header, outputs, "train --out FILE.onnx")
        try:
            check_notes(network.notes, network.name)
        except (ValueError, TypeError) as error:
            raise CervipathError(
                f"The notes of {network.name} are damaged ({error}). Train it again."
            ) from error
        self.network, self.name, self.notes = network, network.name, network.notes
        self._sha256, self.knows_grade = network.sha256, self.header.knows_grade
        self.on_gpu, self.context_cells = network.on_gpu, self.header.margin_px // STEP
        self.class_names = tuple(tissue.label for tissue in self.header.tissues)
        self.class_colors = [tissue.color for tissue in self.header.tissues]
        if not self.has_heads:
            self.default_calibration = _ONE_OUTPUT_CALIBRATION
        elif self.knows_grade:
            self.evidence_planes = len(POOLING)

    def read(self, slide: Slide, cells: Region, step: int) -> View:
        """On the grid of its coarsest layer: on any other it would give other values, and so seams."""
        pixels, extent = cells.scaled(STEP), slide.extent(PIXEL_SIZE_UM)
        # Context that is made up, by mirroring say, doubles the false findings at an image's edge.
        image = Region(0, 0, max(extent.right, pixels.right), max(extent.bottom, pixels.bottom))
        region = pixels.padded(self.header.margin_px).intersection(image).covering(STRIDE).scaled(STRIDE)
        return View(mirrored_read(slide, region), region, cells, STEP)

    def probabilities(self, view: View, wanted: NDArray[np.bool_]) -> Shares:
        return self.mapped(view, wanted)[0]

    def mapped(self, view: View, wanted: NDArray[np.bool_]) -> tuple[Shares, NDArray | None]:
        names = [PROBABILITIES, EVIDENCE] if self.evidence_planes else [PROBABILITIES]
        planes, *evidence = (each[0] for each in self.network(view.rgb[None], names))
        cells = view.cells.relative_to(view.region.covering(STEP))
        blocks = cells.covering(self.block_cells)
        return planes[:, *cells.slices][:, wanted], evidence[0][:, *blocks.slices] if evidence else None

    def evidence(self, shares: Shares, planes: NDArray) -> Evidence | None:
        if not self.evidence_planes:
            return None
        weights = pooling_weights(shares)
        found = {
            head: Detector(planes[head], weights[head], weights[centred_on(head)], each.window)
            for head, each in POOLING.items()
        }
        low_grade = found.pop(Head.LOW_GRADE)
        return Evidence(tuple(found.values()), low_grade, self.block_cells)

    def classes(self, view: View, wanted: NDArray[np.bool_]) -> Labels:
        """Squamous epithelium competes as a whole, and then takes its likeliest grade."""
        shares = self.probabilities(view, wanted)
        grades = sum(tissue in SQUAMOUS for tissue in self.header.tissues)
        is_squamous = shares[:grades].sum(axis=0) >= shares[grades:].max(axis=0)
        return np.where(
            is_squamous, shares[:grades].argmax(axis=0), grades + shares[grades:].argmax(axis=0)
        ).astype(np.uint8)

    def remembered_scores(self, serious: bool) -> NDArray[np.float32]:
        from cervipath.tissue_network.checking import case_scores
        from cervipath.tissue_network.stored import heads_of, memory_of

        return case_scores(memory_of(self), heads_of(self), serious) if self.has_heads else np.empty(0, "f4")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file. One that it replaces is kept as `.previous`, for the sake of its lessons."""
        if (file := Path(path)).is_file() and (earlier := file.read_bytes()) != self.to_bytes():
            write_atomically(file.with_name(f"{file.name}.previous"), earlier)
        super().save(path)

    def to_bytes(self) -> bytes:
        return self.network.content

    def _copy(self, notes: Notes) -> "TissueNetwork":
        return TissueNetwork(Network(with_notes(self.network.content, notes), self.name))


@cache
def anatomy_model() -> TissueNetwork:
    """Returns the built-in network, which maps the tissue and knows no grade."""
    return TissueNetwork(read_network(MODELS / "anatomy/anatomy.onnx", "Install Cervipath again."))


def pooling_weights(shares: Shares) -> dict[Head, NDArray[np.float32]]:
    """Returns, for each head, how much of each block is the tissue that it judges."""
    squamous, tissue = (
        in_blocks(shares[:end].sum(axis=0, dtype=np.uint8), STRIDE // STEP)
        for end in (Tissue.ENDOCERVIX, Tissue.GLASS)
    )
    return {head: squamous + each.other_tissue * (tissue - squamous) for head, each in POOLING.items()}


def centred_on(head: Head) -> Head:
    """Returns the head whose weights say where this one's windows may lie."""
    return Head.ANY_TISSUE if POOLING[head].other_tissue else head


def mirrored_read(slide: Slide, region: Region) -> Rgb:
    """Beyond the image, a repeated edge would make streaks that no tissue has."""
    there = region.intersection(slide.extent(PIXEL_SIZE_UM))
    if not (there.width and there.height):
        return slide.read(region, PIXEL_SIZE_UM)
    margins = there.y - region.y, region.bottom - there.bottom, there.x - region.x, region.right - there.right
    rgb = slide.read(there, PIXEL_SIZE_UM)
    return np.asarray(cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_REFLECT)) if any(margins) else rgb
