"""The cells of the tissue map that gave rise to a finding. Its outline may take in glass and stroma too."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from cervipath.domain.assessment import UNREAD, Finding, Grade
from cervipath.domain.region import Region
from cervipath.domain.result import SlideResult
from cervipath.domain.tissue import Tissue

_LEAST_UM2, _LEAST_PART_UM2 = 2000, 200


def finding_cells(result: SlideResult, finding: Finding) -> tuple[Region, NDArray[np.uint8]]:
    """Those of the finding's own grade if there are enough, and otherwise its epithelium."""
    parts = [(each / result.label_size_um).astype(np.int32) for each in finding.outlines_um]
    box = Region(*cv2.boundingRect(np.vstack(parts))).intersection(Region(0, 0, *result.labels.shape[::-1]))
    labels = result.labels[box.slices]
    inside = np.zeros_like(labels)
    for corners in parts if inside.size else ():
        cv2.fillPoly(inside, [corners - np.array(box[:2], np.int32)], (1,))
    own = inside & (labels <= (Tissue.LSIL if finding.grade == Grade.LSIL else Tissue.HSIL).value)
    is_enough = np.count_nonzero(own) * result.label_size_um**2 >= _LEAST_UM2
    return box, own if is_enough else inside & (labels <= Tissue.EXOCERVIX.value)


def teachable_area_um(result: SlideResult, finding: Finding) -> shapely.Geometry | None:
    """What a correction of the finding teaches. Tissue that could not be read teaches nothing."""
    if finding.reason in UNREAD:
        return None
    box, cells = finding_cells(result, finding)
    if not cells.any():
        return None
    return outline_cells(cells, box, result.label_size_um)


def outline_cells(cells: NDArray[np.uint8], box: Region, cell_um: float) -> shapely.Geometry | None:
    """Returns a valid shape round the cells, without specks, or None if there are only specks."""
    contours, family = cv2.findContours(cells, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings: dict[int, list[NDArray]] = {}
    for index, (contour, parent) in enumerate(zip(contours, family[0, :, 3].tolist(), strict=True)):
        least_um2 = _LEAST_PART_UM2 if parent < 0 else cell_um**2
        if cv2.contourArea(contour) * cell_um**2 >= least_um2 and (parent < 0 or parent in rings):
            rings.setdefault(index if parent < 0 else parent, []).append(contour[:, 0])
    # Mended in whole cells: once scaled, rings that touch would cross by a rounding error, and GEOS gives up.
    parts = shapely.MultiPolygon([shapely.Polygon(each[0], each[1:]) for each in rings.values()])
    area = shapely.make_valid(parts, method="structure", keep_collapsed=False).simplify(0.5)
    scaled = shapely.transform(area, lambda xy: (xy + box[:2] + 0.5) * cell_um)
    return None if area.is_empty else scaled if scaled.is_valid else scaled.buffer(0)
