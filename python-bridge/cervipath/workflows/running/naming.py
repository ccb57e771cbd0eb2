"""Which slide of a results folder each input is, so that no slide takes another's place."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from cervipath.domain.names import tidy_name
from cervipath.results.folder_names import folder_name
from cervipath.results.receipts import Receipt
from cervipath.slides.companions import slide_files
from cervipath.slides.inputs import Input, Place
from cervipath.support.errors import CervipathError
from cervipath.support.fingerprints import Fingerprint, fingerprint_of, size_and_stamp
from cervipath.support.threads import map_in_threads


def assign_receipts(
    kind: str, images: Sequence[Input], cases: Mapping[str, str], out: Path, stored: Sequence[Receipt]
) -> list[Receipt]:
    """One for each image: that of the same slide, with its present place and case, or a new one."""
    free = {each.slide: each for each in stored}
    found: dict[str, Receipt] = {}
    _match_by_place(images, cases, out, free, found)
    _match_by_content([each for each in images if each.name not in found], cases, free, found)
    taken = {each.slide for each in stored if not (each.slide in free and each.is_void)}
    newcomers = sorted((each for each in images if each.name not in found), key=lambda e: e.name in taken)
    for image in newcomers:
        name = next(name for name in _names(image) if name not in taken)
        taken.add(name)
        found[image.name] = Receipt(kind, name, image.place.name, "", "", None)
    return [_placed(found[each.name], each.place, cases.get(each.name), out) for each in images]


def doubts_about(others: Sequence[Receipt], present: Sequence[Receipt], out: Path) -> Iterator[str]:
    """Earlier runs' slides stay listed, and so count toward their cases, even if their names were wrong."""
    others = [each for each in others if each.path]
    if missed := [each.slide for each in others if not each.source]:
        yield (
            f"Slides that an earlier run missed are still listed ({len(missed)}). If {missed[0]} "
            f"is no longer expected, delete {out / folder_name(missed[0])}."
        )
    by_digest = {each.source.digest: each for each in present if each.source}
    for old in others:
        new = by_digest.get(old.source.digest) if old.source else None
        if new and new.name != old.name and ((old.path, old.entry) == (new.path, new.entry) or old.is_gone):
            yield (
                f"{old.slide} seems to be {new.slide} now, and is listed under both names. "
                f"Unless you need its review, delete {out / folder_name(old.slide)}."
            )


def _match_by_place(
    images: Sequence[Input],
    cases: Mapping[str, str],
    out: Path,
    free: dict[str, Receipt],
    found: dict[str, Receipt],
) -> None:
    """A file at the same path is the same slide, perhaps scanned again, unless it is of another case."""
    for field, where in (("path", str), ("relative_path", lambda path: _relative(path, out))):
        by_place = defaultdict(list)
        for each in free.values():
            by_place[getattr(each, field), each.entry, each.name].append(each)
        for image in images:
            if by_place and image.name not in found:
                path, entry, name, _ = image.place
                there, case = by_place.get((where(path), entry, name), ()), cases.get(image.name)
                fitting = [each for each in there if not each.source or _may_be_of(each, case)]
                if len(fitting) == 1:
                    found[image.name] = free.pop(fitting[0].slide)


def _match_by_content(
    images: Sequence[Input], cases: Mapping[str, str], free: dict[str, Receipt], found: dict[str, Receipt]
) -> None:
    """A file of the same name and bytes is the same slide, unless it is a copy kept for another case."""
    alike = defaultdict(list)
    for each in free.values():
        if each.source:
            alike[each.name, each.source.size, each.source.digest].append(each.slide)
    sizes, names = {key[:2] for key in alike}, {key[0] for key in alike}

    def fingerprint(image: Input) -> Fingerprint | None:
        try:
            files = slide_files(image.detached(image.name, annotated=False).path)
            return fingerprint_of(files) if (image.place.name, size_and_stamp(files)[0]) in sizes else None
        except (OSError, CervipathError):
            return None

    images = [each for each in images if each.place.name in names]
    for image, source in zip(images, map_in_threads(fingerprint, images), strict=True):
        if source:
            slides = alike[image.place.name, source.size, source.digest]
            case, path = cases.get(image.name), str(image.place.path)
            fitting = [each for each in slides if free[each].path == path or _may_be_of(free[each], case)]
            if fitting:
                slide = image.name if image.name in fitting else fitting[0]
                slides.remove(slide)
                found[image.name] = replace(free.pop(slide), source=source)


def _may_be_of(receipt: Receipt, case: str | None) -> bool:
    return not (receipt.case and case) or tidy_name(receipt.case) == tidy_name(case)


def _names(image: Input) -> Iterator[str]:
    """Its own, then with more and more of its path."""
    yield image.name
    name, folders = image.place.name, image.place.folders[1:]
    for start in reversed(range(len(folders))):
        yield "/".join([*folders[start:], name])
    yield from (f"{number}/{name}" for number in count(2))


def _placed(receipt: Receipt, place: Place, case: str | None, out: Path) -> Receipt:
    where = str(place.path), _relative(place.path, out)
    return replace(
        receipt, path=where[0], relative_path=where[1], entry=place.entry, case=case or receipt.case
    )


def _relative(path: Path, out: Path) -> str:
    return (Path(os.path.relpath(path, out)) if path.drive == out.drive else path).as_posix()
