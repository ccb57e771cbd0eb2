"""From labelled Pap images to datasets that are split and ready to train on."""

import hashlib
import json
import math
import re
import shutil
import string
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cervipath.cytology.cells import Cells
from cervipath.cytology.classes import BETHESDA, BINARY, LEFT_OUT, POSITIVE, class_number, meaning
from cervipath.cytology.dataset import (
    MANIFEST,
    SHARES,
    Dataset,
    Entry,
    LabelledImage,
    Manifest,
    image_path,
    label_path,
    load_dataset,
)
from cervipath.cytology.marked import holds_marks, marked_fields
from cervipath.cytology.sources import SourceImage, is_published_set, read_source
from cervipath.cytology.splitting import balanced_parts
from cervipath.domain.matching import RowsByName
from cervipath.slides.opening import PathLike, open_slide
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import check_folder, replacing, write_atomically
from cervipath.support.progress import Progress, no_progress
from cervipath.support.tables import read_table

BOX_UM = 24.0
_CRIC_FIELD_UM = 1376 * 0.228
"""The width of a CRIC image, however a copy of it was resized."""


class _Image(NamedTuple):
    path: Path
    entry: Entry
    meanings: list[str]
    boxes: np.ndarray
    """In fractions of the image."""
    slide: str
    from_points: bool


def prepare_cytology(
    source: PathLike,
    out: PathLike,
    *,
    bethesda: bool = False,
    box_um: float = BOX_UM,
    parts: int = 1,
    pixel_size_um: float | None = None,
    renamed: dict[str, str] | None = None,
    smears: PathLike | None = None,
    smear_pattern: str | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[Path, Dataset]:
    """Write one dataset to `out`, or several parts of it to `out/a`, `out/b` and so on."""
    source, out = Path(source), Path(out)
    _check(source, out, box_um, parts)
    with _read(source, box_um, pixel_size_um, renamed or {}, progress) as images:
        # CRIC's names are hashes, which say nothing of the smear.
        usual = "" if images[0].slide else ".+" if images[0].from_points else "^[^_]+"
        _name_smears(images, Path(smears) if smears else None, smear_pattern or usual)
        return _write(images, BETHESDA if bethesda else BINARY, box_um, out, parts, seed, progress)


@contextmanager
def labelled_images(
    source: Path,
    classes: tuple[str, ...],
    box_um: float,
    pixel_size_um: float | None,
    renamed: dict[str, str],
    progress: Progress,
) -> Iterator[list[LabelledImage]]:
    """All of a source's images, with no splits."""

    def labelled(image: _Image) -> LabelledImage:
        cells = Cells.labelled(image.boxes, [class_number(name, classes) for name in image.meanings])
        return LabelledImage(image.path, image.entry, cells.scaled(*image.entry.size_um))

    with _read(source, box_um, pixel_size_um, renamed, progress) as images:
        yield list(map(labelled, images))


@contextmanager
def _read(
    source: Path, box_um: float, pixel_size_um: float | None, renamed: dict[str, str], progress: Progress
) -> Iterator[list[_Image]]:
    """Fields that were cut from slides last as long as the block."""
    with tempfile.TemporaryDirectory(prefix="cervipath-") as scratch:
        is_marked = source.exists() and not is_published_set(source) and holds_marks(source)
        sources = marked_fields(source, pixel_size_um, Path(scratch)) if is_marked else read_source(source)
        images = []
        for done, each in enumerate(sources):
            progress("Reading images", done, len(sources))
            images.append(_measure(each, box_um, pixel_size_um, renamed))
        images = _distinct(images)
        if not any(image.meanings for image in images):
            raise CervipathError(f"{source} has no labelled cells. Put each image's label file in labels/.")
        if images[0].from_points and pixel_size_um is None and not is_marked:
            _warn_if_not_cric(images)
        yield images


def _write(
    images: Sequence[_Image],
    classes: tuple[str, ...],
    box_um: float,
    out: Path,
    parts: int,
    seed: int,
    progress: Progress,
) -> dict[Path, Dataset]:
    labels = {image.path: _label_text(image, classes) for image in images}
    folders = [out] if parts == 1 else [out / letter for letter in string.ascii_lowercase[:parts]]
    for folder, share in zip(folders, _deal(images, parts, seed), strict=True):
        manifest = Manifest(
            classes=classes, box_um=box_um if images[0].from_points else None, images=[i.entry for i in share]
        )
        for done, image in enumerate(share):
            progress(f"Writing {folder.name}", done, len(share))
            with replacing(image_path(folder, image.entry)) as copy:
                shutil.copyfile(image.path, copy)
            write_atomically(label_path(folder, image.entry), labels[image.path])
        description = "".join(f"{split}: images/{split}\n" for split in SHARES)
        write_atomically(folder / "data.yaml", f"{description}names: {json.dumps(classes)}\n")
        write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=1))
    return {folder: load_dataset(folder) for folder in folders}


def _check(source: Path, out: Path, box_um: float, parts: int) -> None:
    if not 4 <= box_um <= 60:
        raise CervipathError(f"A box of {box_um:g} µm does not suit a cell. Give a side of 4 to 60 µm.")
    if not 1 <= parts <= len(string.ascii_lowercase):
        raise CervipathError(f"Cannot make {parts} parts. Ask for 1 to {len(string.ascii_lowercase)}.")
    if out.resolve().is_relative_to((source.parent if source.is_file() else source).resolve()):
        raise CervipathError(f"{out} lies inside the source, which would then hold it. Choose another place.")
    if out.is_dir() and any(out.iterdir()):
        raise CervipathError(f"{out} is not empty, and old splits must not mix with new. Name a new folder.")
    check_folder(out)


def _measure(
    source: SourceImage, box_um: float, pixel_size_um: float | None, renamed: dict[str, str]
) -> _Image:
    points, pixel_size_um = source.places.shape[1] == 2, source.pixel_size_um or pixel_size_um
    if points and pixel_size_um is None:
        with open_slide(source.path, 1.0) as slide:
            pixel_size_um = _CRIC_FIELD_UM / slide.width
    with open_slide(source.path, pixel_size_um) as slide:
        size, stated_um = np.array([slide.width, slide.height]), slide.pixel_size_um
    boxes = source.places
    if points:
        if not (np.abs(boxes - size / 2) <= size / 2 + 1).all():
            raise CervipathError(
                f"A nucleus lies outside {source.path.name}, which is {size[0]} by {size[1]} px. If the "
                "images were resized, rescale the table to match."
            )
        boxes = np.hstack([boxes / size, np.full_like(boxes, box_um / stated_um) / size]).clip(0, 1)
    meanings = {name: meaning(name, renamed) for name in set(source.names)}
    kept = [at for at, name in enumerate(source.names) if meanings[name] != LEFT_OUT]
    entry = Entry(
        name=source.name,
        split="train",
        smear=source.smear,
        width=size[0],
        height=size[1],
        pixel_size_um=stated_um,
        sha256=hashlib.sha256(source.path.read_bytes()).hexdigest(),
    )
    return _Image(
        source.path, entry, [meanings[source.names[at]] for at in kept], boxes[kept], source.slide, points
    )


def _warn_if_not_cric(images: Sequence[_Image]) -> None:
    for _, entry, *_ in images:
        assumed = math.isclose(entry.width * entry.pixel_size_um, _CRIC_FIELD_UM)
        if assumed and not 1.3 < entry.width / entry.height < 1.4:
            message = f"{entry.name} is not of CRIC's shape, yet gets its field of view. Give --pixel-size."
            warnings.warn(message, CervipathWarning, stacklevel=3)
            return


def _distinct(images: Sequence[_Image]) -> list[_Image]:
    """A copy could be trained on and tested on. Of copies, the one with the most labels stays."""
    kept = {image.entry.sha256: image for image in sorted(images, key=lambda image: len(image.meanings))}
    if copies := [image.path.name for image in images if kept[image.entry.sha256] is not image]:
        message = f"Left out {len(copies)} images that are copies of others, such as {copies[0]}."
        warnings.warn(message, CervipathWarning, stacklevel=3)
    for stem, times in Counter(Path(image.entry.name).stem.casefold() for image in kept.values()).most_common(
        1
    ):
        if times > 1:
            raise CervipathError(
                f"{times} different images are named {stem}. Start each image's name with its smear's, "
                f"as in smear07_{stem}."
            )
    return sorted(kept.values(), key=lambda image: image.entry.name)


def _name_smears(images: Sequence[_Image], table: Path | None, pattern: str) -> None:
    """Without a table or a pattern, each keeps the smear that its source gave it."""
    if table:
        rows = read_table(table, {"image": ("image_filename", "file"), "smear": ("slide", "patient")})
        listed = RowsByName((row.cells["image"], row.cells["smear"]) for row in rows)
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise CervipathError(f"--smear-pattern is not a regular expression ({error}). Mend it.") from error
    for image in images:
        if table:
            named = set(listed.best(image.slide or image.entry.name) or listed.best(image.path.name))
            if len(named) > 1:
                raise CervipathError(
                    f"{table} gives {image.path.name} more than one smear. Keep one row for it."
                )
            smear = min(named, default=None)
        elif image.entry.smear and not pattern:
            continue
        else:
            match = expression.search(Path(image.slide or image.entry.name).stem)
            smear = match and match[min(1, expression.groups)]
        if not smear:
            raise CervipathError(
                f"{table or pattern} gives {image.path.name} no smear. Make it cover every image."
            )
        image.entry.smear = smear


def _deal(images: Sequence[_Image], parts: int, seed: int) -> list[list[_Image]]:
    """Splits come first, so that an image has the same split whatever the number of parts."""
    smears, smear_of = np.unique([image.entry.smear.casefold() for image in images], return_inverse=True)
    # The source's own classes are balanced, so each split gets its share of the rare high-grade cells.
    counts = np.zeros((len(smears), len(BETHESDA) + 2))
    for smear, image in zip(smear_of, images, strict=True):
        counts[smear] += [1, *map(image.meanings.count, (*BETHESDA, POSITIVE))]
    splits, shares = balanced_parts(counts, list(SHARES.values()), seed), np.zeros(len(smears), int)
    for split in range(len(SHARES)):
        if (splits == split).sum() < parts:
            raise CervipathError(
                f"The images come from {len(smears)} smears, such as {smears[0]}: too few for every dataset "
                "to have training, validation and test smears. If there are more, name them with --smears "
                "or --smear-pattern; the pattern '.+' takes each image as one."
            )
        shares[splits == split] = balanced_parts(counts[splits == split], [1 / parts] * parts, seed)
    for smear, image in zip(smear_of, images, strict=True):
        image.entry.split = list(SHARES)[splits[smear]]
    return [
        [i for i, smear in zip(images, smear_of, strict=True) if shares[smear] == at] for at in range(parts)
    ]


def _label_text(image: _Image, classes: tuple[str, ...]) -> str:
    return "".join(
        f"{class_number(name, classes)} {' '.join(f'{value:.6f}' for value in box)}\n"
        for name, box in zip(image.meanings, image.boxes, strict=True)
    )
