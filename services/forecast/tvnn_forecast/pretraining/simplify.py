"""Removes the arithmetic on shapes that tracing leaves in a graph, a sixth of its nodes.

What is redundant is read off runs on probes: inputs whose free axes all differ in size.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.utils
from numpy.typing import NDArray

from tvnn_forecast.inference.runtime import Graph, with_constants_folded

Probes = Sequence[Mapping[str, NDArray[Any]]]
VIEWS = "Reshape", "Flatten", "Squeeze", "Unsqueeze"


def simplified(graph: bytes, probes: Probes) -> bytes:
    model = onnx.load_from_string(with_constants_folded(graph))
    _share_sizes(model, probes)
    _fix_views(model, probes)
    names = ([each.name for each in side] for side in (model.graph.input, model.graph.output))
    model = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(*names)
    del model.graph.value_info[:]
    return with_constants_folded(model.SerializeToString())


def _share_sizes(model: onnx.ModelProto, probes: Probes) -> None:
    """Of the numbers that depend on shapes alone, each is computed once."""
    constants, sizes = {each.name for each in model.graph.initializer}, list[str]()
    for node in model.graph.node:
        if node.op_type == "Shape" or {*node.input} <= {*constants, *sizes}:
            sizes += node.output
    first: dict[str, str] = {}
    shared = {
        name: first.setdefault(repr([(each.dtype, each.tolist()) for each in values]), name)
        for name, values in zip(sizes, _probed(model, "Identity", sizes, probes), strict=True)
    }
    for node in model.graph.node:
        node.input[:] = [shared.get(name, name) for name in node.input]


def _fix_views(model: onnx.ModelProto, probes: Probes) -> None:
    """A chain of views becomes one `Reshape`, with a constant shape where ONNX can state one.

    It can say "as in the input" (0) and "the rest" (-1) of an axis, and torch only the latter.
    """
    views = {node.output[0]: node for node in model.graph.node if node.op_type in VIEWS}
    names = [*views, *(node.input[0] for node in views.values())]
    probed = map(np.transpose, _probed(model, "Shape", names, probes))
    shapes = dict(zip(names, probed, strict=True))
    for name, node in views.items():
        sources = [node.input[0]]
        while sources[0] in views:
            sources.insert(0, views[sources[0]].input[0])
        for source in sources:
            before = shapes[source]
            target = [_axis(sizes, before[at : at + 1]) for at, sizes in enumerate(shapes[name])]
            if target.count(-1) <= 1 and (node.op_type == "Reshape" or source != node.input[0]):
                fixed = onnx.numpy_helper.from_array(np.array(target, np.int64), f"{name} shape")
                model.graph.initializer.append(fixed)
                node.op_type, node.input[:] = "Reshape", [source, fixed.name]
                del node.attribute[:]  # `allowzero` would take a 0 literally.
                break


def _axis(sizes: NDArray[Any], before: NDArray[Any]) -> int:
    if (sizes == sizes[0]).all():
        return int(sizes[0])
    return 0 if len(before) and (sizes == before[0]).all() else -1


def _probed(
    model: onnx.ModelProto, operator: str, names: Sequence[str], probes: Probes
) -> list[tuple[NDArray[Any], ...]]:
    """For each named tensor, the operator's result on it in each probe."""
    copy = onnx.load_from_string(model.SerializeToString())
    del copy.graph.output[:]
    for index, name in enumerate(names):
        copy.graph.node.append(onnx.helper.make_node(operator, [name], [f"probe {index}"]))
        copy.graph.output.append(onnx.helper.make_empty_tensor_value_info(f"probe {index}"))
    graph = Graph(copy.SerializeToString())
    return list(zip(*(graph.run(**probe) for probe in probes), strict=True))
