"""The terms of the sign-out form, from `models/diagnoses.json`, which the extension reads too."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis, diagnosis_named
from cervipath.domain.margins import Lesion
from cervipath.domain.terms import meaning_of, term_key
from cervipath.support.resources import read_model_data

_CATALOGUE = read_model_data("diagnoses.json")
_IMPLIED = {Lesion.CARCINOMA: {Lesion.HSIL, Lesion.LSIL}, Lesion.HSIL: {Lesion.LSIL}}
_JOINED = re.compile(r"\s\+\s")
_LOOSELY_JOINED = re.compile(r"(?i)\s(?:and|with)\s|[;,]")


class SignOutTerm(NamedTuple):
    rank: int
    """0 for the worst."""
    name: str
    group: Literal["lesion", "no lesion", "benign", "hold"]
    grade: Grade
    """The automatic grade that it sorts with."""
    lesion: Lesion | None
    """What a margin must be clear of."""
    teaches: Diagnosis | None
    words: str

    @property
    def is_final(self) -> bool:
        return self.group != "hold"


TERMS = {
    each["name"]: SignOutTerm(
        rank,
        each["name"],
        each["group"],
        Grade(each["grade"]),
        Lesion(each["lesion"]) if "lesion" in each else None,
        each["teaches"] and Diagnosis(each["teaches"]),
        each["words"],
    )
    for rank, each in enumerate(_CATALOGUE["diagnoses"])
}
TERM_OF_GRADE = {Grade(grade): TERMS[name] for grade, name in _CATALOGUE["of_grade"].items()}
ITEMS: dict[str, str] = _CATALOGUE["item_names"]
CHOICES: dict[str, list[str]] = _CATALOGUE["items"] | _CATALOGUE["carcinoma"]

_BY_KEY = {term_key(name): TERMS["Invasive"] for name in CHOICES["type"]} | {
    term_key(name): TERMS[each["name"]]
    for each in _CATALOGUE["diagnoses"]
    for name in (each["name"], each["words"], *each.get("synonyms", ()))
}
_TERM_OF_DIAGNOSIS = {term.teaches: term for term in TERMS.values() if term.group != "benign"}


class Terms(tuple[SignOutTerm, ...]):
    """A diagnosis of one term or several, worst first."""

    @classmethod
    def named(cls, names: Sequence[str]) -> "Terms":
        return cls(sorted({TERMS[name] for name in names}))

    @property
    def name(self) -> str:
        return " + ".join(each.name for each in self)

    @property
    def rank(self) -> int:
        return self[0].rank

    @property
    def grade(self) -> Grade:
        return min((each.grade for each in self), key=lambda grade: grade.rank)

    @property
    def lesions(self) -> set[Lesion]:
        return {each.lesion for each in self if each.lesion}

    def leave_out(self, lesions: Iterable[Lesion]) -> set[Lesion]:
        """Returns those of the lesions that it neither names nor implies."""
        return set(lesions) - self.lesions.union(*(_IMPLIED.get(each, ()) for each in self.lesions))

    @property
    def teaches(self) -> Diagnosis | None:
        """What lies beside AIS teaches only if it is high-grade, or the slide would pass for a mild one."""
        high = (each.teaches for each in self if each.teaches and each.teaches.is_high_grade)
        return next(high, self[0].teaches)


def terms_in(text: str) -> Terms | None:
    """Returns the diagnosis in a table's cell. None if it is unknown, or hedges."""
    for parts in ([text], _JOINED.split(text)):
        if all(found := list(map(_term_named, parts))):
            return Terms.named([each.name for each in found if each])
    found = list(map(_term_named, _LOOSELY_JOINED.split(text)))
    terms = Terms.named([each.name for each in found if each])
    # "CIN1, CIN2" may be a hedge. AIS or a benign change beside one lesion is none.
    others = [each for each in terms if each.group != "benign" and each.lesion != Lesion.AIS]
    return terms if all(found) and len(others) <= 1 else None


def _term_named(text: str) -> SignOutTerm | None:
    diagnosis = diagnosis_named(text)
    return meaning_of(text, _BY_KEY) or (_TERM_OF_DIAGNOSIS[diagnosis] if diagnosis else None)
