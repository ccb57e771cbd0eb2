"""Reading classifier files. A large one is parsed once, then read from a cache keyed by its content."""

import hashlib
import mmap
import os
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import orjson
import xxhash

from cervipath.forest.classifier import Classifier
from cervipath.forest.document import class_names, split_at_decision
from cervipath.forest.rtrees_json import read_forest, split_off_trees
from cervipath.forest.stock_classifier import StockClassifier
from cervipath.forest.trees import Forest
from cervipath.support.documents import check_nesting
from cervipath.support.errors import CervipathError
from cervipath.support.files import replacing
from cervipath.support.resources import cache_folder
from cervipath.support.version import __version__

LARGEST_FILE_MB = 2000
_SMALLEST_CACHED_MB = 2
_CACHED_CLASSIFIERS = 16
_FOREST_ARRAYS = ("tree_starts", "feature", "threshold", "label")
_BYTE_ORDER_MARK = "\ufeff".encode()


def parse_pixel_classifier(content: bytes | mmap.mmap, name: str) -> Classifier | StockClassifier:
    if not len(content):
        raise _not_a_classifier(name, "it is empty")
    if len(content) > LARGEST_FILE_MB * 10**6:
        raise CervipathError(f"{name} is larger than {LARGEST_FILE_MB} MB. Train it on fewer samples.")
    if len(content) < _SMALLEST_CACHED_MB * 10**6:
        return _parse(content, name)
    entry = cache_folder("classifiers") / f"{__version__}-{xxhash.xxh3_128_hexdigest(content)}.npz"
    # The cache only saves time, so a missing, damaged or unwritable one is no fault.
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
        return _recall(entry, name)
    classifier = _parse(content, name)
    with suppress(OSError, CervipathError):
        if isinstance(classifier, Classifier):
            _remember(entry, classifier)
    return classifier


def _parse(content: bytes | mmap.mmap, name: str) -> Classifier | StockClassifier:
    try:
        document, trees = split_off_trees(content[3:] if content[:3] == _BYTE_ORDER_MARK else content)
        check_nesting(document)
        decision, sha256 = split_at_decision(document)[1], hashlib.sha256(content).hexdigest()
        if "model" not in decision or decision["model"]["class"] == "ANN_MLP":
            return StockClassifier(document, name, sha256)
        forest = read_forest(decision["model"], trees, len(class_names(document)))
        return Classifier(document, forest, name, sha256)
    except KeyError as error:
        raise _not_a_classifier(name, f"it lacks {error}") from error
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise _not_a_classifier(name, error) from error


def _not_a_classifier(name: str, cause: object) -> CervipathError:
    return CervipathError(
        f"{name} is not a whole QuPath pixel classifier ({cause}). Use a file from `cervipath train`, "
        "or from a QuPath project's classifiers/pixel_classifiers folder."
    )


def _remember(entry: Path, classifier: Classifier) -> None:
    forest = classifier.forest
    facts = [classifier.document, classifier.sha256, forest.class_count, forest.feature_count]
    arrays = {field: getattr(forest, field) for field in _FOREST_ARRAYS}
    with replacing(entry) as scratch, scratch.open("wb") as file:
        np.savez(file, facts=np.frombuffer(orjson.dumps(facts), np.uint8), **arrays)
    for old in sorted(entry.parent.glob("*.npz"), key=os.path.getmtime)[:-_CACHED_CLASSIFIERS]:
        old.unlink()


def _recall(entry: Path, name: str) -> Classifier:
    with entry.open("rb") as file, np.load(file) as stored:
        document, sha256, classes, features = orjson.loads(stored["facts"].tobytes())
        arrays = {field: stored[field] for field in _FOREST_ARRAYS}
    return Classifier(document, Forest(**arrays, class_count=classes, feature_count=features), name, sha256)
