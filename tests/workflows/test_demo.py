import pytest

from cervipath.domain.assessment import Grade
from cervipath.phantom.biopsy import make_biopsy
from cervipath.reports.grades.loading import load_results
from cervipath.workflows.demo import run_demo
from cervipath.workflows.grading import grade_slide


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return out, run_demo(out)


def test_the_demo_grades_slides_that_it_never_saw(demo):
    out, outcome = demo
    expected = [Grade.HSIL, Grade.HSIL, Grade.LSIL, Grade.NO_SIL]
    assert [slide.truth for slide in outcome.slides] == expected
    assert [slide.grade for slide in outcome.slides] == expected
    assert not list((out / "slides").glob("*.geojson"))
    involvement = load_results(outcome.index.parent).slides["involvement"]
    assert list(involvement[:2]) == pytest.approx([0.85, 0.55], abs=0.15)


def test_the_demo_points_to_the_worst_report_and_says_that_it_is_synthetic(demo):
    _, outcome = demo
    report = outcome.report.read_text("utf-8")
    assert f"<title>{outcome.slides[0].name}: HSIL" in report
    assert "synthetic slides" in report
    assert "synthetic slides" in outcome.index.read_text("utf-8")


@pytest.mark.parametrize("truth", [Grade.HSIL, Grade.LSIL, Grade.NO_SIL])
def test_one_biopsy_gets_one_grade_at_any_scan_resolution(demo, tmp_path, truth):
    biopsy = make_biopsy(truth, seed=100, length_um=900)
    results = []
    for pixel_size_um in (0.25, 0.5, 1):
        biopsy.save(tmp_path / "scan.tif", pixel_size_um)
        results.append(grade_slide(tmp_path / "scan.tif", demo[0] / "synthetic-classifier.json"))
    assert [result.grade for result in results] == [truth] * 3
    assert [result.involvement for result in results] == pytest.approx([results[0].involvement] * 3, abs=0.05)
