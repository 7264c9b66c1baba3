"""Model selection: the tests that a change to the pretrained model must pass on held-out data."""

from collections.abc import Callable, Sequence

import torch
from scipy.special import stdtrit
from torch import Tensor, nn

from tvnn_forecast.model.blend import (
    Blend,
    ExpertForecast,
    band_sd,
    relative_error,
    relative_spread,
)
from tvnn_forecast.training.optimiser import minimise
from tvnn_forecast.training.validation import SCORES, Quantiles, ValidationSet
from tvnn_forecast.weights import STEPS

Expert = Callable[[Tensor, Tensor], ExpertForecast]
"""An expert's forecast of some series of a validation set, at some steps."""

MIN_T_STATISTIC = 2.0
"""An expert is kept only if its gain is this many standard errors."""
MIN_GAIN = 0.005
CONFIDENCE = 0.92
MIN_BLOCKS = 4
PRIOR = 0.03
BATCH = 192
SCORED_STEPS = 8


class ModelSelector:
    def __init__(
        self, held_out: ValidationSet, base: Quantiles, step_weights: Tensor, blocks: Tensor
    ) -> None:
        """Errors within one of the `blocks` may be correlated. The blocks are independent."""
        self.held_out, self.blocks = held_out, torch.unique(blocks, return_inverse=True)[1]
        self.block_count = int(self.blocks.max()) + 1
        counted = held_out.scored * step_weights
        self.step_odds = counted.sum(dim=0)
        widths = (band_sd(base) * counted).sum(dim=1) / counted.sum(dim=1) / held_out.spread[:, 0]
        # Halfway between absolute and relative errors, so that one outbreak does not decide.
        self.weights = (widths + 0.02)[:, None] ** -0.5 * step_weights

    def losses(self, quantiles: Quantiles) -> Tensor:
        """For each block."""
        own = (self.held_out.losses(quantiles) * self.weights).sum(dim=1)
        return own.new_zeros(self.block_count).index_add(0, self.blocks, own)

    def lowest_loss(self, forecasts: Sequence[Quantiles]) -> int:
        return int(torch.stack([self.losses(each).sum() for each in forecasts]).argmin())

    def best_gain(self, forecasts: Sequence[Quantiles], cautious: bool) -> int:
        """The index of the largest gain over the first forecast, among the gains that persist.

        If `cautious`, gains are compared by their lower confidence bounds.
        """
        before, bounds = forecasts[0], [0.0] * len(forecasts)
        if cautious and self.block_count < MIN_BLOCKS:
            return 0
        for at, after in enumerate(forecasts):
            if self.gain_persists(before, after):
                gains = self.losses(before) - self.losses(after)
                bounds[at] = float(gains.mean())
                if cautious:
                    error = float(gains.std()) / self.block_count**0.5
                    bounds[at] -= stdtrit(self.block_count - 1, CONFIDENCE) * error
        return bounds.index(max(bounds))

    def gain_persists(self, before: Quantiles, after: Quantiles) -> bool:
        """Whether the later half of the blocks gains too, as a guard against drift."""
        was, now = (self.losses(each)[self.block_count // 2 :].sum() for each in (before, after))
        return bool(now < (1 - MIN_GAIN) * was)

    def t_statistic(self, before: Quantiles, after: Quantiles) -> float:
        gains = self.losses(before) - self.losses(after)
        return float(gains.sum() / (gains.square().sum().sqrt() + 1e-300))

    def fit_blend(
        self, quantiles: Quantiles, predict: Expert, expert_parameters: Sequence[nn.Parameter] = ()
    ) -> Blend | None:
        """Fits a blend, together with the expert's own parameters. None if it does not help."""
        held_out, blend = self.held_out, Blend()
        with torch.no_grad():
            expert, width = _predict_all(predict, len(quantiles)), band_sd(quantiles)
            blend.error_limit.copy_(relative_error(expert, width).quantile(0.8).clamp(min=1e-9))
            blend.spread_limit.copy_(relative_spread(expert, width).quantile(0.98).clamp(min=1e-9))
        parameters = [*blend.parameters(), *expert_parameters]

        def loss() -> Tensor:
            series = torch.randint(len(quantiles), (BATCH,))
            steps = self.step_odds.multinomial(SCORED_STEPS, replacement=True)
            steps[0], batch = 0, held_out[series]  # A blend reads the first step's band.
            before = quantiles[series[:, None], steps]
            after = blend(before, predict(series, steps), batch.floored, steps, SCORES)[0]
            weights = self.weights[series, :1] * (torch.arange(SCORED_STEPS) > 0)
            was, now = ((batch.losses(q, steps) * weights).sum() + 1e-300 for q in (before, after))
            penalty = sum(each.square().sum() for each in parameters) * PRIOR / self.block_count
            return (now / was).log() + penalty

        minimise(parameters, loss, 150, 0.2)
        after = blended(blend, held_out, quantiles, predict)
        return blend if self.t_statistic(quantiles, after) > MIN_T_STATISTIC else None


@torch.no_grad()
def _predict_all(predict: Expert, count: int) -> ExpertForecast:
    parts = [
        predict(series, torch.arange(STEPS)) for series in torch.split(torch.arange(count), 256)
    ]
    return ExpertForecast.joined(parts)


@torch.no_grad()
def blended(
    blend: Blend | None, held_out: ValidationSet, quantiles: Quantiles, predict: Expert
) -> Quantiles:
    if blend is None:
        return quantiles
    expert = _predict_all(predict, len(quantiles))
    after: Quantiles = blend(quantiles, expert, held_out.floored, torch.arange(STEPS), SCORES)[0]
    return after
