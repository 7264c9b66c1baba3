"""Expanding-window cross-validation: fit up to one time, forecast later rows, and choose."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from tvnn.schemas.training import TrainSettings
from tvnn_forecast.analysis.backtest.split import rows_until
from tvnn_forecast.model.blend import Blend, ExpertForecast
from tvnn_forecast.model.combination import Combination
from tvnn_forecast.model.coupled import CoupledOperator
from tvnn_forecast.training.coupled_operator import fit_coupled
from tvnn_forecast.training.selection import Expert, ModelSelector, blended
from tvnn_forecast.training.tuning import interpolate, tune
from tvnn_forecast.training.validation import Quantiles, ValidationSet
from tvnn_forecast.training.windows import Windows, without_outliers
from tvnn_forecast.weights import STEPS

TUNED_FRACTIONS = (0.0, 0.25, 0.5, 0.75, 1.0)
"""The fractions tried of the way from the pretrained weights to the tuned ones."""
ENCODER_WEIGHTS = (0.0, 0.3, 1.0)
"""The weights tried for the coupled operator's encoder, beside its linear part."""


class Choice(NamedTuple):
    """What is kept. The default is the pretrained model, unchanged."""

    fraction_index: int = 0
    encoder_index: int = 0
    errors: Tensor = torch.ones(STEPS)
    """The coupled operator's expected error at each step."""
    blend: Blend | None = None
    """Of the coupled operator, if that is kept."""

    @property
    def changes(self) -> bool:
        return bool(self.fraction_index or self.blend)


class FoldForecasts(NamedTuple):
    """A validation set's forecasts, at each of `TUNED_FRACTIONS` and of `ENCODER_WEIGHTS`."""

    held_out: ValidationSet
    quantiles: list[Quantiles]
    experts: list[ExpertForecast]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        quantiles = zip(*(part.quantiles for part in parts), strict=True)
        experts = zip(*(part.experts for part in parts), strict=True)
        return cls(
            ValidationSet.joined(*(part.held_out for part in parts)),
            [*map(torch.cat, quantiles)],
            [ExpertForecast.joined(each) for each in experts],
        )

    def choose(self, step_weights: Tensor, horizon: int, cautious: bool) -> Choice:
        held_out = self.held_out
        blocks = held_out.position[:, 0] // min(horizon, STEPS)
        selector = ModelSelector(held_out, self.quantiles[0], step_weights, blocks)
        fraction_index = selector.best_gain(self.quantiles, cautious)
        encoder_index = selector.lowest_loss([each.forecast[..., None] for each in self.experts])
        expert = self.experts[encoder_index]
        counted = held_out.scored & (expert.gate_weight > 0)
        if not counted.any():
            return Choice(fraction_index)
        scaled = ((expert.forecast - held_out.truth) / expert.spread).where(counted, torch.nan)
        errors = 1.5 * scaled.abs().nanmedian(dim=0).values.nan_to_num().cummax(dim=0).values
        choice = Choice(fraction_index, encoder_index, errors)
        tuned = self.quantiles[fraction_index]
        choice = choice._replace(blend=selector.fit_blend(tuned, self._expert(choice)))
        persists = selector.gain_persists(tuned, self.forecast(choice))
        return choice if persists else Choice(fraction_index)

    def forecast(self, choice: Choice) -> Quantiles:
        quantiles = self.quantiles[choice.fraction_index]
        return blended(choice.blend, self.held_out, quantiles, self._expert(choice))

    def _expert(self, choice: Choice) -> Expert:
        forecast, scale, recent_error, gate_weight = self.experts[choice.encoder_index]

        def predict(series: Tensor, steps: Tensor) -> ExpertForecast:
            cells = series[:, None], steps
            spread = scale[cells] * choice.errors[steps]
            return ExpertForecast(forecast[cells], spread, recent_error[series], gate_weight[cells])

        return predict


def fit_operator_until(
    windows: Windows, position: float, settings: TrainSettings
) -> CoupledOperator | None:
    heads = [frame.head(rows_until(frame, position)) for frame in windows.origins.frames]
    # Screened after the cut, so that no later row decides what is an outlier.
    heads = [without_outliers(head) for head in heads if len(head)]
    return fit_coupled(heads, windows.step_weights, settings) if settings.use_global else None


def run_fold(
    position: float,
    windows: Windows,
    held_out: ValidationSet,
    start: Combination,
    settings: TrainSettings,
) -> FoldForecasts:
    """Fits on the rows up to `position`, and forecasts a validation set that lies after it."""
    tuned = tune(start, windows, position, settings)
    quantiles = [
        held_out.forecast(windows, interpolate(start, tuned, each)) for each in TUNED_FRACTIONS
    ]
    operator = fit_operator_until(windows, position, settings)
    return FoldForecasts(held_out, quantiles, _expert_forecasts(operator, windows, held_out))


def with_encoder_weight(operator: CoupledOperator, encoder_index: int) -> CoupledOperator:
    operator = deepcopy(operator)
    operator.encoder_weight.fill_(ENCODER_WEIGHTS[encoder_index])
    return operator


@torch.no_grad()
def _expert_forecasts(
    operator: CoupledOperator | None, windows: Windows, held_out: ValidationSet
) -> list[ExpertForecast]:
    """For each of `ENCODER_WEIGHTS`. With no operator, their gate weights are 0."""
    if operator is None:
        nothing = torch.zeros_like(held_out.truth)
        absent = ExpertForecast(nothing, nothing, nothing[:, :1], nothing.float())
        return [absent] * len(ENCODER_WEIGHTS)
    variants = [with_encoder_weight(operator, at) for at in range(len(ENCODER_WEIGHTS))]
    origins, columns, parts = windows.origins, len(operator.center), []
    for batch in origins.batches(np.unique(held_out.window), columns):
        values = origins.inliers(batch, every_column=True)
        inside = torch.isin(held_out.window, torch.from_numpy(batch))
        table = torch.searchsorted(torch.from_numpy(batch), held_out.window[inside])
        wanted = table * columns + windows.column[held_out.series[inside]]
        forecasts = (each(values, wanted, torch.arange(STEPS)) for each in variants)
        parts.append([ExpertForecast(*(field[wanted] for field in each)) for each in forecasts])
    return [ExpertForecast.joined(each) for each in zip(*parts, strict=True)]
