"""An int8 model in floating point. A GPU has no int8 kernels here, and rounding only slows it."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def without_rounding(content: bytes) -> bytes:
    """Weights are scaled back once, and each rounding of activations leaves only its clipping."""
    model = onnx.load_from_string(content)
    graph = model.graph
    stored = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    constants, nodes = dict(stored), []
    for node in graph.node:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            nodes.append(node)
            continue
        source, output = node.input[0], node.output[0]
        scale, zero = stored[node.input[1]], stored[node.input[2]]
        if node.op_type == "QuantizeLinear":
            limits, ends = np.iinfo(zero.dtype), [f"{output}.least", f"{output}.most"]
            for name, end in zip(ends, (limits.min, limits.max), strict=True):
                constants[name] = np.array((end - int(zero)) * scale, np.float32)
            nodes.append(helper.make_node("Clip", [source, *ends], [output]))
        elif source in stored:
            axis = next((each.i for each in node.attribute if each.name == "axis"), 1)
            shape = [-1 if index == axis % stored[source].ndim else 1 for index in range(stored[source].ndim)]
            if scale.size > 1:
                scale, zero = scale.reshape(shape), zero.reshape(shape)
            constants[output] = (stored[source].astype(np.float32) - zero.astype(np.float32)) * scale
        else:
            nodes.append(helper.make_node("Identity", [source], [output]))
    used = {name for node in nodes for name in node.input}
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))
    return model.SerializeToString()
