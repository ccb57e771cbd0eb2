"""Writes the op graphs in models/recipes, which are too repetitive to edit by hand."""

import json
import math
from pathlib import Path
from typing import Any

Op = dict[str, Any]

RECIPES = Path(__file__).parents[1] / "models" / "recipes"
PIXEL_SIZE_UM = 1.172


def stain_channels() -> list[Op]:
    """Haematoxylin and eosin, by Ruifrok and Johnston's method with QuPath's default vectors."""
    h, e = (0.651, 0.701, 0.290), (0.216, 0.801, 0.558)
    residual = tuple(h[i - 2] * e[i - 1] - h[i - 1] * e[i - 2] for i in range(3))
    return _deconvolved("H&E default", {"Hematoxylin": h, "Eosin": e, "Residual": residual})


def density_channels() -> list[Op]:
    """The optical density of red and of green, which needs no guess at a lab's stain vectors."""
    return _deconvolved("Optical density", {"Red OD": (1, 0, 0), "Green OD": (0, 1, 0), "Blue OD": (0, 0, 1)})


def _deconvolved(title: str, vectors: dict[str, tuple[float, ...]]) -> list[Op]:
    stains: Op = {"name": title, "maxRed": 255.0, "maxGreen": 255.0, "maxBlue": 255.0}
    for number, (name, vector) in enumerate(vectors.items(), start=1):
        unit = {key: round(part / math.hypot(*vector), 12) for key, part in zip("rgb", vector, strict=True)}
        stains[f"stain{number}"] = {**unit, "name": name, "isResidual": name == "Residual"}
    return [{"stains": stains, "stainNumber": number} for number in (1, 2)]


def channel(index: int) -> Op:
    return {"type": "op.channels.extract-channels", "channels": [index]}


def chain(*ops: Op) -> Op:
    steps = [step for op in ops for step in (op["ops"] if op["type"] == "op.core.sequential" else [op])]
    return {"type": "op.core.sequential", "ops": steps}


def merge(*ops: Op) -> Op:
    return {"type": "op.core.split-merge", "ops": list(ops)}


def combine(how: str, first: Op, second: Op) -> Op:
    return {"type": "op.core.split-combine", "combine": how, "op1": first, "op2": second}


def divide(top: Op, bottom: Op) -> Op:
    return combine("DIVIDE", top, bottom)


def multiscale(sigma: float, *features: str) -> Op:
    return {"type": "op.filters.multiscale", "features": list(features), "sigmaX": sigma, "sigmaY": sigma}


def blur(sigma: float) -> Op:
    return {"type": "op.filters.gaussian", "sigmaX": sigma, "sigmaY": sigma}


def power(exponent: float) -> Op:
    return {"type": "op.core.pow", "power": exponent}


def plus(value: float) -> Op:
    return {"type": "op.core.add", "values": [value]}


def clip(low: float, high: float) -> Op:
    return {"type": "op.core.clip", "min": low, "max": high}


SQRT = {"type": "op.core.sqrt"}
LOG = {"type": "op.core.log"}


def recipe(channels: list[Op], op: Op, **settings: int) -> Op:
    features = {"type": "data.op.channels", "colorTransforms": channels, "op": op}
    return {"pixel_size_um": PIXEL_SIZE_UM, **settings, "features": features}


def paper() -> Op:
    channels = [{"channelName": name} for name in ("Red", "Green", "Blue")] + stain_channels()
    filters = multiscale(2.0, "GAUSSIAN", "LAPLACIAN", "STRUCTURE_TENSOR_COHERENCE", "HESSIAN_DETERMINANT")
    return recipe(channels, merge(filters), samples=100_000, most_nodes=3_000_000, restainings=0)


def texture() -> Op:
    """Ratios of pooled curvature in log optical density, in which stain strength cancels.

    Red shows mostly nuclei. Green shows cytoplasm too, and so the halo of a koilocyte.
    """
    shapes = [feature for pool in (blur(8.0), blur(20.0)) for feature in _shape_features(pool)]
    # Unpooled, so that the free surface stays sharp, and clipped, so that it tells only glass from tissue.
    not_glass = chain(channel(1), blur(1.5), clip(0, 0.12))
    op = merge(chain(plus(0.1), LOG, merge(*shapes)), not_glass)
    return recipe(density_channels(), op, samples=100_000, most_nodes=60_000, restainings=2)


def _shape_features(pool: Op) -> list[Op]:
    def size_at(sigma: float) -> Op:
        return chain(multiscale(sigma, "LAPLACIAN"), power(2), SQRT, pool, plus(1e-6))

    features = []
    for sigma in (0.8, 1.5, 2.5):
        curvature, size = multiscale(sigma, "LAPLACIAN"), size_at(sigma)
        energy = chain(curvature, power(2), pool, plus(1e-12))
        largest, smallest = (multiscale(sigma, f"HESSIAN_EIGENVALUE_{end}") for end in ("MAX", "MIN"))
        named = {
            "grain": size if sigma == 1.5 else divide(size, size_at(1.5)),
            "sparseness": divide(chain(energy, SQRT), size),
            "elongation": divide(chain(combine("SUBTRACT", largest, smallest), pool), size),
            "skew": divide(chain(curvature, power(3), pool), chain(energy, power(1.5))),
            "dark blobs": divide(chain(largest, clip(-100, 0), pool), size),
            "saddles": divide(chain(multiscale(sigma, "HESSIAN_DETERMINANT"), clip(-100, 0), pool), energy),
        }
        features += named.values()
    return features


def recipe_texts() -> dict[str, str]:
    return {
        f"{make.__name__}.json": json.dumps(make(), separators=(",", ":")) + "\n" for make in (paper, texture)
    }


if __name__ == "__main__":
    for name, text in recipe_texts().items():
        (RECIPES / name).write_text(text, encoding="utf-8")
