"""QuPath's 2D multiscale features, with its own filter taps."""

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.expression import Expressions, Op
from cervipath.forest.refusal import cannot_run

_SOBEL_SMOOTH, _SOBEL_SLOPE = (1, 2, 1), (-1, 0, 1)


def _derivative_taps(sigma: float, order: int) -> NDArray[np.float64]:
    """Cut off at four sigma and not renormalised, as in QuPath."""
    x = np.arange(-int(4 * sigma), int(4 * sigma) + 1)
    bell = np.exp(-(x**2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))
    return bell * (1, -x / sigma**2, (x**2 - sigma**2) / sigma**4)[order]


def multiscale_feature(graph: Expressions, plane: int, name: str, sigma_x: float, sigma_y: float) -> int:
    def derivative(of: int, x_order: int = 0, y_order: int = 0) -> int:
        return graph.filtered(of, _derivative_taps(sigma_x, x_order), _derivative_taps(sigma_y, y_order))

    def product(a: int, b: int) -> int:
        return graph.add(Op.MULTIPLY, a, b)

    def hessian() -> tuple[int, int, int]:
        return derivative(plane, 2, 0), derivative(plane, 1, 1), derivative(plane, 0, 2)

    def structure_tensor() -> tuple[int, int, int]:
        dx = graph.filtered(plane, _SOBEL_SLOPE, _SOBEL_SMOOTH)
        dy = graph.filtered(plane, _SOBEL_SMOOTH, _SOBEL_SLOPE)
        return derivative(product(dx, dx)), derivative(product(dx, dy)), derivative(product(dy, dy))

    sign = 1 if name.endswith("_MAX") else -1
    match name:
        case "GAUSSIAN":
            return derivative(plane)
        case "LAPLACIAN":
            return graph.add(Op.ADD, derivative(plane, 2, 0), derivative(plane, 0, 2))
        case "WEIGHTED_STD_DEV":
            mean, mean_square = derivative(plane), derivative(product(plane, plane))
            return graph.add(Op.SQRT, graph.add(Op.SUBTRACT, mean_square, product(mean, mean)))
        case "GRADIENT_MAGNITUDE":
            dx, dy = derivative(plane, 1, 0), derivative(plane, 0, 1)
            return graph.add(Op.SQRT, graph.add(Op.ADD, product(dx, dx), product(dy, dy)))
        case "STRUCTURE_TENSOR_EIGENVALUE_MAX" | "STRUCTURE_TENSOR_EIGENVALUE_MIN":
            return graph.add(Op.EIGENVALUE, *structure_tensor(), values=[sign])
        case "STRUCTURE_TENSOR_COHERENCE":
            return graph.add(Op.COHERENCE, *structure_tensor())
        case "HESSIAN_DETERMINANT":
            return graph.add(Op.DETERMINANT, *hessian())
        case "HESSIAN_EIGENVALUE_MAX" | "HESSIAN_EIGENVALUE_MIN":
            return graph.add(Op.EIGENVALUE, *hessian(), values=[sign])
    raise cannot_run(f"the feature {name}")
