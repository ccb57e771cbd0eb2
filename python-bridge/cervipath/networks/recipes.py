"""Training settings as data: a preset in `models/`, or a user's JSON file like one."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from cervipath.support.documents import read_json
from cervipath.support.errors import CervipathError
from cervipath.support.resources import MODELS

PRESETS = ("cpu", "quick", "paper")


class BaseRecipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    presets_folder: ClassVar[str]
    manual: ClassVar[str]

    @classmethod
    def load(cls, preset: Self | str | Path) -> Self:
        if isinstance(preset, cls):
            return preset
        presets = [name for name in PRESETS if (MODELS / cls.presets_folder / f"{name}.json").is_file()]
        path = MODELS / cls.presets_folder / f"{preset}.json" if preset in presets else Path(str(preset))
        try:
            settings = read_json(path, 1)
        except (OSError, ValueError) as error:
            raise CervipathError(
                f"{preset} is neither a preset ({', '.join(presets)}) nor a readable JSON file. Name one."
            ) from error
        return cls._checked(settings, str(path))

    def but(self, **changes: Any) -> Self:
        return self._checked(self.model_dump() | changes, "The recipe")

    @classmethod
    def _checked(cls, settings: Any, source: str) -> Self:
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            faults = (" ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:3])
            raise CervipathError(f"{source} is not valid: {'; '.join(faults)}. See {cls.manual}.") from error
