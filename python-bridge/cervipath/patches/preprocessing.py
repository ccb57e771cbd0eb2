"""The one path from a slide's pixels to the network's input, for training and for serving."""

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from cervipath.patches.stain import Stains, normalise
from cervipath.slides.pixel_size import LARGEST_UM, SMALLEST_UM
from cervipath.slides.slide import Rgb

SMALLEST_PATCH_PX, LARGEST_PATCH_PX = 32, 1024


class Preprocessing(BaseModel):
    """It travels with the model. The scaling to ImageNet's means and deviations is part of the network."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    pixel_size_um: float = Field(ge=SMALLEST_UM, le=LARGEST_UM)
    patch_px: int = Field(ge=SMALLEST_PATCH_PX, le=LARGEST_PATCH_PX)
    input_px: int = Field(ge=SMALLEST_PATCH_PX, le=LARGEST_PATCH_PX)
    stain_target: Stains | None

    def prepare(self, patch: Rgb, stains: Stains | None) -> Rgb:
        """The whole patch is resized: a centre crop would leave a quarter of the tissue unseen."""
        small = resized(patch, self.input_px)
        return normalise(small, stains, self.stain_target) if self.stain_target else small


def resized(rgb: Rgb, side: int) -> Rgb:
    method = cv2.INTER_AREA if max(rgb.shape) > 1.5 * side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, (side, side), interpolation=method), np.uint8)
