import json

import pytest

import cervipath
from cervipath import Grade
from cervipath.phantom.biopsy import make_biopsy
from cervipath.tissue_network.recipe import NetworkRecipe

GRADES = [Grade.HSIL, Grade.LSIL, Grade.NO_SIL] * 3


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Nine diagnosed slides, of which six are painted, and a recipe that takes seconds."""
    folder = tmp_path_factory.mktemp("network lab")
    for number, grade in enumerate(GRADES):
        make_biopsy(grade, number, length_um=800).save(
            folder / f"slides/{number}.tif", 1.0, annotated=number < 6
        )
    (folder / "truth.csv").write_text(
        "\n".join(["slide,diagnosis", *(f"{n},{g}" for n, g in enumerate(GRADES))])
    )
    recipe = NetworkRecipe.load("cpu").but(
        crop_px=96, fewest_steps=70, most_steps=70, continuing_steps=15, most_fields=240
    )
    (folder / "brief.json").write_text(json.dumps(recipe.model_dump()))
    return folder


@pytest.fixture(scope="session")
def network(lab):
    pytest.importorskip("timm", reason="the train extra is absent")
    options = {"truth": lab / "truth.csv", "preset": lab / "brief.json"}
    try:
        cervipath.train_classifier(lab / "slides", out=lab / "lab.onnx", **options)
    except cervipath.CervipathError as error:
        if "Cannot get the backbone" not in str(error):
            raise
        pytest.skip("the model hub cannot be reached")
    return lab / "lab.onnx"
