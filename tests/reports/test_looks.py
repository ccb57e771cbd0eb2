"""What a reader meets first, and what is a step away."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from cervipath import load_results
from cervipath.domain.assessment import Profile, Reason
from cervipath.reports.grades.chart import make_chart
from cervipath.reports.grades.slide_folder import write_slide_folder
from cervipath.results.objects import result_objects
from cervipath.slides.annotations import Annotation
from report_support import result_report

HSIL, REVIEW = Reason.ABOVE_LOWER_THIRD, Reason.NOT_BENIGN


def test_five_places_lead_and_repeats_are_folded_before_the_unread_tissue(graded):
    reasons = [REVIEW] * 8 + [Reason.OUT_OF_FOCUS, Reason.LOW_GRADE]
    findings = [
        replace(each, is_repeat=each.number in (2, 8)) for each in graded(reasons=reasons)[0].findings
    ]
    page = result_report(*graded(reasons=reasons, findings=tuple(findings), assessed_share=0.88))
    lead, _, rest = page.partition('<details class="rest">')
    folded, _, after = rest.partition("</details>")
    pictured = [[n for n in range(1, 11) if f'id="finding-{n}"' in part] for part in (lead, folded, after)]
    assert pictured == [[1, 3, 4, 5, 6], [2, 7, 8], [10]]
    assert "1 suspect, 2 repeated on another level" in folded
    assert "Finding 9: 12\N{NO-BREAK SPACE}% of the tissue" in after


def test_the_verdict_names_the_finding_that_set_the_grade(graded):
    *others, last = graded(reasons=[HSIL] * 20)[0].findings
    page = result_report(
        *graded(findings=(*others, replace(last, involvement=0.9)), measured_involvement=0.9)
    )
    assert '<a href="#finding-20">finding 20</a>' in page
    assert all(f'id="chart-{number}"' in page for number in range(1, 21))


def test_a_models_score_is_called_a_chance(graded):
    page = result_report(*graded(probability=0.998, score=0.998))
    assert "Chance of HSIL<dd>&gt;99" in page and "not a probability" not in page


def test_every_part_of_a_finding_is_drawn_taught_and_measured(graded, tmp_path):
    (finding,) = graded()[0].findings
    crumbs = replace(finding, other_outlines_um=(finding.outline_um + np.array([740, 0]),))
    result, _ = graded(findings=(replace(crumbs, reason=Reason.LOW_GRADE),))
    result.labels[80:125] = 1
    feature = result_objects(result)["features"][0]
    assert feature["geometry"]["type"] == feature["teachable"]["type"] == "MultiPolygon"
    margin = Annotation(shapely.LineString([(550, 0), (550, 800)]), "Deep margin")
    write_slide_folder(tmp_path, *graded(findings=(crumbs,)), [margin])
    results = load_results(tmp_path)
    assert list(results.margins.status) == ["involved"]
    assert (results.findings.parts[0], results.findings.is_repeat[0], results.slides.places[0]) == (
        2,
        False,
        1,
    )


def test_low_grade_change_is_one_tint_and_a_length(graded):
    outlines = tuple(each.outline_um for each in graded(reasons=[Reason.LOW_GRADE] * 3)[0].findings)
    result, slide = graded(
        reasons=[Reason.LOW_GRADE] * 2, low_grade_outlines=outlines, low_grade_length_um=2500
    )
    features = result_objects(result)["features"]
    (tint,) = (each for each in features if each["properties"]["metadata"]["cervipath"] == "low_grade")
    assert len(tint["geometry"]["coordinates"]) == 3
    assert "Low-grade change: 2.5\N{NO-BREAK SPACE}mm" in result_report(result, slide)


def test_a_pin_stays_on_its_own_piece_and_the_longest_piece_keeps_its_label(graded):
    def flat(piece, length_um, y_um):
        x = np.arange(250.0, 251 + length_um, 25)
        return Profile(piece, x - 250, x, x * 0 + y_um, x * 0 + 300, x * 0 + 0.6)

    finding = replace(graded()[0].findings[0], piece=2)
    chart = make_chart([flat(1, 100, 400), flat(2, 9000, 600)], [finding])
    ((start, piece),) = chart.piece_starts
    assert piece == 2 and chart.findings[0].x == pytest.approx(start + 5, abs=3)
