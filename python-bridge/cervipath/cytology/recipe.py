"""How a detector is built and trained. The presets are data, in `models/cytology/`."""

from typing import Literal

from pydantic import Field

from cervipath.networks.recipes import BaseRecipe


class DetectorRecipe(BaseRecipe):
    """What the paper does not state defaults to Ultralytics' own value."""

    presets_folder = "cytology"
    manual = "docs/cytology.md"

    network: str = Field(pattern=r"^(resnet18|slim|yolov8[nsmlx])$")
    imagenet: bool = False
    """Start `resnet18` from the model hub's weights."""
    pixel_size_um: float = Field(ge=0.1, le=4)
    crop_px: int = Field(ge=64, le=2048, multiple_of=32)
    batch_size: int = Field(ge=2)
    epochs: int = Field(ge=1)
    batches_per_epoch: int | None = Field(default=None, ge=1)
    """Without it, an epoch has one crop for each training image."""
    patience: int | None = Field(default=None, ge=1)

    optimiser: Literal["Adam", "AdamW"]
    learning_rate: float = Field(ge=0, le=1)
    """The peak, from which it falls in a straight line to a hundredth."""
    weight_decay: float = Field(default=0.0005, ge=0)
    warm_up_epochs: int = Field(default=3, ge=0)
    class_gain: float = Field(default=0.5, gt=0)
    trainable_share: float = Field(default=1, gt=0, le=1)
    """Of the parameters, counted back from the head."""

    mosaic: bool = False
    zoom: float = Field(default=0.5, ge=0, lt=1)
    hue: float = Field(default=0.015, ge=0, le=0.5)
    saturation: float = Field(default=0.7, ge=0, le=1)
    brightness: float = Field(default=0.4, ge=0, le=1)
    crops_on_cells: float = Field(default=0, ge=0, le=1)
    """The share of crops that are placed over a labelled cell, with rare classes favoured."""
