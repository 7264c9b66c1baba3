"""The combination module (Eq. 18 and 21), which turns many forecasts into ordered quantiles.

The paper adds its two forecasts. Here a small network weighs them at each step, adds the global
module's own term, and says how wide the bands are.
"""

from statistics import NormalDist

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model.observables import squashed
from tvnn_forecast.weights import KNOTS

HIDDEN = 64


class Combination(nn.Module):
    ladder: Tensor

    def __init__(self, candidates: int, spreads: int, latent: int, width: int) -> None:
        super().__init__()
        self.sizes = [candidates, 1, 1, len(KNOTS) - 1]
        self.step = nn.Linear(latent + candidates + spreads + 1, HIDDEN)
        self.whole = nn.Linear(width, HIDDEN)
        self.output = nn.Linear(HIDDEN, sum(self.sizes))
        self.output.weight.data *= 0.1
        # From the gaps between neighbouring quantiles to their distances from the median.
        scores = torch.tensor([NormalDist().inv_cdf(level) for level in KNOTS])
        ladder = (scores.clamp(scores[:-1, None], scores[1:, None]) - scores[:-1, None]).float()
        self.register_buffer("ladder", ladder - ladder[:, len(KNOTS) // 2, None], persistent=False)

    def forward(
        self,
        candidates: Float[Tensor, "series steps candidates"],
        spreads: Float[Tensor, "series steps spreads"],
        latent: Float[Tensor, "series steps latent"],
        state: Float[Tensor, "series width"],
        move: Float[Tensor, "series 1"],
        steps: Int[Tensor, " steps"],
    ) -> tuple[Float[Tensor, "series steps knots"], Float[Tensor, "series steps candidates"]]:
        """The quantiles, and each candidate's weight. The last candidate is the newest value."""
        ahead = (steps[:, None] + 1.0).log()
        usual = move[:, None].log() / 2 + ahead / 4
        apart = (candidates[..., :-1] - candidates[..., -1:]) / usual.exp()
        inputs = [latent, squashed(apart), spreads.log() / 2, usual, usual * 0 + ahead / 2 - 1]
        hidden = (self.step(torch.cat(inputs, dim=2)) + self.whole(state)[:, None]).relu()
        gates, shift, size, gaps = self.output(hidden).split(self.sizes, dim=2)
        weights = (2 * gates).softmax(dim=2)
        size = (2 * size + latent[..., 1:2] + usual - 0.5).clamp(-9, 3).exp()
        offsets = 2 * shift + latent[..., :1] + gaps.clamp(-5, 5).exp() @ self.ladder
        return (weights * candidates).sum(dim=2, keepdim=True) + size * offsets, weights
