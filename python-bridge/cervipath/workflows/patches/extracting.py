"""From annotated slides to a patch table."""

import io
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from cervipath.patches.extraction import cut_patches
from cervipath.patches.grid import Grid
from cervipath.patches.labelling import COVERAGE, Fate, Labeller, LabelRule
from cervipath.patches.patients import each_its_own, find_patients
from cervipath.patches.quality import LEAST_SHARPNESS, LEAST_TISSUE
from cervipath.patches.stain import REFERENCE, normalise
from cervipath.patches.table import stains_cell
from cervipath.results.folder_names import folder_name
from cervipath.slides.annotations import Annotation
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.slides.pixel_size import choose_pixel_size
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import check_folder, write_atomically
from cervipath.support.progress import Progress, no_progress
from cervipath.support.tables import write_table

PATCH_PX = 256
TABLE_FILE, COUNTS_FILE = "patches.csv", "extraction.csv"


@dataclass
class ExtractedSlide:
    name: str
    patient: str
    counts: Counter[Fate] = field(default_factory=Counter)
    error: str | None = None


@dataclass(frozen=True)
class Extraction:
    table: Path
    pixel_size_um: float
    slides: list[ExtractedSlide]


def extract_patches(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    positive: Sequence[str],
    negative: Sequence[str] = (),
    *,
    coverage: float = COVERAGE,
    unannotated_negative: bool = False,
    patients: PathLike | None = None,
    patient_key: str | None = None,
    resolution_um: float | None = None,
    least_tissue: float = LEAST_TISSUE,
    least_sharpness: float = LEAST_SHARPNESS,
    previews: bool = False,
    pixel_size_um: float | None = None,
    images_in: Iterable[PathLike] = (),
    progress: Progress = no_progress,
) -> Extraction:
    """Patches are saved as scanned, with their slide's stains, and are normalised as they are read.

    They are cut at `resolution_um`, by default the coarsest slide's own. One bad slide stops no other.
    """
    rule = LabelRule(_names(positive), _names(negative), coverage, unannotated_negative)
    out, found = Path(out), find_inputs(inputs, pixel_size_um, images_in, patient_key)
    whose = find_patients(found, Path(patients) if patients else None, patient_key) or each_its_own(found)
    slides = {each.name: ExtractedSlide(each.name, whose[each.name]) for each in found}
    annotations, sizes = _survey(found, slides)
    _check_classes(rule, annotations)
    resolution_um, _ = choose_pixel_size("", None, max(sizes) if resolution_um is None else resolution_um)
    check_folder(out)

    def extract(source: Input) -> list[tuple]:
        slide, rows = slides[source.name], []
        with source.open(icc=False) as opened:
            grid = Grid(opened, resolution_um, PATCH_PX)
            label, stains = Labeller(rule, annotations[source.name]), grid.stains
            for region, fate, rgb in cut_patches(grid, label, least_tissue, least_sharpness):
                slide.counts[fate] += 1
                if rgb is None:
                    continue
                name = f"{folder_name(slide.name)}/{region.x}_{region.y}_{region.width}.png"
                write_atomically(out / "images" / name, _png(rgb, resolution_um))
                if previews:
                    normalised = normalise(rgb, stains, REFERENCE)
                    write_atomically(out / "normalised" / name, _png(normalised, resolution_um))
                label_cell = int(fate == Fate.POSITIVE)
                rows.append(
                    (f"images/{name}", label_cell, slide.patient, slide.name, *region, stains_cell(stains))
                )
        return rows

    table, readable = [], [each for each in found if each.name in annotations]
    for done, source in enumerate(readable):
        progress("Extracting patches", done, len(readable))
        try:
            table += extract(source)
        except CervipathError as error:
            slides[source.name].counts, slides[source.name].error = Counter(), str(error)
    progress("Extracting patches", len(readable), len(readable))
    headings = ["image", "label", "patient", "slide", "x", "y", "width", "height", "stains"]
    write_table(out / TABLE_FILE, headings, table)
    counts = [(s.name, s.patient, *(s.counts[fate] for fate in Fate), s.error) for s in slides.values()]
    write_table(out / COUNTS_FILE, ["slide", "patient", *Fate, "error"], counts)
    return Extraction(out / TABLE_FILE, resolution_um, list(slides.values()))


def _names(classes: Sequence[str]) -> list[str]:
    return [classes] if isinstance(classes, str) else list(classes)


def _survey(
    found: Sequence[Input], slides: dict[str, ExtractedSlide]
) -> tuple[dict[str, Sequence[Annotation]], list[float]]:
    """The annotations and pixel sizes of the slides that open."""
    annotations, sizes = {}, []
    for each in found:
        try:
            with each.open(icc=False) as slide:
                annotations[each.name] = each.annotations
                sizes.append(slide.pixel_size_um)
        except CervipathError as error:
            slides[each.name].error = str(error)
    if not sizes:
        raise CervipathError(slides[found[0].name].error if found else "There are no slides. Add some.")
    return annotations, sizes


def _check_classes(rule: LabelRule, annotations: dict[str, Sequence[Annotation]]) -> None:
    present = sorted({each.class_name for drawn in annotations.values() for each in drawn if each.class_name})
    if absent := rule.absent_from(present):
        message = f"No annotation has the class {', '.join(absent)}. Found: {', '.join(present) or 'none'}."
        if set(rule.positive) <= set(absent) or set(rule.negative or [""]) <= set(absent):
            raise CervipathError(f"{message} Name those, and keep each <stem>.geojson beside its image.")
        warnings.warn(message, CervipathWarning, stacklevel=3)
    bare = [name for name, drawn in annotations.items() if not drawn]
    if bare and rule.unannotated_is_negative:
        message = (
            f"{len(bare)} slides have no annotations, and count as all negative ({', '.join(bare[:3])})."
        )
        warnings.warn(message, CervipathWarning, stacklevel=3)


def _png(rgb: Rgb, pixel_size_um: float) -> bytes:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "PNG", dpi=(25400 / pixel_size_um,) * 2, compress_level=1)
    return file.getvalue()
