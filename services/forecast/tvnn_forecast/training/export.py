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
from tvnn_forecast.model.served import ServedNetwork, ServedProposal
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.training.trials import SCORES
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
    """The pretrained graph with the tuned weights in the place of its own: no tracing is needed."""
    network, model = load_network(), onnx.load(weights.FOLDER / weights.GRAPH)
    swaps = {}
    for before, after in zip(network.combination.parameters(), tuned.parameters(), strict=True):
        for old, new in (before, after), (before.t(), after.t()):
            swaps[old.detach().numpy().tobytes()] = new.detach().numpy().tobytes()
    for tensor in model.graph.initializer:
        if tensor.raw_data in swaps:
            tensor.raw_data = swaps[tensor.raw_data]
    graph: bytes = model.SerializeToString()
    network.combination, values = tuned, torch.randn(2, 3, weights.STEPS).double()
    calendar, steps = torch.zeros(2, 2), torch.arange(7)
    inputs = {"values": values, "calendar": calendar, "steps": steps, "scores": SCORES}
    check(ServedNetwork(network), Graph(graph).run, inputs)
    return graph


def proposal_graph(
    proposer: CoupledOperator | RelatedRuns, blend: Blend, origins: Origins
) -> bytes:
    """Checking on inputs of other sizes shows that tracing baked in none."""
    served, coupled = ServedProposal(proposer, blend).eval(), isinstance(proposer, CoupledOperator)
    traced, checked = (origins.contexts(_examples(origins, n), coupled) for n in (2, 3))
    traced = torch.cat([traced, traced], dim=2)
    graph = trace(served, _inputs(traced, 5, SCORES[-3:]), ("blended", "weights"), FREE_AXES)
    check(served, Graph(graph).run, _inputs(checked, 7, SCORES))
    return graph


def _examples(origins: Origins, count: int) -> np.ndarray:
    return np.linspace(0, len(origins.frame) - 1, count + 1).astype(np.int64)[1:]


def _inputs(values: Tensor, steps: int, scores: Tensor) -> dict[str, Tensor]:
    """With wide bands about zero in the place of the network's, so that the proposal counts."""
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
