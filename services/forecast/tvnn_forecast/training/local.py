"""Chooses the DMD module's delays, penalty and threshold on held-out rows, and fits K^r."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tvnn.series.arrays import Floats
from tvnn_forecast.model.dmd import ridge_operator
from tvnn_forecast.training.adaptive import AdaptiveConfig, AdaptiveLocal, gate, with_constant
from tvnn_forecast.training.folds import Fold
from tvnn_forecast.training.held_out import HeldOut

MOST_SIZE = 7
"""With the constant, an operator is at most 8 × 8: small enough to read, and to print whole."""
RIDGES = (1e-6, 1e-3, 1e-2)
THRESHOLDS = (0.25, 0.5, 1.0, 2.0, 4.0)
USUAL_THRESHOLD = 1.0


@dataclass(frozen=True)
class LocalChoice:
    config: AdaptiveConfig
    use_residual: bool = False

    @torch.no_grad()
    def fit(self, fold: Fold) -> AdaptiveLocal:
        module = AdaptiveLocal(self.config)
        module.components.copy_(fold.components(1)[:, : self.config.rank])
        if self.use_residual:
            module.residual.copy_(_residual(module, fold))
        return module


@torch.no_grad()
def choose_shape_of_local(
    folds: Sequence[Fold], held: HeldOut, start: AdaptiveConfig
) -> LocalChoice:
    """The module that forecasts best alone: its operator should describe the series well."""

    def loss(choice: LocalChoice) -> float:
        forecasts = []
        for fold in folds:
            module, past = choice.fit(fold), fold.held.past.mT[:, -choice.config.window - 8 :]
            last = past[:, -1:]
            change = module.roll_out(past)[0][:, 0] - last @ module.components
            forecasts.append(fold.in_units((last + change @ module.components.T).mT))
        # Only the first segment: further out, whatever decays fastest would win on noisy data.
        return held.loss(np.concatenate(forecasts), steps=start.segment)

    most_delays = min(start.segment // 2 + 1, MOST_SIZE // start.rank)
    choices = [
        LocalChoice(start.model_copy(update={"delays": delays, "ridge": ridge}))
        for delays in range(2 if start.rank == 1 else 1, most_delays + 1)
        for ridge in RIDGES
    ]
    best = min(choices, key=loss)
    return min(best, LocalChoice(best.config, use_residual=True), key=loss)


@torch.no_grad()
def choose_threshold(
    folds: Sequence[Fold], held: HeldOut, choice: LocalChoice, global_forecasts: Sequence[Tensor]
) -> LocalChoice:
    """No threshold shuts the module out: held-out rows cannot show what a request may bring."""
    parts = []
    for fold, forecasts in zip(folds, global_forecasts, strict=True):
        module, past = choice.fit(fold), fold.held.past.mT
        (local, _, excursion), seen = module.roll_out(past), forecasts @ module.components
        correction = (local - seen)[:, 0] @ module.components.T
        lead = module.lead(past, local[:, 1], seen[:, 1])
        parts.append((fold, forecasts[:, 0], correction, (lead, excursion)))

    def loss(config: AdaptiveConfig) -> float:
        forecast = np.concatenate(
            [
                fold.in_units((base + correction * gate(*evidence, config)).mT)
                for fold, base, correction, evidence in parts
            ]
        )
        # The RMSE counts too, since a rare wild forecast is the risk of a low threshold.
        handicap = 1 + 0.004 * abs(math.log2(config.threshold / USUAL_THRESHOLD))
        return (held.loss(forecast) + held.rmse(forecast)) * handicap

    config = min((choice.config.model_copy(update={"threshold": t}) for t in THRESHOLDS), key=loss)
    return LocalChoice(config, choice.use_residual)


@torch.no_grad()
def whole_series_operator(module: AdaptiveLocal, fold: Fold) -> Floats:
    """The same DMD over all the training windows: K^g in the local operator's coordinates."""
    pairs = module.states(fold.train.past.mT)[:, -2:]
    before, after = pairs.mean(dim=0)[:, None]
    operator = _least_squares(pairs[:, 0] - before, pairs[:, 1] - after, module.config.ridge)
    return with_constant(operator, before, after).double().numpy()


def _residual(module: AdaptiveLocal, fold: Fold) -> Tensor:
    """Eq. 15, by least squares on the errors that K^l made one row past its window."""
    whole = fold.train.clock[:, 1] > module.config.window
    past = fold.train.past.mT[:, -module.config.window - 1 :][whole]
    states, following = module.states(past[:, :-1]), module.states(past)[:, -1:]
    operator, before, after = module.fit(states)
    newest = states[:, -1:] - before
    return _least_squares(newest[:, 0], (following - newest @ operator - after)[:, 0], 0.1)


def _least_squares(before: Tensor, after: Tensor, ridge: float) -> Tensor:
    size = before.shape[1]  # The Gram matrix is over the coordinates: there may be no pair at all.
    return ridge_operator(before, after, ridge, pairs=max(len(before), size), size=size)
