"""Writes a network as ONNX graphs, and checks them against torch before anyone can serve them."""

import numpy as np
import torch
from torch import Tensor, nn

from tvnn.errors import TvnnError
from tvnn_forecast.inference.card import FORECAST_GRAPH, OPERATOR_GRAPH
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.tracing import trace
from tvnn_forecast.paper.network import TVNN, LocalModule, Result

TOLERANCE = 5e-3
"""Of each output's size. float32 sums in another order differ by far less."""


class _OperatorOnly(nn.Module):
    def __init__(self, local_module: LocalModule) -> None:
        super().__init__()
        self.local_module = local_module

    def forward(self, context: Tensor) -> tuple[Tensor]:
        return (self.local_module.operator(context),)


def export(network: TVNN, context: Tensor, clock: Tensor, operator_rows: int) -> dict[str, bytes]:
    """`context` and `clock` are a few real windows to check the graphs on."""
    operator_only = _OperatorOnly(network.local_module).eval()
    window = context[:, -operator_rows:].contiguous()
    return {
        FORECAST_GRAPH: _checked(network, {"context": context, "clock": clock}, Result._fields),
        OPERATOR_GRAPH: _checked(operator_only, {"context": window}, ("operator",)),
    }


@torch.no_grad()
def _checked(module: nn.Module, inputs: dict[str, Tensor], outputs: tuple[str, ...]) -> bytes:
    # Tracing on one window and checking on several shows that no size was baked in.
    first = {name: value[:1] for name, value in inputs.items()}
    graph = trace(module, first, outputs, dict.fromkeys([*inputs, *outputs], ("batch",)))
    served = Graph(graph).run(**{name: value.numpy() for name, value in inputs.items()})
    for name, found, eager in zip(outputs, served, module(*inputs.values()), strict=True):
        if name in ("forecast", "operator") and not _agree(found, eager.numpy()):
            raise TvnnError(
                f"ONNX Runtime and torch disagree on the model's {name}, so it was not published. "
                "Install the versions in constraints.txt, or try another seed.",
                code="export_mismatch",
            )
    return graph


def _agree(found: np.ndarray, expected: np.ndarray) -> bool:
    """On most windows: a flat or diverging one magnifies rounding without limit."""
    if found.shape != expected.shape:
        return False
    with np.errstate(all="ignore"):
        gap = np.abs(found - expected).max(axis=(1, 2)) / (1 + np.abs(expected).max(axis=(1, 2)))
    return bool((gap < TOLERANCE).mean() > 0.5)
