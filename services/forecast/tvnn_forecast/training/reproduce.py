"""Gives the paper recipe its rows, and scores it on the newest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from tvnn.progress import Progress, between
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast.inference.scaling import Scaling
from tvnn_forecast.paper.fit import fit_paper
from tvnn_forecast.paper.stepwise import CONTEXT_SEGMENTS
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.fitted import Fitted
from tvnn_forecast.training.held_out import HeldOut, held_origins, scattered_rows

SEGMENT = 8
CUT = 0.8


def fit_as_published(
    frames: Sequence[Frame], corpus: Corpus, settings: TrainSettings, progress: Progress
) -> Fitted:
    segment = settings.segment or SEGMENT
    if not len(origins := held_origins(corpus, CUT, 1.0)):
        raise scattered_rows()
    early = Corpus.of(frames, CUT)
    validation = []
    for run in corpus.runs():
        if (late := np.flatnonzero(corpus.elapsed[run] > CUT)).size:
            validation.append(corpus.values[run][max(0, late[0] - CONTEXT_SEGMENTS * segment) :])
    fit = fit_paper(
        [early.values[run] for run in early.runs()],
        validation,
        settings,
        segment,
        between(progress, 0, 0.9),
    )
    scaling = replace(
        Scaling.fit(corpus.values), center=fit.scaling.center, scale=fit.scaling.scale
    )
    past = corpus.past(origins, fit.config.context, absent=early.mean)
    contexts = torch.tensor(scaling.apply(past)).float()
    with torch.no_grad():
        forecast = fit.network(contexts, torch.tensor(corpus.clock(origins))).forecast
    steps, size = min(settings.horizon, fit.config.steps), fit.config.operator_size
    return Fitted(
        network=fit.network,
        config=fit.config,
        scaling=scaling,
        segment=segment,
        min_rows=2 * segment,
        full_rows=fit.config.context,
        operator_rows=fit.config.context,
        global_operator=fit.global_operator,
        held=HeldOut.at(corpus, origins, steps),
        held_forecast=scaling.undo(
            forecast[:, :steps].double().nan_to_num().clamp(-1e6, 1e6).numpy()
        ),
        held_disagreement=np.zeros(forecast[:, :steps].shape),
        summary=f"The paper's recipe, at epoch {fit.best_epoch}: {size} × {size} operators "
        f"on segments of {segment} rows.",
    )
