"""A pathologist's diagnosis, in CIN or SIL terms."""

from enum import StrEnum

from cervipath.domain.terms import meaning_of, term_key
from cervipath.domain.tissue import TISSUE_BY_TERM, Tissue


class Diagnosis(StrEnum):
    INVASIVE = "Invasive"
    HSIL = "HSIL"
    LSIL = "LSIL"
    NORMAL = "Normal"

    @property
    def is_high_grade(self) -> bool:
        return self in (Diagnosis.INVASIVE, Diagnosis.HSIL)


_OF_TISSUE = {Tissue.HSIL: Diagnosis.HSIL, Tissue.LSIL: Diagnosis.LSIL, Tissue.EXOCERVIX: Diagnosis.NORMAL}
_OTHER_TERMS = {
    Diagnosis.INVASIVE: "invasive, invasive carcinoma, carcinoma, cancer, SCC, squamous cell carcinoma, "
    "invasive SCC, invasive squamous cell carcinoma, adenocarcinoma, microinvasive",
    Diagnosis.HSIL: "high-grade squamous intraepithelial lesion",
    Diagnosis.LSIL: "low-grade squamous intraepithelial lesion",
    Diagnosis.NORMAL: "no SIL, no CIN, no dysplasia, no lesion, CIN0, negative, benign, NILM, cervicitis, "
    "metaplasia, squamous metaplasia",
}
_BY_TERM = {key: _OF_TISSUE[tissue] for key, tissue in TISSUE_BY_TERM.items() if tissue in _OF_TISSUE} | {
    term_key(term): diagnosis for diagnosis, terms in _OTHER_TERMS.items() for term in terms.split(",")
}


def diagnosis_of(tissue: Tissue) -> Diagnosis | None:
    return _OF_TISSUE.get(tissue)


def diagnosis_named(text: str) -> Diagnosis | None:
    """None for an unknown term, and for one that hedges, such as "HSIL?" or "CIN1/CIN2"."""
    return meaning_of(text, _BY_TERM)
