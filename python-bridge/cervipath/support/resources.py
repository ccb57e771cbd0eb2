"""The data in `models/`, which the Groovy scripts read too, and the cache."""

import json
import os
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package; a checkout holds it at the top.
MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"


def read_model_data(name: str) -> Any:
    return json.loads((MODELS / name).read_bytes())


def cache_folder(name: str) -> Path:
    """For what is safe to delete."""
    import platformdirs

    return Path(os.environ.get("CERVIPATH_CACHE") or platformdirs.user_cache_dir("cervipath")) / name
