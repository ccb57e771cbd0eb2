"""Tissue that could not be read forbids a low grade, unless it is too little to hide a lesion."""

import numpy as np

from cervipath.domain.assessment import UNREAD, Reason
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.foci import Focus, unmeasured
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import Rule

_OUT_OF_FOCUS = UNREAD.index(Reason.OUT_OF_FOCUS) + 1


def unread_foci(
    unread: Image, tissues: Image, inside: Mask, is_mostly_unread: bool, frame: Frame, rule: Rule
) -> list[Focus]:
    """`unread` is 0 outside the piece. Each focus has the commonest reason within it."""
    lost = unread > 0
    if not lost.any():
        return []
    least_um2 = 0 if is_mostly_unread else rule.unread_area_um2
    # Its own labels mean nothing, so only what lies round it can show that it is deep.
    epithelium = raster.majority((tissues <= Tissue.ENDOCERVIX.value) & ~lost, frame.window(rule.cuff_um))
    shallow = raster.dilated(epithelium | ~inside, frame.window(2 * rule.deep_stroma_um))
    # Blur leaves the outline of tissue plain, so no surface can hide in it.
    counted = unread if is_mostly_unread else unread * (shallow | (unread != _OUT_OF_FOCUS))
    foci = []
    for blob in raster.blobs(raster.closed(lost, frame.window(rule.unread_gap_um)), 0):
        counts = np.bincount(blob.of(unread))[1:]
        enough_um2 = least_um2 if blob.of(shallow).any() else rule.deep_unread_area_um2
        if np.count_nonzero(blob.of(counted)) * frame.pixel_um**2 >= enough_um2:
            foci.append(unmeasured(blob, UNREAD[counts.argmax()], frame))
    return foci
