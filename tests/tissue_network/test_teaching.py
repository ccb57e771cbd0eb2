import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import cervipath
from cervipath import CervipathError, Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.grading.calibration import Calibration
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.slide import ArraySlide
from cervipath.slides.tissue_mask import OVERVIEW_UM, find_tissue
from cervipath.support.errors import CervipathWarning, ContradictedError
from cervipath.tissue_maps.adoption import Sensitivity
from cervipath.tissue_maps.held_out import held_out_outcomes, held_out_summary
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.tissue_network.contradictions import Opinion, check_diagnoses
from cervipath.tissue_network.search import _windows, where_to_search


def teach(lab, start, folder, rows, **options):
    (folder / "t.csv").write_text("\n".join(["slide,diagnosis", *rows]))
    return cervipath.train_classifier(
        folder, truth=folder / "t.csv", start=start, preset=lab / "brief.json", **options
    )


def test_one_benign_slide_teaches_and_hsil_is_not_forgotten(lab, network, tmp_path):
    make_biopsy(Grade.NO_SIL, 70, length_um=800).save(tmp_path / "0.tif", 1.0)
    earlier, later = cervipath.load_classifier(network), teach(lab, network, tmp_path, ["0,normal"])
    # A namesake of a training slide is another slide.
    assert len(later.notes["training_contents"]) == 10
    assert (later.notes["compared"], later.calibration) == ([3, 3, 3], earlier.calibration)
    assert "held_out" not in later.notes and list(map(len, held_out_outcomes(later))) == [3, 7]
    assert "only 3 of the 20 cases" in held_out_summary(later)
    (lesion_before, benign_before), (lesion, benign) = (
        [cervipath.grade_slide(slide, model).score for slide in (lab / "slides/6.tif", tmp_path / "0.tif")]
        for model in (earlier, later)
    )
    assert lesion > 0.9 * lesion_before and benign < benign_before
    with pytest.raises(CervipathError, match="nothing new"):
        teach(lab, later, tmp_path, ["0,normal"])


def test_a_renamed_slide_with_a_new_diagnosis_replaces_its_lesson(lab, network, tmp_path):
    shutil.copy(lab / "slides/8.tif", tmp_path / "renamed.tif")
    later = teach(lab, network, tmp_path, ["renamed,HSIL"], trust_diagnoses=True)
    assert (len(later.notes["training_contents"]), len(later.notes["lessons"])) == (9, 9)
    assert list(map(len, held_out_outcomes(later))) == [4, 5]


def test_a_lesson_is_known_by_content_and_a_replaced_network_is_kept(lab, network, tmp_path):
    shutil.copy(lab / "slides/8.tif", tmp_path / "renamed.tif")
    with pytest.raises(CervipathError, match="nothing new"):
        teach(lab, network, tmp_path, ["renamed,No SIL"])
    with cervipath.open_slide(lab / "slides/8.tif") as slide:
        namesake = slide.read(slide.extent(1.0), 1.0)[:, ::-1]
    tifffile.imwrite(tmp_path / "8.tif", namesake, resolution=(1e4, 1e4), resolutionunit="CENTIMETER")
    out = shutil.copy(network, tmp_path / "out.onnx")
    assert len(teach(lab, network, tmp_path, ["8,No SIL"], out=out).notes["lessons"]) == 10
    assert (tmp_path / "out.onnx.previous").read_bytes() == network.read_bytes()


def test_the_search_drops_a_sliver_of_thick_epithelium():
    sums = np.zeros((8, 2, 3), np.float32)
    sums[2], sums[3:] = 16, 64
    assert _windows(sums, 0.04).middles_px[:, 1].min() == 3 * 128


def test_swapped_labels_are_shown_and_not_learnt(lab, network, tmp_path):
    for number in 0, 3, 2, 5:
        shutil.copy(lab / f"slides/{number}.tif", tmp_path)
    with pytest.raises(ContradictedError, match=r"labels are swapped\. Check .*\.tif"):
        teach(lab, network, tmp_path, ["0,normal", "3,normal", "2,HSIL", "5,HSIL"], out=tmp_path / "n.onnx")
    assert not (tmp_path / "n.onnx").exists()


def test_a_lone_contradiction_is_named_and_learnt():
    day = [
        Opinion("a", Diagnosis.NORMAL, 4),
        Opinion("b", Diagnosis.HSIL, -6),
        Opinion("c", Diagnosis.HSIL, 5),
    ]
    with pytest.warns(CervipathWarning, match=r"a \(Normal, but 98% .*, b \(HSIL, but 0% [^,]*$"):
        check_diagnoses(day, Calibration(), is_trusted=False)


@pytest.mark.parametrize(
    ("counts", "why"), [((2, 2, 2), "only 2 of the 20"), ((54, 54, 53), "flags 53"), ((20, 19, 19), None)]
)
def test_a_model_is_adopted_only_if_it_flags_as_much_of_enough(counts, why):
    objection = Sensitivity(*counts).objection
    assert why in objection if why else objection is None


def test_a_graded_slide_is_searched_only_near_its_findings():
    mask = find_tissue(ArraySlide("a", np.full((4000, 4000, 3), (200, 120, 190), np.uint8), 2.0))
    image = TrainingImage("a", None, [], Diagnosis.HSIL, suspects_um=[(1000, 3000, 200)])
    narrowed = where_to_search(mask, image, np.random.default_rng(0)).with_margin
    assert narrowed[round(3000 / OVERVIEW_UM), round(1000 / OVERVIEW_UM)] and narrowed.mean() < 0.03
    assert where_to_search(mask, replace(image, suspects_um=[]), None) is mask


def test_a_renamed_training_slide_is_left_out_and_results_serve_teaching(lab, network, tmp_path):
    (slides := tmp_path / "slides").mkdir()
    shutil.copy(lab / "slides/6.tif", slides / "renamed.tif")
    make_biopsy(Grade.HSIL, 71, length_um=800).save(slides / "new.tif", 1.0)
    cervipath.grade_cohort(slides, network, tmp_path / "results", workers=1)
    taught = teach(lab, network, slides, ["renamed,HSIL", "new,HSIL"], graded=tmp_path / "results")
    assert len(taught.notes["training_contents"]) == 10
    evaluation = cervipath.evaluate(tmp_path / "results", slides / "t.csv")
    assert evaluation.left_out["Training slides"] == ["renamed.tif"]
