"""Which slides and patients a classifier may have learnt from. Where names leave a doubt, it has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cervipath.domain.names import agree, digest, fingerprint, stem_of
from cervipath.evaluation.truth import TruthRow


class TrainingSet:
    """A classifier's training slides, given by their fingerprints, among the rows of a table."""

    def __init__(self, fingerprints: Iterable[str], cases: Sequence[TruthRow]) -> None:
        by_stem = defaultdict(list)
        for case in cases:
            for stem in _stems(case.name):
                by_stem[stem].append((case, fingerprint(case.name).split("/")))
        self._stems, self._rows = set[str](), set[TruthRow]()
        self.unlisted = set[str]()
        for trained in fingerprints:
            parts = trained.split("/")
            alike = by_stem[parts[0]]
            # Only a row of its own shows that the other rows of its name are other slides.
            own = [case for case, its_parts in alike if agree(its_parts, parts)]
            self._rows.update(own or [case for case, _ in alike])
            self._stems.add(parts[0])
            if not own and not (alike and len(parts) == 1):
                self.unlisted.add(trained)
        self.patients = {case.patient for case in self._rows}

    def holds(self, name: str, row: TruthRow | None) -> bool:
        return row in self._rows if row else bool(self._stems & _stems(name))


def _stems(name: str) -> set[str]:
    """Results from Cervipath 0.1 count a project's entry number as part of the stem."""
    return {fingerprint(name).partition("/")[0], digest(stem_of(name))}
