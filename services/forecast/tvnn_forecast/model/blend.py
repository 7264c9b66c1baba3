"""A learned gate between the network's quantiles and an expert's. This is not in the paper.

An expert is fitted to one file: it is a `CoupledOperator` or `RelatedRuns`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

TINY = 1e-150
"""For `clamp`, never to add: ONNX Runtime drops a term that is 0 in float32."""
TAIL = 0.08
"""An expert's quantiles are normal, with tails widened by this share of the score's cube."""


class ExpertForecast(NamedTuple):
    """In the user's units."""

    forecast: Float[Tensor, "series steps"]
    spread: Float[Tensor, "series steps"]
    """The expected size of its error."""
    recent_error: Float[Tensor, "series 1"]
    """Its error on the context's own newest rows."""
    gate_weight: Float[Tensor, "series steps"]
    """A factor on its weight in the blend: 0 where it has no data, and at most 1."""

    @classmethod
    def joined(cls, parts: Sequence["ExpertForecast"]) -> "ExpertForecast":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class Blend(nn.Module):
    """Averages the network's quantiles with an expert's, at a weight that starts near 0.

    Whatever is learned, the weight decays where `relative_error` or `relative_spread` is over twice
    its limit from validation. So an out-of-distribution request gets the network's forecast.
    """

    error_limit: Tensor
    """The 80th percentile of `relative_error` in validation."""
    spread_limit: Tensor
    """The 98th percentile of `relative_spread`."""

    def __init__(self) -> None:
        super().__init__()
        self.coefficients = nn.Parameter(torch.zeros(4, 2, dtype=torch.float64))
        """Of 1, the step, the spread and the recent error; on the gate's logit and the bands."""
        for name in "error_limit", "spread_limit":
            self.register_buffer(name, torch.ones((), dtype=torch.float64))

    def forward(
        self,
        quantiles: Float[Tensor, "series steps levels"],
        expert: ExpertForecast,
        floored: Bool[Tensor, "series 1"],
        steps: Int[Tensor, " steps"],
        scores: Float[Tensor, " levels"],
    ) -> tuple[Float[Tensor, "series steps levels"], Float[Tensor, "series steps"]]:
        """The last two levels are 0.1 and 0.9, and the first step is 0. Also gives the weights."""
        width = band_sd(quantiles)
        error = relative_error(expert, width) / self.error_limit
        log_inflation = (1 + error * error).log() / 2
        spread = (expert.spread * log_inflation.exp() + 1e-4 * width).clamp(min=TINY)
        log_ratio = (spread / (width + 1e-2 * spread)).log()
        log_step = ((steps + 1.0).log() - 1).expand_as(width)
        features = torch.stack(
            [torch.ones_like(width), log_step, log_ratio, log_inflation.expand_as(width)], 2
        )
        logit, widening = (features @ self.coefficients).unbind(dim=2)
        novelty = error.maximum(relative_spread(expert, width) / self.spread_limit)
        novelty = novelty.clamp(max=1e3).float()
        weight = (logit - 2).float().sigmoid() / (1 + (novelty / 2) ** 6)
        # A column that has never moved has no band, and stays where it is.
        weight = weight * expert.gate_weight * (width[:, :1] > 0)
        spread = spread * widening.clamp(-6, 6).exp()
        own = expert.forecast[..., None] + spread[..., None] * scores * (1 + TAIL * scores**2)
        own = torch.where(floored[..., None], own.clamp(min=0), own)
        return quantiles + weight[..., None] * (own - quantiles), weight


def band_sd(quantiles: Float[Tensor, "series steps levels"]) -> Float[Tensor, "series steps"]:
    """The standard deviation of a normal distribution with the same 80% band."""
    return (quantiles[..., -1] - quantiles[..., -2]) / 2.56


def relative_error(
    expert: ExpertForecast, width: Float[Tensor, "series steps"]
) -> Float[Tensor, "series 1"]:
    """The expert's recent error, over the one-step error that it and the network expect."""
    expected = width[:, :1].sqrt() * expert.spread[:, :1].sqrt()
    return (expert.recent_error / expected.clamp(min=TINY)).clamp(max=1e12)


def relative_spread(
    expert: ExpertForecast, width: Float[Tensor, "series steps"]
) -> Float[Tensor, "series 1"]:
    """The expert's expected one-step error, over the network's."""
    return (expert.spread[:, :1] / width[:, :1].clamp(min=TINY)).clamp(max=1e12)
