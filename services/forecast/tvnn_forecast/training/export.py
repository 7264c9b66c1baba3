"""Writes an adapted model's ONNX graphs, and checks each against torch."""

import numpy as np
import onnx
import torch
from torch import Tensor

from tvnn_forecast import weights
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.blend import Blend
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.coupled import CoupledOperator
from tvnn_forecast.model.network import load_network
from tvnn_forecast.model.related import RelatedRuns
from tvnn_forecast.model.served import ServedExpert, ServedNetwork
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.training.validation import SCORES
from tvnn_forecast.training.windows import Origins

FREE_AXES = {
    "values": ("tables", "columns", "rows"),
    "seen": ("series", "rows"),
    "floored": ("series",),
    "quantiles": ("series", "steps", "levels"),
    "steps": ("steps",),
    "scores": ("levels",),
    "columns": ("series",),
}


def network_graph(tuned: Combination) -> bytes:
    """The pretrained graph with the tuned weights swapped in by name, so no tracing is needed."""
    network, model = load_network(), onnx.load(weights.FOLDER / weights.GRAPH)
    initializers = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = {node.name: node for node in model.graph.node}
    for key, value in tuned.state_dict().items():
        name = f"network.combination.{key}"
        if name not in initializers:
            # The exporter turns a Linear on a 3-D input into a MatMul, which it names after the
            # layer. The weight is that node's second input, transposed.
            product = nodes[f"/network/combination/{key.removesuffix('.weight')}/MatMul"]
            name, value = product.input[1], value.T
        initializers[name].raw_data = value.numpy().tobytes()
    graph: bytes = model.SerializeToString()
    network.combination, values = tuned, torch.randn(2, 3, weights.STEPS).double()
    calendar, steps = torch.zeros(2, 2), torch.arange(7)
    inputs = {"values": values, "calendar": calendar, "steps": steps, "scores": SCORES}
    check(ServedNetwork(network), Graph(graph).run, inputs)
    return graph


def expert_graph(expert: CoupledOperator | RelatedRuns, blend: Blend, origins: Origins) -> bytes:
    """Checking on inputs of other sizes shows that tracing baked in none."""
    served, coupled = ServedExpert(expert, blend).eval(), isinstance(expert, CoupledOperator)
    traced, checked = (origins.contexts(_examples(origins, n), coupled) for n in (2, 3))
    traced = torch.cat([traced, traced], dim=2)
    graph = trace(served, _inputs(traced, 5, SCORES[-3:]), ("blended", "weights"), FREE_AXES)
    check(served, Graph(graph).run, _inputs(checked, 7, SCORES))
    return graph


def _examples(origins: Origins, count: int) -> np.ndarray:
    return np.linspace(0, len(origins.frame) - 1, count + 1).astype(np.int64)[1:]


def _inputs(values: Tensor, steps: int, scores: Tensor) -> dict[str, Tensor]:
    """With wide bands about zero in the place of the network's, so that the expert counts."""
    series = values.flatten(0, 1)
    sizes = series.nan_to_num().abs().amax(dim=1)[:, None, None]
    return {
        "values": values,
        "seen": (series == series).float(),
        "floored": torch.zeros(len(series), 1, dtype=torch.bool),
        "quantiles": (sizes * scores).repeat(1, steps, 1),
        "steps": torch.arange(steps),
        "scores": scores,
        "columns": torch.arange(len(series)) % values.shape[1],
    }
