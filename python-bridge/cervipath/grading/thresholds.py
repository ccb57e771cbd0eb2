"""Every threshold of the geometry. Those on a model's confidence are in its `Calibration`."""

import math
from dataclasses import dataclass

from cervipath.support.errors import CervipathError

LOWER_THIRD = 1 / 3


@dataclass(frozen=True)
class Rule:
    """Lengths are in µm and areas in µm², so that no grade depends on the pixel size."""

    focus_span_um: float = 100
    """How far a focus must run along the epithelium to be measured."""
    narrow_span_um: float = 30
    """A narrower spike of the basal band is not a focus."""
    focus_area_um2: float = 2000
    """Less high-grade tissue than this, where it cannot be measured, is scatter."""
    floating_depth_um: float = 50
    """A focus that does not rise from the lower third must be this deep to be measured."""
    torn_thickness_um: float = 70
    """Thinner high-grade epithelium that reaches the surface may have lost its top."""
    greatest_thickness_um: float = 1000
    """Epithelium that seems thicker is cut tangentially."""
    basal_band_um: float = 25
    """Normal basal cells look high-grade up to here."""
    cuff_um: float = 40
    """The same round a papilla, where the cut is oblique."""
    downgrowth_depth_um: float = 45
    """High-grade tissue further than this from the base needs a surface opposite."""
    patchy_share: float = 0.2
    """The high-grade share of a window one span wide at which scatter becomes patchy change."""
    crowded_share: float = 0.45
    """The high-grade share of a window two spans wide at which cuffs count as having merged."""
    low_grade_share: float = 0.35
    """The low-grade share of a window half a span wide that counts as low-grade change."""
    epithelium_area_um2: float = 5000
    """The least epithelium, low-grade change or endocervix that is reported."""
    speckle_um: float = 15
    """The window of the majority vote that removes stray pixels."""
    rim_um: float = 25
    """A film this thin on a free surface is taken for a fault of the classifier."""
    cover_um: float = 100
    """Other tissue up to this thick may be lying on the surface, not bearing the base."""
    cleft_um: float = 200
    """The widest gap across which stroma still marks the base."""
    papilla_width_um: float = 80
    papilla_area_um2: float = 300
    """A smaller island of stroma is speckle."""
    papilla_spacing_um: float = 65
    """`crowded_papillae_count` islands within this of one of them are inflammation or noise, not papillae."""
    cut_slope: float = 0.4
    """A free edge that climbs from the base more steeply, in µm per µm, is a cut end."""
    underside_cosine: float = 0.85
    """A free edge that runs on from the base this straight is the underside of a flap, not a cut end."""
    facing_cosine: float = 0.5
    """An edge faces the base, or has its back to it, if it is turned at least this squarely."""
    blister_roof_share: float = 0.15
    """An enclosed space is a blister if this much of its wall faces the base."""
    level_cosine: float = 0.5
    """Base and surface count as opposite until their directions agree only this well."""
    gap_share: float = 1 / 3
    """Tissue beyond an edge is unbroken while less than this of it is glass."""
    papilla_edge_share: float = 0.4
    """An edge belongs to a papilla if this much of it meets epithelium again."""
    papilla_core_share: float = 0.25
    """The stroma and blood within a papilla."""
    papilla_cuff_share: float = 0.25
    """The high-grade cells round a small papilla."""
    false_base_um: float = 150
    """A shorter stretch of base that has its back to the rest is a fleck on the surface."""
    crowded_papillae_count: int = 3
    merged_cuffs_um: float = 160
    """The least span of cuffs that have merged."""
    merged_cuffs_height: float = 4 / 9
    """They must fill the epithelium above this."""
    gland_fill_share: float = 0.75
    """The high-grade share of a downgrowth that makes it an involved gland."""
    sound_share: float = 0.5
    """A focus with less of its area measurable is reported by what prevents that."""
    filled_share: float = 0.5
    """A nest with more high-grade tissue than this has no normal basal band."""
    scatter_room_share: float = 0.5
    """Scatter is judged against at least this much of its window."""
    piece_share: float = 0.25
    """The tissue in a speckle window that holds a piece together."""
    shortest_sheet_um: float = 400
    """A sheet with a shorter outline is not measured unless it holds high-grade tissue."""
    straight_focus_um: float = 300
    """A shorter focus is measured straight across, and a longer one along the surface."""
    unread_gap_um: float = 150
    """Patches of unread tissue this close are one."""
    unread_area_um2: float = 10_000
    """Less unread tissue than this cannot hide a focus."""
    unread_slide_share: float = 0.5
    """Unless this much of the slide's tissue is unread."""
    deep_stroma_um: float = 300
    """Tissue this far from any epithelium and any glass is deep stroma."""
    deep_unread_area_um2: float = 250_000
    """The least unread tissue that counts there."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            limit = math.inf if name.endswith(("_um", "_um2", "_count")) else 1
            if not isinstance(value, int | float) or not 0 < value < limit:
                wanted = "a number between 0 and 1" if limit == 1 else "a positive number"
                raise CervipathError(f"The rule's {name} is {value!r}. Give {wanted}.")


DEFAULT_RULE = Rule()
