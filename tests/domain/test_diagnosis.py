import pytest

from cervipath.domain.diagnosis import Diagnosis, diagnosis_named
from cervipath.domain.names import fingerprint, stem_of


@pytest.mark.parametrize(
    ("terms", "diagnosis"),
    [
        (
            ["hsil", "CIN 2", "CIN-III", "CIN2/3", "CIN 2-3", "HSIL (CIN3)", "HSIL/CIN2", "HSIL (CIN 2/3)"],
            Diagnosis.HSIL,
        ),
        (["LSIL", "cin1", "CIN I", "LSIL (CIN 1)"], Diagnosis.LSIL),
        (["Normal", "No SIL", "negative", "benign, metaplasia"], Diagnosis.NORMAL),
        (["invasive", "SCC", "Squamous cell carcinoma"], Diagnosis.INVASIVE),
        (["HSIL?", "CIN1/CIN2", "CIN1-2", "LSIL (CIN2)", "CIN1+", "<CIN2", "1", "Stroma", "no HSIL"], None),
        (
            [
                "CIN I-II",
                "CIN I/II",
                "CINI–II",
                "CIN II-I",
                "CIN I II",
                "CIN 1 to 2",
                "CIN I, II",
                "CIN I+II",
                "CIN 0-1",
            ],
            None,
        ),
        (
            ["CIN II-III", "CIN 2 to 3", "CINIII", "CIN \u2162", "HSIL - CIN 2", "HSIL CIN3", "CIN2+"],
            Diagnosis.HSIL,
        ),
    ],
)
def test_terms(terms, diagnosis):
    assert {term: diagnosis_named(term) for term in terms} == dict.fromkeys(terms, diagnosis)


def test_only_an_image_extension_is_dropped():
    assert stem_of(r" C:\scans\24.1057 A.OME.tiff") == stem_of("24.1057 a") == "24.1057 a"
    assert fingerprint("e\u0301.svs") == fingerprint("É") != fingerprint("e")
