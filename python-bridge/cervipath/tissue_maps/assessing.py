"""From a slide and a tissue model to a label map and its grade."""

from typing import NamedTuple

from cervipath.domain.assessment import UNREAD, Assessment
from cervipath.domain.region import Region
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading.calibration import Calibration
from cervipath.grading.deciding import grade_model_map
from cervipath.grading.evidence import Evidence
from cervipath.grading.probabilities import decide_labels
from cervipath.slides.restored import restored
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.familiarity import slide_unfamiliarity
from cervipath.tissue_maps.model import Labels, Shares, TissueModel, tissue_table
from cervipath.tissue_maps.readability import find_unread
from cervipath.tissue_maps.tiling import map_probabilities


class TissueMap(NamedTuple):
    """A model's reading of a slide, before any grade."""

    labels: Labels
    shares: Shares
    evidence: Evidence | None
    unread: Labels | None
    """The reasons in `UNREAD`, numbered from 1."""


def map_tissue(
    slide: Slide,
    model: TissueModel,
    progress: Progress = no_progress,
    *,
    calibration: Calibration | None = None,
    check_quality: bool = True,
) -> TissueMap:
    """Returns each cell's label and probabilities, and what could not be read."""
    mask, cell_um = find_tissue(slide), model.cell_size_um
    seen = restored(slide, mask)
    shares, evidence, detail = map_probabilities(seen, model, mask, progress)
    labels = decide_labels(shares, calibration or model.calibration)
    stained = mask.sample(Region(0, 0, *labels.shape[::-1]), cell_um) > 0
    if Tissue.STROMA not in tissue_table(model):
        # One ignored class stands for glass and stroma alike, so stain has to tell them apart.
        labels[stained & (labels == Tissue.GLASS)] = Tissue.STROMA
    labels[~stained & (labels != SKIPPED)] = Tissue.GLASS
    unread = None
    if check_quality:
        trained = model.notes.get("appearance", {})
        unread = find_unread(slide, mask, detail, labels, cell_um, trained)
        if reason := slide_unfamiliarity(seen, mask, trained):
            unread[stained & (unread == 0)] = UNREAD.index(reason) + 1
    return TissueMap(labels, shares, evidence, unread)


def assess(
    slide: Slide,
    model: TissueModel,
    progress: Progress = no_progress,
    *,
    calibration: Calibration | None = None,
    check_quality: bool = True,
) -> tuple[Labels, Assessment]:
    """Returns a slide's label map and its grade."""
    calibration = calibration or model.calibration
    found = map_tissue(slide, model, progress, calibration=calibration, check_quality=check_quality)
    return grade_model_map(
        found.labels,
        found.shares,
        model.cell_size_um,
        calibration,
        evidence=found.evidence,
        unread=found.unread,
    )
