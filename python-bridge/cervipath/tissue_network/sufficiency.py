"""Whether there is enough to learn from, and what to add if not."""

from collections.abc import Sequence

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.tissue import Tissue
from cervipath.support.errors import CervipathError
from cervipath.tissue_network.fields import Field
from cervipath.tissue_network.model import TissueNetwork

_FEWEST_IMAGES = 2
_FEWEST_TO_REMEMBER = 5


def high_grade_images(fields: Sequence[Field]) -> set[int]:
    """Those in which the network can be shown HSIL from the first step."""
    return {
        each.image
        for each in fields
        if Tissue.HSIL in each.painted or (each.shows_diagnosis and each.diagnosis == Diagnosis.HSIL)
    }


def missing(fields: Sequence[Field]) -> list[str]:
    def painted(*tissues: Tissue) -> int:
        return len({each.image for each in fields if each.painted & set(tissues)})

    counts = {
        "HSIL": (len(high_grade_images(fields)), _FEWEST_IMAGES),
        "normal or LSIL epithelium": (painted(Tissue.EXOCERVIX, Tissue.LSIL), _FEWEST_IMAGES),
        "Stroma": (painted(Tissue.STROMA), 1),
    }
    return [
        f"{what} on {least - count} more image{'s' * (least - count > 1)}"
        for what, (count, least) in counts.items()
        if count < least
    ]


def check_enough(fields: Sequence[Field], serious_slides: set[int], start: TissueNetwork | None) -> None:
    """`serious_slides` are diagnosed HSIL. Only a network that knows HSIL can find it on those."""
    if start is None:
        if lacking := missing(fields):
            raise CervipathError(
                f"There is too little to train a network on. Paint {', and '.join(lacking)}. "
                "Diagnoses, given with --truth, add to strokes but do not replace them."
            )
        return
    count, least = (
        len(high_grade_images(fields) | serious_slides),
        min(_FEWEST_TO_REMEMBER, start.header.high_grade_images),
    )
    if count < least:
        raise CervipathError(
            f"{start.name} would forget HSIL: it learnt from {start.header.high_grade_images} images "
            f"with HSIL, and this input has {count}. Give the earlier slides too, or at least {least} such."
        )
    if not any(each.painted for each in fields) or not any(_is_benign(each) for each in fields):
        raise CervipathError(
            f"{start.name} would forget normal tissue: this input lacks strokes or benign epithelium. "
            "Give the earlier slides too."
        )


def _is_benign(field: Field) -> bool:
    return field.diagnosis in (Diagnosis.NORMAL, Diagnosis.LSIL) or bool(
        field.painted & {Tissue.EXOCERVIX, Tissue.LSIL}
    )
