"""Whether there is enough to learn from, and what to add if not."""

from collections.abc import Sequence

from cervipath.domain.tissue import Tissue
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.painted import Painted, TrainingImage

_FEWEST_IMAGES = 2


def check_enough(images: Sequence[TrainingImage], painted: Sequence[Painted]) -> None:
    """Refuses a first training that has too little HSIL, or too little to tell it from."""
    serious, benign = set(), set()
    for image, areas in zip(images, painted, strict=True):
        if Tissue.HSIL in areas or (image.diagnosis and image.diagnosis.is_high_grade):
            serious.add(image.case or image.name)
        if areas.keys() & {Tissue.LSIL, Tissue.EXOCERVIX} or (
            image.diagnosis and not image.diagnosis.is_high_grade
        ):
            benign.add(image.name)
    lacking = [
        f"{what} on {count} more image{'s' * (count > 1)}"
        for what, found in (("HSIL", serious), ("normal or LSIL epithelium", benign))
        if (count := _FEWEST_IMAGES - len(found)) > 0
    ]
    if lacking:
        raise CervipathError(
            f"There is too little to train a network on. It needs {', and '.join(lacking)}. "
            "Give their diagnoses with --truth, sign them out in QuPath, or paint them."
        )
