"""A pathologist's diagnosis, in CIN or SIL terms."""

import re
from enum import StrEnum

from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.support.tables import plain


class Diagnosis(StrEnum):
    INVASIVE = "Invasive"
    HSIL = "HSIL"
    LSIL = "LSIL"
    NORMAL = "Normal"


_OF_TISSUE = {Tissue.HSIL: Diagnosis.HSIL, Tissue.LSIL: Diagnosis.LSIL, Tissue.EXOCERVIX: Diagnosis.NORMAL}
_OTHER_TERMS = {
    Diagnosis.INVASIVE: "invasive, invasive carcinoma, carcinoma, cancer, SCC, squamous cell carcinoma, "
    "invasive SCC, invasive squamous cell carcinoma, adenocarcinoma, microinvasive",
    Diagnosis.HSIL: "high-grade squamous intraepithelial lesion",
    Diagnosis.LSIL: "low-grade squamous intraepithelial lesion",
    Diagnosis.NORMAL: "no SIL, no CIN, no dysplasia, no lesion, CIN0, negative, benign, NILM, cervicitis, "
    "metaplasia, squamous metaplasia",
}
_BY_TERM = {plain(term): diagnosis for diagnosis, terms in _OTHER_TERMS.items() for term in terms.split(",")}


def diagnosis_named(text: str) -> Diagnosis | None:
    """None for an unknown term, and for one that hedges, such as "HSIL?" or "CIN1/CIN2"."""
    if re.search(r"[?<>≤≥]|(1|\bI)\s*\+", text):
        return None
    parts = {_of_term(part) for part in re.split(r"[()/,;]", text) if part.strip()}
    bracketed = {_of_term(part) for part in re.split(r"[()]", text) if part.strip()}
    return _of_term(text) or next((each.pop() for each in (parts, bracketed) if len(each) == 1), None)


def _of_term(term: str) -> Diagnosis | None:
    tissue = tissue_named(term)
    return _BY_TERM.get(plain(term)) if tissue is None else _OF_TISSUE.get(tissue)
