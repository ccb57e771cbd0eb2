"""The patch model on the TissueNet tiles: LSIL and HSIL against normal, in three folds by laboratory.

python benchmarks/patches_accuracy.py DATA OUT [PRESET]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy.folds import FOLDS, PIXEL_SIZE_UM, fold_of

from cervipath.evaluation.bootstrap import bootstrap
from cervipath.evaluation.metrics import auc
from cervipath.patches.recipe import load_recipe
from cervipath.patches.table import read_patch_table
from cervipath.patches.training import fit


def read_tiles(data: Path) -> pd.DataFrame:
    tiles = pd.read_csv(data / "cervix-tiles/labels.csv").query("diagnosis != 'invasive'")
    return tiles.assign(
        image=[(data / "cervix-tiles/images" / name).resolve() for name in tiles.image],
        label=(tiles.diagnosis != "normal").astype(int),
        patient=tiles.slide,
    )


def main(data: Path, out: Path, preset: str = "cpu") -> None:
    out.mkdir(parents=True, exist_ok=True)
    tiles = read_tiles(data)
    tiles.to_csv(out / "tiles.csv", index=False)
    table, recipe = read_patch_table(out / "tiles.csv", PIXEL_SIZE_UM), load_recipe(preset)
    samples, folds = table.samples(table.preprocessing(recipe)), tiles.centre.map(fold_of).to_numpy()
    for fold in FOLDS:
        start, test = time.perf_counter(), np.flatnonzero(folds == fold)
        scores = fit(samples, np.flatnonzero(folds != fold), recipe).probabilities(samples, test)
        value, low, high = _auc(samples.labels[test], scores, samples.patients[test])
        seconds = time.perf_counter() - start
        print(
            f"{fold}: {len(test)} tiles, AUC {value:.3f} ({low:.2f} to {high:.2f}), {seconds:.0f} s",
            flush=True,
        )


def _auc(truth: np.ndarray, scores: np.ndarray, slides: np.ndarray) -> tuple[float, float, float]:
    return bootstrap(lambda drawn: {"auc": auc(truth[drawn], scores[drawn])}, slides)["auc"]


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
