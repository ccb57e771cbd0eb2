"""How a tissue network is trained. The preset is data, in `models/tissue_network/`."""

from pydantic import Field

from cervipath.networks.recipes import BaseRecipe


class NetworkRecipe(BaseRecipe):
    presets_folder = "tissue_network"
    manual = "docs/network.md"

    backbone: str = Field(pattern=r"^mobilenetv2_[\w.]+$")
    """Its name in timm."""
    imagenet: bool = True
    """False starts from random weights, and downloads nothing."""
    margin_px: int = Field(ge=0, le=512, multiple_of=16)
    """The context that is read round each tile."""
    crop_px: int = Field(ge=64, le=256, multiple_of=16)
    steps_per_field: float = Field(gt=0)
    fewest_steps: int = Field(ge=1)
    most_steps: int = Field(ge=1)
    continuing_steps: int = Field(ge=1)
    """For `--start`, and for the patients that were held out."""
    backbone_rate: float = Field(gt=0, le=1)
    decoder_rate: float = Field(gt=0, le=1)
    continuing_rate_share: float = Field(gt=0, le=1)
    weight_decay: float = Field(ge=0)
    held_out_folds: int = Field(ge=2)
    """One patient in this many is held out."""
    most_fields: int = Field(ge=10)
    """Of whole slides, shared among them. Each slide keeps a few, however many there are."""

    def with_steps(self, steps: int, continuing: bool) -> "NetworkRecipe":
        """Of the first stage, with a second in proportion, or of the second alone."""
        second = steps if continuing else max(1, steps * self.continuing_steps // self.most_steps)
        return self.but(fewest_steps=steps, most_steps=steps, continuing_steps=second)
