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
    recipe = NetworkRecipe.load("cpu").but(views=2, rounds=2, held_out_folds=3, benign_places=6)
    (folder / "brief.json").write_text(recipe.model_dump_json())
    return folder


@pytest.fixture(scope="session")
def network(lab):
    cervipath.train_classifier(
        lab / "slides", out=lab / "lab.onnx", truth=lab / "truth.csv", preset=lab / "brief.json"
    )
    return lab / "lab.onnx"
