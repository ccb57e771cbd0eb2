"""Importing this says what to install if the `train` extra is missing."""

from importlib.util import find_spec

from cervipath.support.errors import CervipathError

if missing := [name for name in ("torch", "timm", "onnx", "sklearn") if find_spec(name) is None]:
    raise CervipathError(
        f"Training a patch model needs {', '.join(missing)}. Add them with: pip install 'cervipath[train]'"
    )
