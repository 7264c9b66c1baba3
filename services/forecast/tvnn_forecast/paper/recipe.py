"""Gives the paper recipe its rows, scores it on the newest, and gathers what serving needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import safetensors.torch
import torch

from tvnn.progress import Progress, between
from tvnn.schemas.training import TrainSettings
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference.card import NETWORK_CONFIG, NETWORK_WEIGHTS, SERVING_ARRAYS, Fitted
from tvnn_forecast.inference.runners.point_arrays import Scaling, ServingArrays
from tvnn_forecast.inference.runners.quantile_operators import SEGMENT, SUMMARY_SIZE, Coordinates
from tvnn_forecast.paper.calibrate import calibrate
from tvnn_forecast.paper.corpus import Corpus
from tvnn_forecast.paper.export import export
from tvnn_forecast.paper.fit import fit_paper
from tvnn_forecast.paper.held_out import HeldOut
from tvnn_forecast.paper.stepwise import CONTEXT_SEGMENTS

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
    files = export(fit.network, contexts[:: -(-len(contexts) // 9)])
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
    weights = {name: value.contiguous() for name, value in fit.network.state_dict().items()}
    files[NETWORK_WEIGHTS] = safetensors.torch.save(weights)
    files[NETWORK_CONFIG] = config.model_dump_json(indent=1).encode()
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
