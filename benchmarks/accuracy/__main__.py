"""Score the grade on three labs that no setting was tuned on, and on three benign whole slides.

python benchmarks/accuracy.py DATA_FOLDER OUT_FOLDER [--qupath QUPATH_FOLDER]
"""

import argparse
import csv
import sys
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import cervipath
from cervipath.reports.evaluation import estimate_text
from qupath_support import QuPath

PIXEL_SIZE_UM = 1.172
SET_ASIDE = ("C03", "C08", "C12")
FIGURES = (
    "auc",
    "lsil_auc",
    "hsil_flagged",
    "invasive_flagged",
    "benign_cleared",
    "benign_called_hsil",
    "review_rate",
)


def score_tiles(data: Path, out: Path, qupath_folder: Path | None) -> None:
    table = data / "cervix-tiles/labels.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    paths = {table.with_name("images") / row["image"]: row for row in rows}
    tested = [path for path, row in paths.items() if row["centre"] in SET_ASIDE]
    learnt = [path for path in paths if path not in tested and path.with_suffix(".geojson").exists()]
    whole = {row["image"] for row in rows if (row["diagnosis"], row["layout"]) == ("HSIL", "full")}
    qupath = QuPath(qupath_folder, out / "qupath") if qupath_folder else None
    project = qupath and qupath.make_project(out / "project", learnt, PIXEL_SIZE_UM)

    print(f"Trained on {len(learnt)} tiles, scored on {len(tested)}.")
    print("", "setting", *FIGURES, "full-thickness HSIL graded HSIL", "", sep=" | ")
    for trainer, recipe, classes in product(
        ["Python", "Groovy"][: 1 + bool(qupath)], ["texture", "paper"], [8, 3]
    ):
        name = f"{trainer}-{recipe}-{classes}"
        if trainer == "Groovy":
            qupath.script("train_classifier.groovy", project, classes, recipe, name, timeout=3600)
            classifier = project.parent / f"classifiers/pixel_classifiers/{name}.json"
        else:
            classifier = cervipath.train_classifier(learnt, classes, recipe, pixel_size_um=PIXEL_SIZE_UM)
        graded = cervipath.grade_cohort(tested, classifier, out / name, pixel_size_um=PIXEL_SIZE_UM)
        figures = cervipath.evaluate(out / name, table).figures
        called = [row.grade == "HSIL" for row in graded if row.slide in whole]
        cells = [estimate_text(figures[figure]) for figure in FIGURES]
        print("", name, *cells, f"{sum(called)} of {len(called)}", "", sep=" | ", flush=True)


def score_benign_slides(data: Path, out: Path) -> None:
    slides = [
        data / "slides" / name for name in ("oesophagus-papillae.tif", "oesophagus-reactive.tif", "skin.svs")
    ]
    classifier = cervipath.train_classifier(
        [data / "cervix-tiles/images", slides[0]], pixel_size_um=PIXEL_SIZE_UM
    )
    print("\n| Slide | Grade | Epithelium assessed | False HSIL per 10 mm | Review per 10 mm |")
    for path in slides:
        result = cervipath.grade_slide(path, classifier, out=out / path.stem)
        length_mm, grades = result.assessment.assessed_length_um / 1000, [f.grade for f in result.findings]
        rates = (f"{10 * grades.count(grade) / length_mm:.1f}" for grade in ("HSIL", "Review"))
        print("", path.name, result.grade, f"{length_mm:.1f} mm", *rates, "", sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--qupath", type=Path, help="an install, to score the Groovy trainer too")
    options = parser.parse_args()
    score_benign_slides(options.data, options.out)
    score_tiles(options.data.resolve(), options.out.resolve(), options.qupath)
