"""Writes a pretrained network's weights and its two ONNX graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.utils
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from tvnn_forecast import weights
from tvnn_forecast.inference.card import GraphSpec
from tvnn_forecast.inference.runners.quantile_operators import SEGMENT, rows_behind
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.model.served import ServedNetwork, ServedOperator
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.pretraining.corpus import Pool

FREE_AXES = {
    "values": ("tables", "columns", "rows"),
    "calendar": ("tables",),
    "steps": ("steps",),
    "scores": ("levels",),
}
FREE_OPERATOR_AXES = {
    "windows": ("batch", "rows", "components"),
    "weights": ("batch", "one", "pairs"),
    "cells": ("observables", "states"),
}
SPEC = GraphSpec(
    interface="quantile-1",
    context=weights.CONTEXT,
    graph_steps=weights.STEPS,
    min_rows=weights.LEAST_ROWS,
    segment=SEGMENT,
    operator_rows=rows_behind(SEGMENT),
    operator_size=weights.OPERATOR_SIZE,
)
PROBES = (3, 7, 192, 11), (5, 2, 832, 29)


def write_files(network: TVNN, folder: Path) -> None:
    """Weights are rounded to float16, which halves their file. The graph gets the same ones."""
    rounded = {name: value.half().contiguous() for name, value in network.state_dict().items()}
    network.load_state_dict(rounded)
    served = ServedNetwork(network).eval()
    graph = trace(served, _inputs(2, 3, 128, 5), served.OUTPUTS, FREE_AXES)
    graph = _fold_reshapes(graph, [_arrays(_inputs(*sizes)) for sizes in PROBES])
    check(served, Graph(graph).run, _inputs(5, 4, 448, 17))
    example = {
        "windows": torch.ones(1, 4, 1).double(),
        "weights": torch.ones(1, 1, 2).double(),
        "cells": torch.zeros(weights.OPERATOR_SIZE - 1, 3).long(),
    }
    operator = trace(ServedOperator(), example, ("operator",), FREE_OPERATOR_AXES)
    (folder / weights.WEIGHTS).write_bytes(safetensors.torch.save(rounded))
    (folder / weights.SPEC).write_text(SPEC.model_dump_json(indent=2) + "\n")
    (folder / weights.GRAPH).write_bytes(graph)
    (folder / weights.OPERATOR_GRAPH).write_bytes(operator)


def _inputs(tables: int, columns: int, rows: int, steps: int) -> dict[str, Tensor]:
    rng = np.random.default_rng(0)
    context, calendar, _ = Pool(rng, 1, rows).sample(rng, tables, columns, rows // 2, rows)
    return {
        "values": torch.from_numpy(context).double(),
        "calendar": torch.from_numpy(calendar),
        "steps": torch.arange(steps),
        "scores": torch.linspace(-3, 3, steps + 1).double(),
    }


def _arrays(inputs: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in inputs.items()}


def _fold_reshapes(graph: bytes, probes: Sequence[Mapping[str, NDArray[Any]]]) -> bytes:
    """Removes the arithmetic on shapes that tracing leaves in a graph, a fifth of its nodes.

    ONNX can say "as in the input" (0) and "the rest" (-1) of an axis, and torch only the latter.
    Which holds is read off the `probes`, whose free axes must all differ in size.
    """
    model, probe = onnx.load_from_string(graph), onnx.load_from_string(graph)
    reshapes = [node for node in model.graph.node if node.op_type == "Reshape"]
    del probe.graph.output[:]
    for index, name in enumerate(n for node in reshapes for n in (node.input[0], node.output[0])):
        probe.graph.node.append(onnx.helper.make_node("Shape", [name], [f"shape {index}"]))
        probe.graph.output.append(onnx.helper.make_empty_tensor_value_info(f"shape {index}"))
    runner = Graph(probe.SerializeToString())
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
