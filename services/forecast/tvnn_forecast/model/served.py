"""The network as it is exported: a user's values in, and bounded quantiles in their units out."""

from statistics import NormalDist

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.blend import Blend
from tvnn_forecast.model.coupled import CoupledOperator
from tvnn_forecast.model.dmd import fit_operator
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.model.related import RelatedRuns
from tvnn_forecast.model.scaling import BOUND
from tvnn_forecast.weights import KNOTS, OPERATOR_SIZE

RIDGE = 1e-3


class ServedNetwork(nn.Module):
    OUTPUTS = "quantiles", "local_weight", "bounded", "seen", "floored"
    starts: Tensor
    widths: Tensor
    lower: Tensor
    upper: Tensor

    def __init__(self, network: TVNN) -> None:
        super().__init__()
        self.network = network
        knots = torch.tensor([NormalDist().inv_cdf(level) for level in KNOTS]).double()[:, None]
        lower, upper = torch.zeros_like(knots[1:]), torch.ones_like(knots[1:])
        lower[0], upper[-1] = -100, 100  # The outermost two segments extrapolate.
        parts = {"starts": knots[:-1], "widths": knots.diff(dim=0), "lower": lower, "upper": upper}
        for name, value in parts.items():
            self.register_buffer(name, value, persistent=False)

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        calendar: Float[Tensor, "tables 2"],
        steps: Int[Tensor, " steps"],
        scores: Float[Tensor, " levels"],
        signed: Bool[Tensor, "series 1"] | None = None,
    ) -> tuple[Tensor, ...]:
        """`scores` are the normal scores of the levels wanted. Between the learned levels, a
        quantile is linear in its score. Each output has a row for each column of each table."""
        knots, _, local_weight, context = self.network(values, calendar, steps, signed)
        bounded = knots[..., len(KNOTS) // 2].abs().amax(dim=1) > BOUND
        knots = knots.double()
        fractions = ((scores - self.starts) / self.widths).maximum(self.lower).minimum(self.upper)
        scaled = knots[..., :1] + (knots[..., 1:] - knots[..., :-1]).relu() @ fractions
        quantiles = context.scale.undo(scaled.clamp(-BOUND, BOUND).flatten(1)).reshape(scaled.shape)
        return quantiles, local_weight.mean(dim=1), bounded, context.seen, context.scale.floored


class ServedOperator(nn.Module):
    """The network's DMD step alone, for the Koopman matrix that describes a whole table."""

    def forward(
        self,
        windows: Float[Tensor, "batch rows components"],
        weights: Float[Tensor, "batch 1 pairs"],
        cells: Int[Tensor, "observables states"],
    ) -> tuple[Float[Tensor, "batch m m"]]:
        """Eq. 13 on delays about each window's mean, and a constant, which comes last.

        `cells` says where in a flattened window each state's observables lie; -1 stands for 0.
        """
        centred = (windows - windows.mean(dim=1, keepdim=True)).flatten(1)
        unit = (centred * centred).mean(dim=1, keepdim=True).sqrt() + 1e-9
        delays = functional.pad((centred / unit).float(), (0, 1))[:, cells]
        states = functional.pad(delays, (0, 0, 0, 1), value=1.0)
        weights = (weights / (weights.sum(dim=2, keepdim=True) + 1e-9)).float()
        ridge = torch.full((1, OPERATOR_SIZE), RIDGE)
        found = fit_operator(states[..., :-1], delays[..., 1:], weights, ridge, OPERATOR_SIZE)
        # The constant is supplied, not forecast, so no eigenvalue of 1 hides a decay.
        affine = torch.cat([found[:, :-1], found[:, -1:] * unit[..., None].float()], dim=1)
        return (functional.pad(affine, (0, 1)),)


class ServedExpert(nn.Module):
    """What a trained model runs after the network: an expert, blended into its quantiles."""

    def __init__(self, expert: CoupledOperator | RelatedRuns, blend: Blend) -> None:
        super().__init__()
        self.expert, self.blend = expert, blend

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        seen: Float[Tensor, "series rows"],
        floored: Bool[Tensor, "series 1"],
        quantiles: Float[Tensor, "series steps levels"],
        steps: Int[Tensor, " steps"],
        scores: Float[Tensor, " levels"],
        columns: Int[Tensor, " series"],
    ) -> tuple[Float[Tensor, "series steps levels"], Float[Tensor, "series steps"]]:
        """`seen`, `floored` and `quantiles` are the network's outputs."""
        inliers = torch.where(seen.reshape(values.shape) > 0, values, values.new_tensor(torch.nan))
        forecast = self.expert(inliers, columns, steps)
        blended: tuple[Tensor, Tensor] = self.blend(quantiles, forecast, floored, steps, scores)
        return blended
