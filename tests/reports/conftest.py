from dataclasses import replace

import numpy as np
import pytest

from cervipath.domain.assessment import Assessment, Finding, Grade, Guides, Piece, Profile, Reason
from cervipath.domain.result import Provenance, SlideResult
from cervipath.domain.tissue import CLASS_SETS, SKIPPED, Tissue
from cervipath.reports.grades.slide_folder import write_slide_folder
from cervipath.results.folder_names import folder_name
from cervipath.slides.slide import ArraySlide

SQUARE = np.array([(-50.0, -50), (50, -50), (50, 50), (-50, 50)])


def _graded(name="a.svs", reasons=(Reason.ABOVE_LOWER_THIRD,), classes=8, synthetic=False, **changes):
    """A flat strip of epithelium from y = 200 to 500 µm, on a 1200 x 800 µm slide with oblong pixels."""
    labels = np.full((200, 300), SKIPPED, np.uint8)
    labels[50:125, 25:275], labels[125:175, 25:275] = Tissue.EXOCERVIX, Tissue.STROMA
    labels[80:125, 50:100] = Tissue.HSIL
    findings = []
    for index, reason in enumerate(reasons):
        x, y = 300.0 + index * 350 % 790, 400.0
        measured = (300.0, 0.6) if reason == Reason.ABOVE_LOWER_THIRD else (None, None)
        findings.append(Finding(index + 1, 1, reason, x, y, 200.0, *measured, np.add(SQUARE, (x, y))))
    grade = reasons[0].grade if reasons else Grade.NO_SIL
    x = np.arange(100.0, 1101, 100)
    assessment = Assessment(
        grade=grade,
        measured_involvement=0.6 if grade == Grade.HSIL else None,
        score=1 - grade.rank / 4,
        findings=tuple(findings),
        pieces=(Piece(1, grade, 600.0, 450.0, 0.5, 1000.0),),
        profiles=(Profile(1, x - 100, x, x * 0 + 350, x * 0 + 300, 0.6 * (abs(x - 300) <= 100)),),
        guides=Guides(*((np.array([(100.0, y), (1100, y)]),) for y in (500, 400, 300, 200))),
        assessed_length_um=1000.0,
        hsil_length_um=200.0 * (grade == Grade.HSIL),
        area_mm2={Tissue.HSIL: 0.036, Tissue.EXOCERVIX: 0.264, Tissue.STROMA: 0.2},
        endocervix_present=False,
        squamous_present=True,
        settings={"focus_span_um": 100.0},
    )
    names = tuple(dict.fromkeys(CLASS_SETS[classes].values()))
    provenance = Provenance("lab.json", "5e" * 32, "texture", names, 1.0, 4, synthetic, "1.2.3")
    slide = ArraySlide(name, np.full((800, 600, 3), (220, 140, 190), np.uint8), 2.0, 1.0)
    return SlideResult(
        name, 600, 800, 2.0, 1.0, labels, 4.0, replace(assessment, **changes), provenance
    ), slide


@pytest.fixture(scope="session")
def graded():
    return _graded


@pytest.fixture
def write(tmp_path):
    """Writes a slide's folder into `tmp_path`, and returns it."""

    def write_one(name="a.svs", *arguments, **options):
        write_slide_folder(tmp_path / folder_name(name), *_graded(name, *arguments, **options))
        return tmp_path / folder_name(name)

    return write_one
