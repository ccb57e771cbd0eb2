"""The sign-out form: what a pathologist states of a case."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from cervipath.domain.margins import Lesion, Margin
from cervipath.domain.sign_out import CHOICES, ITEMS, TERMS, Terms


class Stored(BaseModel):
    """An unknown field is refused, since writing the log again would drop it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _one_diagnosis(names: tuple[str, ...]) -> tuple[str, ...]:
    if unknown := [name for name in names if name not in TERMS or not TERMS[name].is_final]:
        raise ValueError(f"{unknown[0]!r} is not a final diagnosis")
    terms = Terms.named(names)
    main = [each for each in terms if each.group != "benign"]
    if len(main) > 1 and len(terms.lesions) < len(main):
        raise ValueError(f"{terms.name} cannot be diagnosed together")
    return tuple(each.name for each in terms)


def _known_items(items: dict[str, str]) -> dict[str, str]:
    for name, value in items.items():
        if name not in ITEMS or value not in CHOICES[name]:
            raise ValueError(f"{name} cannot be {value!r}")
    return {name: items[name] for name in ITEMS if name in items}


Names = Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_one_diagnosis)]
Items = Annotated[dict[str, str], AfterValidator(_known_items)]
Line = Annotated[str, Field(pattern=r"^[^\r\n]*$")]
Millimetres = Annotated[float, Field(ge=0, le=1000)]


class Carcinoma(Stored):
    type: Line = ""
    depth_mm: Millimetres | None = None
    lymphovascular_invasion: Literal["present", "not identified", "cannot be assessed"] | None = None


class Part(Stored):
    """One part of the specimen, such as a biopsy or the curettings."""

    name: Line = ""
    slides: tuple[str, ...] = ()
    """By name. A case's only part need not list them."""
    diagnoses: Names
    carcinoma: Carcinoma | None = None

    @model_validator(mode="after")
    def _carcinoma_is_diagnosed(self) -> Self:
        if self.carcinoma and Lesion.CARCINOMA not in self.terms.lesions:
            raise ValueError("a carcinoma is described, but not diagnosed")
        return self

    @property
    def terms(self) -> Terms:
        return Terms.named(self.diagnoses)


class StatedMargin(Stored):
    margin: Margin
    lesion: Lesion | None = None
    """None for every lesion."""
    status: Literal["involved", "clear", "cannot be assessed"]
    distance_mm: Millimetres | None = None
    reason: Line = ""


class Form(Stored):
    parts: tuple[Part, ...] = Field(min_length=1)
    items: Items = {}
    margins: tuple[StatedMargin, ...] = ()
    confirmed: tuple[str, ...] = ()
    """Measured lines that the pathologist saw and ticked, word for word."""
    comment: str = ""

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        if len({(each.margin, each.lesion) for each in self.margins}) < len(self.margins):
            raise ValueError("a margin is stated twice")
        if len({each.name for each in self.parts}) < len(self.parts):
            raise ValueError("each part needs a name of its own")
        return self

    @property
    def terms(self) -> Terms:
        """Returns the case's diagnosis: the lesions of all its parts or, with none, the first in rank."""
        every = Terms.named([name for part in self.parts for name in part.diagnoses])
        worst = {each.lesion: each for each in reversed(every) if each.lesion}
        if len(self.parts) > 1 and worst:
            return Terms(sorted(worst.values()))
        return min((part.terms for part in self.parts), key=lambda terms: terms.rank)

    def statement(self, margin: Margin, lesion: Lesion) -> StatedMargin | None:
        """Returns what is stated of that lesion there, or else of every lesion."""
        stated = {each.lesion: each for each in self.margins if each.margin == margin}
        return stated.get(lesion) or stated.get(None)
