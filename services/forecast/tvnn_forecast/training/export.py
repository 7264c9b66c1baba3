"""Writes an adapted model's ONNX graphs, and checks each against torch."""

from collections.abc import Iterator, Mapping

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


def network_graph(start: Combination, tuned: Combination | None) -> bytes:
    """The pretrained graph with the head `start`, and with a `tuned` one beside it.

    Weights are swapped in by name, so nothing is traced. The heads share all that comes before.
    """
    model, network = onnx.load(weights.FOLDER / weights.GRAPH), load_network()
    graph, initializers = model.graph, {each.name: each for each in model.graph.initializer}
    for name, value in _named(start, graph):
        initializers[name].raw_data = value.numpy().tobytes()
    last = len(graph.output) * bool(tuned)
    if tuned:
        _add_head(graph, dict(_named(tuned, graph)))
    written: bytes = model.SerializeToString()
    network.combination, values = tuned or start, torch.randn(2, 3, weights.STEPS).double()
    calendar, steps = torch.zeros(2, 2), torch.arange(7)
    inputs = {"values": values, "calendar": calendar, "steps": steps, "scores": SCORES}
    inputs["signed"] = torch.zeros(6, 1, dtype=torch.bool)
    check(ServedNetwork(network), lambda **given: Graph(written).run(**given)[last:], inputs)
    return written


def _named(head: Combination, graph: onnx.GraphProto) -> Iterator[tuple[str, Tensor]]:
    """Its weights, by the names of their initializers."""
    initializers, nodes = {each.name for each in graph.initializer}, {n.name: n for n in graph.node}
    for key, value in head.state_dict().items():
        if (name := f"network.combination.{key}") in initializers:
            yield name, value
        else:
            # The exporter turns a Linear on a 3-D input into a MatMul, which it names after the
            # layer. The weight is that node's second input, transposed.
            product = nodes[f"/network/combination/{key.removesuffix('.weight')}/MatMul"]
            yield product.input[1], value.T


def _add_head(graph: onnx.GraphProto, tuned: Mapping[str, Tensor]) -> None:
    """Repeats the outputs, from a copy of every node that depends on these weights."""
    copies = {name: f"tuned {name}" for name in tuned}
    for name, value in tuned.items():
        graph.initializer.append(onnx.numpy_helper.from_array(value.numpy(), copies[name]))
    for node in list(graph.node):
        if copies.keys() & node.input:
            copies |= {name: f"tuned {name}" for name in node.output}
            graph.node.append(node)
            copy = graph.node[-1]
            copy.name = f"tuned {node.name}" if node.name else ""
            copy.input[:] = [copies.get(name, name) for name in node.input]
            copy.output[:] = [copies[name] for name in node.output]
    for output in list(graph.output):
        graph.output.append(output)
        graph.output[-1].name = name = f"tuned {output.name}"
        if output.name not in copies:
            graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))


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
