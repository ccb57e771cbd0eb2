"""Whether a newly taught model may take the old one's place without anyone being asked."""

from typing import NamedTuple

FEWEST_CASES = 20


class Sensitivity(NamedTuple):
    """How many of the same cases of HSIL or carcinoma each of two models flags."""

    cases: int
    old: int
    new: int

    @property
    def is_worse(self) -> bool:
        return self.new < self.old

    @property
    def objection(self) -> str | None:
        """The sentence that says why the old model stays, if it must."""
        if self.is_worse:
            return (
                f"Of {self.cases} cases of HSIL or carcinoma, the new model flags {self.new} "
                f"and the old one {self.old}."
            )
        if self.cases < FEWEST_CASES:
            return (
                f"The two models could be compared on only {self.cases} of the {FEWEST_CASES} cases of HSIL "
                "or carcinoma that it takes to tell."
            )
        return None
