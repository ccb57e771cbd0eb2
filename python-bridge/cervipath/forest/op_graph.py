"""Translating QuPath's image ops into expressions."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from cervipath.forest.expression import Expressions, Op
from cervipath.forest.multiscale import multiscale_feature
from cervipath.forest.refusal import cannot_run

ImageOp = dict[str, Any]

LARGEST_SIGMA = 100
MOST_FEATURES = 2000
MOST_STEPS = 50_000
WIDEST_REACH_PX = 1000
_SMALLEST_SIGMA = 0.01

_COMBINATIONS = {"ADD": Op.ADD, "SUBTRACT": Op.SUBTRACT, "MULTIPLY": Op.MULTIPLY, "DIVIDE": Op.DIVIDE}
_FUNCTIONS = {"core.log": Op.LOG, "core.exp": Op.EXP}


def op_name(op: ImageOp) -> str:
    """Returns an op's type without the categories that QuPath 0.2 left out."""
    return re.sub(r"^op\.((filters|ml|normalize|threshold)\.)?", "", op["type"])


def translate(graph: Expressions, op: ImageOp, planes: list[int]) -> list[int]:
    """The planes that `op` makes of `planes`, in QuPath's channel order."""
    outputs = _translate(graph, op, planes)
    if _reach_px(graph) > WIDEST_REACH_PX:
        raise cannot_run(f"filters that together reach further than {WIDEST_REACH_PX} pixels")
    return outputs


def _reach_px(graph: Expressions) -> float:
    """The margin that each tile must be read with."""
    reach: list[float] = []
    for node in graph.nodes:
        own = 4 * max(node.values) if node.op == Op.GAUSSIAN else 0
        own += len(node.values) // 2 if node.op == Op.FILTER_X else 0
        reach.append(own + max((reach[each] for each in node.inputs), default=0))
    return max(reach)


def _translate(graph: Expressions, op: ImageOp, planes: list[int]) -> list[int]:
    outputs = list(islice(_apply(graph, op, planes), MOST_FEATURES + 1))
    if len(outputs) > MOST_FEATURES or len(graph.nodes) > MOST_STEPS:
        raise cannot_run(f"more than {MOST_FEATURES} features or {MOST_STEPS} steps")
    return outputs


def _apply(graph: Expressions, op: ImageOp, planes: list[int]) -> Iterable[int]:
    match name := op_name(op):
        case "core.sequential":
            for step in op["ops"]:
                planes = _translate(graph, step, planes)
            return planes
        case "core.split-merge":
            return (plane for branch in op["ops"] for plane in _translate(graph, branch, planes))
        case "core.split-combine":
            sides = zip(*(_translate(graph, op[side], planes) for side in ("op1", "op2")), strict=True)
            return [graph.add(_COMBINATIONS[op["combine"]], *pair) for pair in sides]
        case "core.identity":
            return planes
        case "core.convert" if op["pixelType"] == "FLOAT32":
            return planes
        case "channels.extract-channels":
            return [planes[channel] for channel in op["channels"]]
        case "gaussian" if op["sigmaX"] == op["sigmaY"] == 0:
            return planes
        case "gaussian":
            return [graph.add(Op.GAUSSIAN, plane, values=_sigmas(op)) for plane in planes]
        case "multiscale":
            features, sigmas = op["features"], _sigmas(op)
            return (multiscale_feature(graph, plane, f, *sigmas) for plane in planes for f in features)
        case "core.add" | "core.subtract" | "core.multiply" | "core.divide":
            values = op["values"] * len(planes) if len(op["values"]) == 1 else op["values"]
            return [_linear(graph, name, *pair) for pair in zip(planes, values, strict=True)]
        case "core.clip":
            return [graph.add(Op.CLIP, plane, values=(op["min"], op["max"])) for plane in planes]
        case "core.sqrt":
            return [_power(graph, plane, 0.5) for plane in planes]
        case "core.pow":
            return [_power(graph, plane, op["power"]) for plane in planes]
        case "core.log" | "core.exp":
            return [graph.add(_FUNCTIONS[name], plane) for plane in planes]
        case "feature-preprocessor":
            return _preprocess(graph, op["preprocessor"], planes)
    raise cannot_run(f"the op {op['type']}")


def _sigmas(op: ImageOp) -> tuple[float, float]:
    sigmas = op["sigmaX"], op["sigmaY"]
    if not all(_SMALLEST_SIGMA <= sigma <= LARGEST_SIGMA for sigma in sigmas):
        raise cannot_run(f"{op['type']} with a sigma outside {_SMALLEST_SIGMA} to {LARGEST_SIGMA} pixels")
    return sigmas


def _linear(graph: Expressions, name: str, plane: int, value: float) -> int:
    if name in ("core.add", "core.subtract"):
        return graph.add(Op.LINEAR, plane, values=(1, value if name == "core.add" else -value))
    return graph.add(Op.LINEAR, plane, values=(value if name == "core.multiply" else 1 / value, 0))


def _power(graph: Expressions, plane: int, power: float) -> int:
    """The powers that recipes use become products and roots, which vectorise."""
    node = graph.nodes[plane]
    if power == 0.5 and node.op == Op.MULTIPLY and node.inputs[0] == node.inputs[1]:
        return graph.add(Op.ABS, node.inputs[0])
    if power == 0.5:
        return graph.add(Op.SQRT, plane)
    if power == 1:
        return plane
    if power in (1.5, 2, 3, 4):
        return graph.add(Op.MULTIPLY, _power(graph, plane, power - 1), plane)
    return graph.add(Op.POWER, plane, values=[power])


def _preprocess(graph: Expressions, preprocessor: dict[str, Any], planes: list[int]) -> list[int]:
    if preprocessor.get("pca"):
        raise cannot_run("PCA feature reduction")
    normaliser = preprocessor.get("normalizer")
    if not normaliser:
        return planes
    missing = normaliser.get("missingValue", math.nan)
    return [
        graph.add(Op.NORMALISE, plane, values=(offset, scale, missing))
        for plane, offset, scale in zip(planes, normaliser["offsets"], normaliser["scales"], strict=True)
    ]
