"""Saying what to install before a module that needs torch is imported."""

from importlib.util import find_spec

from cervipath.support.errors import CervipathError

_MODULES = {"train": ("torch", "timm", "sklearn"), "cytology": ("torch", "ultralytics", "safetensors")}


def missing_modules(extra: str) -> list[str]:
    return [name for name in _MODULES[extra] if find_spec(name) is None]


def require_extra(extra: str, purpose: str) -> None:
    if missing := missing_modules(extra):
        licence = ". Ultralytics is licensed under the AGPL." if extra == "cytology" else ""
        raise CervipathError(
            f"{purpose} needs {', '.join(missing)}. Add them with: pip install 'cervipath[{extra}]'{licence}"
        )
