import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cervipath import CervipathError, CervipathWarning, Grade, grade_outlines, load_results
from cervipath.cli.main import main
from cervipath.slides.annotations import Annotation
from cervipath.slides.slide import ArraySlide
from qupath_support import annotation, write_geojson

SURFACE, BASE, LEFT, RIGHT = 100, 400, 100, 1100


def biopsy(um=(2, 2)):
    """A block of tissue on glass. Its top 300 µm is the epithelium."""
    rgb = np.full((round(800 / um[1]), round(1200 / um[0]), 3), 242, np.uint8)
    rows, columns = (np.arange(size) * step for size, step in zip(rgb.shape, um[::-1], strict=False))
    rgb[np.ix_((rows >= SURFACE) & (rows < 700), (columns >= LEFT) & (columns < RIGHT))] = 220, 150, 200
    return rgb


def band(top, bottom, um=(2, 2)):
    return shapely.box(LEFT / um[0], top / um[1], RIGHT / um[0], bottom / um[1])


def grade(*outlines, um=(2, 2)):
    return grade_outlines(ArraySlide("a", biopsy(um), *um), [Annotation(*each) for each in outlines])


@settings(max_examples=10)
@given(
    share=st.floats(0.45, 0.85),
    slit=st.floats(0, 12),
    rim=st.floats(0, 30),
    um=st.sampled_from([(2, 2), (1, 2)]),
)
def test_outlines_that_miss_each_other_or_the_surface_still_give_the_height(share, slit, rim, um):
    top = BASE - share * (BASE - SURFACE - rim)
    upper, lower = band(SURFACE + rim, top - slit / 2, um), band(top + slit / 2, BASE, um)
    result = grade((upper, "Normal"), (lower, "CIN3"), um=um)
    assert result.grade == Grade.HSIL
    assert result.involvement == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(("top", "expected"), [(200, Grade.HSIL), (340, Grade.LSIL)])
def test_a_lesion_may_be_drawn_over_an_outline_of_all_the_epithelium(top, expected):
    outlines = [(band(top, BASE), "HSIL"), (band(SURFACE, BASE), "Normal")]
    assert grade(*outlines).grade == grade(*outlines[::-1]).grade == expected


def test_of_two_outlines_alike_the_worse_counts():
    outlines = [(band(SURFACE, BASE), "HSIL"), (band(SURFACE, BASE), "LSIL")]
    assert grade(*outlines).grade == grade(*outlines[::-1]).grade == Grade.HSIL


@pytest.mark.parametrize("top", [200, 300])
def test_hsil_outlined_without_the_epithelium_above_it_is_never_reassuring(top):
    assert grade((band(top, BASE), "HSIL")).grade in (Grade.HSIL, Grade.REVIEW)


def test_what_was_not_graded_is_named():
    marks = [(band(200, BASE), "Tumor"), (shapely.Point(200, 150), "HSIL")]
    with pytest.raises(CervipathError, match=r"Tumor \(1\), HSIL points or lines \(1\)"):
        grade((band(SURFACE, BASE), "Normal"), *marks)
    with pytest.warns(CervipathWarning, match=r"Tumor \(1\), HSIL points or lines \(1\)"):
        assert grade((band(SURFACE, BASE), "HSIL"), *marks).grade == Grade.HSIL
    with pytest.raises(CervipathError, match="no outline of squamous epithelium"):
        grade((band(BASE, 700), "Stroma"), (band(5000, 6000), "HSIL"))


def test_the_command_grades_geojson_and_names_a_slide_without_any(tmp_path, capsys):
    for name in "ab":
        Image.fromarray(biopsy()).save(tmp_path / f"{name}.png")
    outlines = [annotation(band(SURFACE, BASE), "LSIL"), annotation(band(220, BASE), "HSIL")]
    write_geojson(tmp_path / "a.geojson", outlines)
    command = ["grade", str(tmp_path), "--pixel-size", "2", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert "--classifier FILE or --outlines" in capsys.readouterr().err
    with pytest.raises(SystemExit) as stopped:
        main([*command, "--outlines"])
    assert stopped.value.code == 1
    assert "b.png has no outline" in capsys.readouterr().err
    first = load_results(tmp_path / "out").slides.iloc[0]
    assert (first.slide, first.grade, first.involvement) == ("a.png", "HSIL", pytest.approx(0.6, abs=0.03))
