"""The combination module (Eq. 18 and 21), which turns many forecasts into ordered quantiles.

The paper adds its two forecasts. Here a small network weighs them at each step, adds the global
module's own term, and says how wide the bands are.
"""

from statistics import NormalDist

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model.local import MAX_SD
from tvnn_forecast.model.observables import compress
from tvnn_forecast.model.sliding import decay_weights
from tvnn_forecast.weights import KNOTS, STEPS

HIDDEN = 64
LINE_TIME_CONSTANTS = (5.0, 24.0)
MEAN_TIME_CONSTANTS = (40.0, 10.0, 3.0, 1e-3)
"""Time constants, in rows. The last of these gives the newest value."""


class Combination(nn.Module):
    accumulate: Tensor

    def __init__(self, candidates: int, spreads: int, latent: int, width: int) -> None:
        super().__init__()
        self.sizes = [candidates, 1, 1, len(KNOTS) - 1]
        # The hidden layer sums one projection of each step and one of the whole series' state.
        self.step = nn.Linear(latent + candidates + spreads + 1, HIDDEN)
        self.whole = nn.Linear(width, HIDDEN)
        self.output = nn.Linear(HIDDEN, sum(self.sizes))
        self.output.weight.data *= 0.1
        # From the gaps between neighbouring quantiles to their distances from the median.
        scores = torch.tensor([NormalDist().inv_cdf(level) for level in KNOTS])
        accumulate = (scores.clamp(scores[:-1, None], scores[1:, None]) - scores[:-1, None]).float()
        accumulate = accumulate - accumulate[:, len(KNOTS) // 2, None]
        self.register_buffer("accumulate", accumulate, persistent=False)

    def forward(
        self,
        candidates: Float[Tensor, "series steps candidates"],
        spreads: Float[Tensor, "series steps spreads"],
        latent: Float[Tensor, "series steps latent"],
        state: Float[Tensor, "series width"],
        volatility: Float[Tensor, "series 1"],
        steps: Int[Tensor, " steps"],
    ) -> tuple[Float[Tensor, "series steps knots"], Float[Tensor, "series steps candidates"]]:
        """The quantiles, and each candidate's weight. The last candidate is the newest value."""
        log_step = (steps[:, None] + 1.0).log()
        log_scale = volatility[:, None].log() / 2 + log_step / 4
        deviations = (candidates[..., :-1] - candidates[..., -1:]) / log_scale.exp()
        ahead = log_scale * 0 + log_step / 2 - 1  # The first term broadcasts it over the series.
        inputs = [latent, compress(deviations), spreads.log() / 2, log_scale, ahead]
        hidden = (self.step(torch.cat(inputs, dim=2)) + self.whole(state)[:, None]).relu()
        gates, shift, size, gaps = self.output(hidden).split(self.sizes, dim=2)
        weights = (2 * gates).softmax(dim=2)
        size = (2 * size + latent[..., 1:2] + log_scale - 0.5).clamp(-9, 3).exp()
        offsets = 2 * shift + latent[..., :1] + gaps.clamp(-5, 5).exp() @ self.accumulate
        return (weights * candidates).sum(dim=2, keepdim=True) + size * offsets, weights


class BaselineForecasts(nn.Module):
    """Exponentially weighted straight lines and means, which are candidates too."""

    COUNT = len(LINE_TIME_CONSTANTS) + 1 + len(MEAN_TIME_CONSTANTS)
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        past, future = torch.arange(1.0 - STEPS, STEPS + 1).chunk(2)
        parts = []
        for decay in decay_weights(LINE_TIME_CONSTANTS, STEPS):
            decay = decay / decay.sum()
            middle = decay @ past
            slope = decay * (past - middle) / (decay @ (past - middle).square())
            parts.append(decay[:, None] + slope[:, None] * (future - middle))
        parts.append(torch.zeros(STEPS, STEPS))  # The whole context's mean.
        parts += [
            (each / each.sum())[:, None].expand(-1, STEPS)
            for each in decay_weights(MEAN_TIME_CONSTANTS, STEPS)
        ]
        self.register_buffer("weights", torch.cat(parts, dim=1), persistent=False)

    def forward(self, rows: Float[Tensor, "series rows"]) -> Float[Tensor, "series count steps"]:
        made = (rows[:, -STEPS:] @ self.weights).reshape(-1, self.COUNT, STEPS)
        return made.clamp(-3 * MAX_SD, 3 * MAX_SD)
