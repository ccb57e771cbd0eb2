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
    stains: Op = {"name": "H&E default", "maxRed": 255.0, "maxGreen": 255.0, "maxBlue": 255.0}
    for number, (name, vector) in enumerate({"Hematoxylin": h, "Eosin": e, "Residual": residual}.items(), 1):
        unit = {key: round(part / math.hypot(*vector), 12) for key, part in zip("rgb", vector, strict=True)}
        stains[f"stain{number}"] = {**unit, "name": name, "isResidual": name == "Residual"}
    return [{"stains": stains, "stainNumber": number} for number in (1, 2)]


def chain(*ops: Op) -> Op:
    steps = [step for op in ops for step in (op["ops"] if op["type"] == "op.core.sequential" else [op])]
    return {"type": "op.core.sequential", "ops": steps}


def merge(*ops: Op) -> Op:
    return {"type": "op.core.split-merge", "ops": list(ops)}


def combine(how: str, first: Op, second: Op) -> Op:
    return {"type": "op.core.split-combine", "combine": how, "op1": first, "op2": second}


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


def recipe(channels: list[Op], op: Op, **settings: int) -> Op:
    features = {"type": "data.op.channels", "colorTransforms": channels, "op": op}
    return {"pixel_size_um": PIXEL_SIZE_UM, **settings, "features": features}


def paper() -> Op:
    channels = [{"channelName": name} for name in ("Red", "Green", "Blue")] + stain_channels()
    filters = multiscale(2.0, "GAUSSIAN", "LAPLACIAN", "STRUCTURE_TENSOR_COHERENCE", "HESSIAN_DETERMINANT")
    return recipe(channels, merge(filters), samples=100_000, most_nodes=3_000_000)


def texture() -> Op:
    """Ratios of pooled curvature, in which stain strength cancels."""
    features = []
    for pool in (blur(8.0), blur(20.0)):
        density = chain(pool, clip(0, 100), plus(0.05))
        features.append(density)
        for sigma in (0.8, 1.5, 2.5, 4.0):
            curvature = multiscale(sigma, "LAPLACIAN")
            size = chain(curvature, power(2), SQRT, pool, plus(1e-6))
            energy = chain(curvature, power(2), pool, plus(1e-12))
            largest, smallest = (multiscale(sigma, f"HESSIAN_EIGENVALUE_{end}") for end in ("MAX", "MIN"))
            features += [
                combine("DIVIDE", size, density),
                combine("DIVIDE", chain(energy, SQRT), size),
                combine("DIVIDE", chain(combine("SUBTRACT", largest, smallest), pool), size),
                combine("DIVIDE", chain(curvature, power(3), pool), chain(energy, power(1.5))),
            ]
    return recipe(stain_channels(), merge(*features), samples=100_000, most_nodes=300_000)


def recipe_texts() -> dict[str, str]:
    return {
        f"{make.__name__}.json": json.dumps(make(), separators=(",", ":")) + "\n" for make in (paper, texture)
    }


if __name__ == "__main__":
    for name, text in recipe_texts().items():
        (RECIPES / name).write_text(text, encoding="utf-8")
