"""The network as it is exported: a user's values in, and bounded quantiles in their units out."""

from statistics import NormalDist

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model.dmd import fit_operator
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.weights import KNOTS, OPERATOR_SIZE

BOUND = 60.0
"""No quantile lies further than this many standard deviations from the context's mean."""


class ServedNetwork(nn.Module):
    OUTPUTS = "quantiles", "local_weight", "bounded", "seen", "floored"
    starts: Tensor
    widths: Tensor
    least: Tensor
    most: Tensor

    def __init__(self, network: TVNN) -> None:
        super().__init__()
        self.network = network
        knots = torch.tensor([NormalDist().inv_cdf(level) for level in KNOTS]).double()[:, None]
        least, most = torch.zeros_like(knots[1:]), torch.ones_like(knots[1:])
        least[0], most[-1] = -100, 100  # The outermost two lines run on.
        parts = {"starts": knots[:-1], "widths": knots.diff(dim=0), "least": least, "most": most}
        for name, value in parts.items():
            self.register_buffer(name, value, persistent=False)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
        scores: Float[Tensor, " levels"],
    ) -> tuple[Tensor, ...]:
        """`scores` are the normal scores of the levels wanted. Between the learned levels, a
        quantile is linear in its score. Each output has a row for each column of each table."""
        knots, local_weight, context = self.network(values, calendar, steps)
        bounded = (knots[..., len(KNOTS) // 2].abs() > BOUND).float().amax(dim=1)
        knots = knots.double()
        shares = ((scores - self.starts) / self.widths).maximum(self.least).minimum(self.most)
        scaled = knots[..., :1] + (knots[..., 1:] - knots[..., :-1]) @ shares
        quantiles = context.scale.undo(scaled.clamp(-BOUND, BOUND).flatten(1)).reshape(scaled.shape)
        return quantiles, local_weight.mean(dim=1), bounded, context.seen, context.scale.floored


class ServedOperator(nn.Module):
    """The network's DMD step alone, for the Koopman matrix that describes a whole table."""

    def forward(
        self,
        states: Float[Tensor, "batch m rows"],
        weights: Float[Tensor, "batch 1 pairs"],
    ) -> tuple[Tensor]:
        """The states have about unit size, and the weights sum to 1."""
        ridge = states.new_full((1, OPERATOR_SIZE), 1e-3)
        return (fit_operator(states[..., :-1], states[..., 1:], weights, ridge, OPERATOR_SIZE),)
