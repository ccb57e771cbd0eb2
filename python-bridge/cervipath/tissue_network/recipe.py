"""How a tissue network is trained. The preset is data, in `models/tissue_network/`."""

from pydantic import Field

from cervipath.networks.recipes import BaseRecipe


class NetworkRecipe(BaseRecipe):
    presets_folder = "tissue_network"
    manual = "docs/network.md"

    views: int = Field(ge=1, le=50)
    """Of each place: as it is, and then as other labs might show it."""
    rounds: int = Field(ge=1)
    """Of choosing the most suspect windows and fitting to them."""
    penalty: float = Field(gt=0)
    """On the squares of a head's weights, in images' worth of error."""
    anatomy_penalty: float = Field(gt=0)
    lesional_places: int = Field(ge=1, le=50)
    benign_places: int = Field(ge=1)
    """Shared among the benign whole slides. Each keeps a few, however many there are."""
    most_windows: int = Field(ge=1000)
    """Likewise, of those that are searched."""
    held_out_folds: int = Field(ge=2, le=20)
    most_held_out_slides: int = Field(ge=10)
    """Whole ones, which are graded a second time to set the calibration."""
    remembered: int = Field(ge=100, le=20_000)
    """The examples that the file keeps for each head."""
