"""What this installation has, and what it lacks."""

import platform
import sys
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from typing import NamedTuple

from cervipath.slides.paquo_process import ask_qupath
from cervipath.support.threads import usable_cores
from cervipath.support.version import __version__

_EXTRAS = {"train": "torch", "cytology": "ultralytics-opencv-headless", "cluster": "distributed"}


class Check(NamedTuple):
    subject: str
    finding: str
    passed: bool = True
    essential: bool = True
    """Grading slides needs it."""


def diagnose() -> Iterator[Check]:
    yield Check("Cervipath", __version__)
    yield Check("Python", f"{platform.python_version()} at {sys.executable}")
    yield Check("System", f"{platform.system()} {platform.machine()}, {usable_cores()} usable cores")
    for subject, module in (("NumPy", "numpy"), ("OpenCV", "cv2"), ("Numba", "numba")):
        yield _try(subject, lambda module=module: import_module(module).__version__)  # type: ignore[misc]
    yield _try("OpenSlide", lambda: import_module("openslide").__library_version__)
    yield _try("ONNX Runtime", _onnx_runtime)
    yield _try("QuPath", _qupath, essential=False)
    for extra, package in _EXTRAS.items():
        try:
            yield Check(f"Extra '{extra}'", f"{package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            yield Check(f"Extra '{extra}'", f'To add it: pip install "cervipath[{extra}]"', False, False)


def _onnx_runtime() -> str:
    from cervipath.networks.runtime import provider_in_use

    return f"{import_module('onnxruntime').__version__}, running on {provider_in_use()}"


def _qupath() -> str:
    return "{version} at {folder}".format_map(ask_qupath()) + f", through paquo {metadata.version('paquo')}"


def _try(subject: str, look: Callable[[], str], essential: bool = True) -> Check:
    try:
        return Check(subject, look())
    except Exception as error:  # a broken library may raise anything as it loads
        return Check(subject, f"{error}{'. Install Cervipath again.' if essential else ''}", False, essential)
