"""Removes the arithmetic on shapes that tracing leaves in a graph, a fifth of its nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.utils
from numpy.typing import NDArray

from tvnn_forecast.inference.runtime import Graph


def with_fixed_reshapes(graph: bytes, probes: Sequence[Mapping[str, NDArray[Any]]]) -> bytes:
    """ONNX can say "as in the input" (0) and "the rest" (-1) of an axis, and torch only the latter.

    Which holds is read off the `probes`, whose free axes must all differ in size.
    """
    model, spy = onnx.load_from_string(graph), onnx.load_from_string(graph)
    reshapes = [node for node in model.graph.node if node.op_type == "Reshape"]
    del spy.graph.output[:]
    for index, name in enumerate(n for node in reshapes for n in (node.input[0], node.output[0])):
        spy.graph.node.append(onnx.helper.make_node("Shape", [name], [f"shape {index}"]))
        spy.graph.output.append(onnx.helper.make_empty_tensor_value_info(f"shape {index}"))
    runner = Graph(spy.SerializeToString())
    shapes = [np.transpose(each) for each in zip(*(runner.run(**p) for p in probes), strict=True)]
    for node, before, after in zip(reshapes, shapes[::2], shapes[1::2], strict=True):
        target = [_axis(sizes, before[at : at + 1]) for at, sizes in enumerate(after)]
        if target.count(-1) <= 1:
            node.input[1] = f"{node.output[0]} shape"
            fixed = onnx.numpy_helper.from_array(np.array(target, np.int64), node.input[1])
            model.graph.initializer.append(fixed)
            del node.attribute[:]  # `allowzero` would take a 0 literally.
    names = ([each.name for each in side] for side in (model.graph.input, model.graph.output))
    return bytes(onnx.utils.Extractor(model).extract_model(*names).SerializeToString())


def _axis(sizes: NDArray[Any], before: NDArray[Any]) -> int:
    if (sizes == sizes[0]).all():
        return int(sizes[0])
    return 0 if len(before) and (sizes == before[0]).all() else -1
