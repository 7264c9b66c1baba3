"""The paper recipe as a job: fits the network, scores it on the newest rows, and exports it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from tvnn.progress import Progress, between
from tvnn.schemas.training import TrainSettings
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference.card import FORECAST_GRAPH, OPERATOR_GRAPH, SERVING_ARRAYS, Fitted
from tvnn_forecast.inference.runners.point_arrays import Scaling, ServingArrays
from tvnn_forecast.inference.runners.quantile_operators import SEGMENT, SUMMARY_SIZE, Coordinates
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.paper.calibrate import calibrate
from tvnn_forecast.paper.corpus import Corpus, HeldOut
from tvnn_forecast.paper.fit import fit_paper
from tvnn_forecast.paper.network import CONTEXT_SEGMENTS, TVNN, LocalModule, Result

CUT = 0.8


def fit_as_published(
    frames: Sequence[Frame], coordinates: Coordinates, settings: TrainSettings, progress: Progress
) -> Fitted:
    segment, corpus, early = settings.segment or SEGMENT, Corpus.of(frames), Corpus.of(frames, CUT)
    validation = []
    for run in corpus.runs():
        if (late := np.flatnonzero(corpus.elapsed[run] > CUT)).size:
            validation.append(corpus.values[run][max(0, late[0] - CONTEXT_SEGMENTS * segment) :])
    training = [early.values[run] for run in early.runs()]
    fit = fit_paper(training, validation, settings, segment, between(progress, 0, 0.9))
    config = fit.config
    scaling = replace(
        Scaling.fit(corpus.values), center=fit.scaling.center, scale=fit.scaling.scale
    )

    held = HeldOut.after(corpus, CUT, min(settings.horizon, config.steps))
    past = corpus.past(held.origins, config.context, absent=early.mean)
    contexts = torch.tensor(scaling.apply(past)).float()
    with torch.no_grad():
        made = fit.network(contexts).forecast[:, : held.truth.shape[1]]
    forecast = scaling.undo(made.double().nan_to_num().clamp(-1e6, 1e6).numpy())

    progress(0.95, "Exporting and checking the graph")
    files = _export(fit.network, contexts[:: -(-len(contexts) // 9)])
    basis: Floats = coordinates.components / coordinates.sizes
    basis = basis if config.columns > SUMMARY_SIZE else np.eye(config.columns)
    files[SERVING_ARRAYS] = ServingArrays(
        scaling=scaling,
        errors=calibrate(corpus, held, forecast, scaling, config.context),
        summary_center=coordinates.center,
        summary_basis=basis / coordinates.spread[:, None],
        season=np.zeros((0, 0)),
        global_operator=fit.global_operator,
    ).dump()
    size = config.operator_size
    return Fitted(
        files,
        {
            "summary": f"The paper's recipe, at epoch {fit.best_epoch}: {size} × {size} operators "
            f"on segments of {segment} rows.",
            "graph_steps": config.steps,
            "segment": segment,
            "min_rows": 2 * segment,
            "full_rows": config.context,
            "context": config.context,
            "operator_rows": config.context,
            "operator_size": size,
            "validation": held.validation(forecast),
        },
    )


class _OperatorOnly(nn.Module):
    def __init__(self, local_module: LocalModule) -> None:
        super().__init__()
        self.local_module = local_module

    def forward(self, context: Tensor) -> tuple[Tensor]:
        return (self.local_module.operator(context),)


def _export(network: TVNN, contexts: Tensor) -> dict[str, bytes]:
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
