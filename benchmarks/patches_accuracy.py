"""The patch model on the TissueNet tiles: LSIL and HSIL against normal, split by slide.

    python benchmarks/patches_accuracy.py DATA OUT variants   # compares recipes, on the tuning slides only
    python benchmarks/patches_accuracy.py DATA OUT report     # the cpu preset, the ablation and the baselines

Slides whose name has an even CRC-32 are for tuning. The others chose nothing.
"""

import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import cervipath
from cervipath.evaluation.bootstrap import Estimate, bootstrap
from cervipath.evaluation.folds import auc_difference
from cervipath.evaluation.metrics import auc
from cervipath.patches.probe import FeatureStore
from cervipath.patches.recipe import load_recipe
from cervipath.patches.table import read_patch_table
from cervipath.patches.training import fit
from cervipath.support.progress import no_progress

PIXEL_SIZE_UM = 1.172
UNFROZEN = {"epochs": 4, "trainable_share": 0.35}
VARIANTS = {
    "cpu preset": {},
    "one view of each patch": {"probe_views": 1},
    "patients balanced": {"balance_patients": True},
    "no stain augmentation": {"stain_jitter": 0},
    "Macenko": {"macenko": True},
    "then unfrozen": UNFROZEN,
    "then unfrozen, weights averaged": UNFROZEN | {"average_weights": True},
}


def tiles(data: Path) -> pd.DataFrame:
    table = pd.read_csv(data / "cervix-tiles" / "labels.csv").query("diagnosis != 'invasive'")
    return table.assign(
        image=[(data / "cervix-tiles" / "images" / name).resolve() for name in table.image],
        label=(table.diagnosis != "normal").astype(int),
        patient=table.slide,
        tuning=[zlib.crc32(name.encode()) % 2 == 0 for name in table.slide],
    )


def shown(estimate: Estimate, sign: str = "") -> str:
    return "{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(*estimate, s=sign)


def variants(data: Path, out: Path) -> None:
    tiles(data).query("tuning").to_csv(out / "tuning.csv", index=False)
    table, stores, scores = read_patch_table(out / "tuning.csv", PIXEL_SIZE_UM), {}, {}
    for name, changes in VARIANTS.items():
        recipe = load_recipe("cpu").but(**changes)
        samples = table.samples(table.preprocessing(recipe))
        store = stores.setdefault((recipe.macenko, recipe.stain_jitter), FeatureStore(samples, recipe, 0))
        scores[name] = np.zeros(len(samples.labels))
        for test in samples.folds(samples.everything, 5, 0):
            fitted = fit(samples, np.setdiff1d(samples.everything, test), recipe, store=store)
            scores[name][test] = (
                fitted.probabilities(samples, test)
                if recipe.epochs
                else store.probabilities(fitted.network, test, no_progress)
            )
        change = auc_difference(samples.labels, samples.patients, scores[name], scores["cpu preset"])
        print(f"{name}: {auc(samples.labels, scores[name]):.3f}, change {shown(change, '+')}", flush=True)


def report(data: Path, out: Path) -> None:
    table = tiles(data)
    table.to_csv(out / "tiles.csv", index=False)
    cytology = cervipath.pretrain_patch_model(data / "cytology" / "cric", out / "cric")
    print(f"Pretraining: validation AUC {cytology.validation_auc:.3f}", flush=True)
    results = cervipath.evaluate_patch_model(
        out / "tiles.csv", out / "evaluation", cytology=out / "cric", pixel_size_um=PIXEL_SIZE_UM
    )
    for part, rows in {"All slides": table.label >= 0, "Slides that chose nothing": ~table.tuning}.items():
        truth, slides = table.label[rows].to_numpy(), table.slide[rows].to_numpy()
        print(f"{part}: {len(truth)} tiles, {len(set(slides))} slides")
        scores = {name: result.probabilities[rows] for name, result in results.items()}
        for name, own in scores.items():
            change = auc_difference(truth, slides, own, scores["ImageNet"])
            print(f"  {name}: {shown(interval(truth, slides, own))}, against ImageNet {shown(change, '+')}")


def interval(truth: np.ndarray, slides: np.ndarray, scores: np.ndarray) -> Estimate:
    return bootstrap(lambda drawn: {"auc": auc(truth[drawn], scores[drawn])}, slides)["auc"]


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    {"variants": variants, "report": report}[sys.argv[3]](Path(sys.argv[1]), Path(sys.argv[2]))
