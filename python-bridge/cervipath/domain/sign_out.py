"""The diagnoses that a pathologist can sign out. The extension reads the same list."""

from typing import NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.support.resources import read_model_data

_CATALOGUE = read_model_data("diagnoses.json")


class SignOutTerm(NamedTuple):
    rank: int
    """0 for the worst."""
    name: str
    grade: Grade
    """The automatic grade that it sorts with."""
    teaches: Diagnosis | None
    words: str

    @property
    def is_final(self) -> bool:
        return self.grade != Grade.REVIEW


TERMS = {
    each["name"]: SignOutTerm(
        rank,
        each["name"],
        Grade(each["grade"]),
        each["teaches"] and Diagnosis(each["teaches"]),
        each["words"],
    )
    for rank, each in enumerate(_CATALOGUE["diagnoses"])
}
TERM_OF_GRADE = {Grade(grade): TERMS[name] for grade, name in _CATALOGUE["of_grade"].items()}
