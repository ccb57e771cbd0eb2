"""How a patch model is built and trained. The presets are data, in `models/patches/`."""

from typing import Any, Literal

from pydantic import Field, model_validator

from cervipath.networks.recipes import BaseRecipe
from cervipath.patches.preprocessing import LARGEST_PATCH_PX, SMALLEST_PATCH_PX

_RETIRED = ("probe", "stain_jitter", "balance_patients", "frozen_statistics", "average_weights")


class PatchRecipe(BaseRecipe):
    presets_folder = "patches"
    manual = "docs/patch-model.md"

    backbone: str = Field(pattern=r"^[\w.]+$")
    """A convolutional network's name in timm."""
    layers: tuple[str, ...] = Field(min_length=1)
    """The modules whose mean activations feed the head."""
    head: Literal["paper", "linear"]
    imagenet: bool = True
    """False starts from random weights, and downloads nothing."""
    input_px: int = Field(ge=SMALLEST_PATCH_PX, le=LARGEST_PATCH_PX)
    macenko: bool
    fine_tuning: bool = False
    """Train as the tissue network is trained, and not as the paper's model is."""

    epochs: int = Field(ge=0)
    patches_per_epoch: int | None = Field(default=None, ge=2)
    batch_size: int = Field(default=32, ge=2)
    learning_rate: float = Field(default=1e-4, ge=0)
    weight_decay: float = Field(default=0.01, ge=0)
    focal_alpha: float = Field(default=0.75, gt=0, lt=1)
    focal_gamma: float = Field(default=2, ge=0)
    trainable_share: float = Field(default=1, gt=0, le=1)
    """Of the parameters, counted back from the head."""

    pretraining: dict[str, Any] = Field(default_factory=dict)
    """What differs when the backbone is pretrained on cytology."""

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, settings: Any) -> Any:
        """A stored run's network must still be built and exported."""
        if not isinstance(settings, dict):
            return settings
        return {name: value for name, value in settings.items() if not name.startswith(_RETIRED)}


load_recipe = PatchRecipe.load
