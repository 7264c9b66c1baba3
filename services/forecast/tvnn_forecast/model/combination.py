"""The combination module (Eq. 18 and 21), which turns many forecasts into central quantiles.

The paper adds its two forecasts. Here a small network weighs them at each step, adds the global
module's own term, and says how wide the bands are.
"""

from statistics import NormalDist

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model.observables import GROWTH_ROWS, compress
from tvnn_forecast.model.scaling import BOUND
from tvnn_forecast.model.sliding import add_buffers, decay_weights
from tvnn_forecast.weights import CENTRAL, STEPS

HIDDEN = 96
GROWTH_TIME_CONSTANTS = (1.5, 6.0)
LINE_TIME_CONSTANTS = (5.0, 24.0)
MEAN_TIME_CONSTANTS = (40.0, 10.0, 3.0, 1e-3)
"""Time constants, in rows. The last of these gives the newest value."""


class Combination(nn.Module):
    gains: Tensor
    accumulate: Tensor
    ahead: Tensor

    def __init__(self, candidates: int, latent: int, width: int) -> None:
        super().__init__()
        self.sizes = [candidates, 1, 1, 1, len(CENTRAL) - 1]
        # The hidden layer sums one projection of each step and one of the whole series' state.
        self.step = nn.Linear(latent + candidates + 2, HIDDEN, bias=False)
        self.whole = nn.Linear(width, HIDDEN)
        self.output = nn.Linear(HIDDEN, sum(self.sizes))
        self.output.weight.data *= 0.1
        growth = candidates - BaselineForecasts.COUNT  # These are often wild, so they start low.
        self.output.bias.data.zero_()[growth : growth + len(GROWTH_TIME_CONSTANTS)] = -2
        # From the gaps between neighbouring quantiles to their distances from the median.
        scores = torch.tensor([NormalDist().inv_cdf(level) for level in CENTRAL])
        accumulate = (scores.clamp(scores[:-1, None], scores[1:, None]) - scores[:-1, None]).float()
        add_buffers(
            self,
            gains=torch.tensor([2.0, 1, 2, 2, 1]).repeat_interleave(torch.tensor(self.sizes)),
            accumulate=accumulate - accumulate[:, len(CENTRAL) // 2, None],
            ahead=torch.arange(1.0, STEPS + 1).log()[:, None] / 4 - 0.3,
        )

    def forward(
        self,
        changes: Float[Tensor, "series steps candidates"],
        latent: Float[Tensor, "series steps latent"],
        state: Float[Tensor, "series width"],
        anchors: Float[Tensor, "series 2"],
        steps: Int[Tensor, " steps"],
    ) -> tuple[Float[Tensor, "series steps central"], Float[Tensor, "series steps candidates"]]:
        """The central quantiles, and each candidate's weight. `Encoding` has the arguments."""
        newest, log_unit = torch.split(anchors[:, None], 1, dim=2)
        own_term, own_scale = latent[..., :1], latent[..., 1:2]
        log_scale = (log_unit + self.ahead[steps] + own_scale).clamp(-11, 3)
        deviations = compress(changes / log_scale.exp())
        inputs = torch.cat([latent, deviations, log_scale, log_scale - log_unit], dim=2)
        hidden = (self.step(inputs) + self.whole(state)[:, None]).relu()
        gates, gain, shift, size, gaps = (self.output(hidden) * self.gains).split(self.sizes, dim=2)
        weights = gates.softmax(dim=2)
        change = (weights * changes).sum(dim=2, keepdim=True) * (1 + gain.tanh())
        size = (size + log_scale).clamp(-11, 3).exp()
        offsets = shift + own_term + gaps.clamp(-6, 6).exp() @ self.accumulate
        return newest + change + size * offsets, weights


class BaselineForecasts(nn.Module):
    """Exponential growth, straight lines and means, which are candidates too."""

    COUNT = len(GROWTH_TIME_CONSTANTS) + len(LINE_TIME_CONSTANTS) + 1 + len(MEAN_TIME_CONSTANTS)
    growth: Tensor
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        means = [
            (each / each.sum())[:, None].expand(-1, STEPS)
            for each in decay_weights(MEAN_TIME_CONSTANTS, STEPS)
        ]
        whole_mean = torch.zeros(STEPS, STEPS)
        add_buffers(
            self,
            growth=_lines(GROWTH_TIME_CONSTANTS, GROWTH_ROWS),
            weights=torch.cat([_lines(LINE_TIME_CONSTANTS, STEPS), whole_mean, *means], dim=1),
        )

    def forward(
        self,
        rows: Float[Tensor, "series rows"],
        logs: Float[Tensor, "series growth_rows"],
        height: Float[Tensor, "series 1"],
    ) -> Float[Tensor, "series count steps"]:
        """`logs` are those of `Observed`, and `height` that of `Context`."""
        growing = (logs @ self.growth).clamp(max=20).exp() - 1.01 * height
        made = torch.cat([growing, rows[:, -STEPS:] @ self.weights], dim=1)
        return made.clamp(-BOUND, BOUND).reshape(-1, self.COUNT, STEPS)


def _lines(time_constants: tuple[float, ...], rows: int) -> Float[Tensor, "rows forecasts"]:
    """From the newest rows to the next steps of each exponentially weighted straight line."""
    past, future, parts = torch.arange(1.0 - rows, 1), torch.arange(1.0, STEPS + 1), []
    for decay in decay_weights(time_constants, rows):
        decay = decay / decay.sum()
        middle = decay @ past
        slope = decay * (past - middle) / (decay @ (past - middle).square())
        parts.append(decay[:, None] + slope[:, None] * (future - middle))
    return torch.cat(parts, dim=1)
