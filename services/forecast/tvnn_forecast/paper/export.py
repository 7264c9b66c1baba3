"""Writes a network as ONNX graphs, and checks them against torch before anyone can serve them."""

from torch import Tensor, nn

from tvnn_forecast.inference.card import FORECAST_GRAPH, OPERATOR_GRAPH
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.paper.network import TVNN, Result
from tvnn_forecast.paper.stepwise import StepwiseLocal


class _OperatorOnly(nn.Module):
    def __init__(self, local_module: StepwiseLocal) -> None:
        super().__init__()
        self.local_module = local_module

    def forward(self, context: Tensor) -> tuple[Tensor]:
        return (self.local_module.operator(context),)


def export(network: TVNN, contexts: Tensor) -> dict[str, bytes]:
    """Tracing on one of the `contexts` and checking on all shows that no size was baked in."""

    def graph(module: nn.Module, outputs: tuple[str, ...]) -> bytes:
        axes = dict.fromkeys(["context", *outputs], ("batch",))
        traced = trace(module, {"context": contexts[:1]}, outputs, axes)
        check(module, Graph(traced).run, {"context": contexts})
        return traced

    return {
        FORECAST_GRAPH: graph(network.eval(), Result._fields),
        OPERATOR_GRAPH: graph(_OperatorOnly(network.local_module).eval(), ("operator",)),
    }
