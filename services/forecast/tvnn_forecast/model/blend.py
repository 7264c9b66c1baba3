"""How far a forecast from a file's own operator, or from its runs, counts beside the network's."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

TINY = 1e-150
"""For `clamp`, never to add: ONNX Runtime drops a term that is 0 in float32."""
TAIL = 0.08
"""A proposal's bands are normal ones, drawn out by this share of the score's cube."""


class Proposal(NamedTuple):
    """In the user's units."""

    forecast: Float[Tensor, "series steps"]
    spread: Float[Tensor, "series steps"]
    """About how far off it is, as a rule."""
    misfit: Float[Tensor, "series 1"]
    """How far off it was on the context's own newest rows."""
    say: Float[Tensor, "series steps"]
    """From 0, where it has nothing to go on, to 1."""

    @classmethod
    def joined(cls, parts: Sequence["Proposal"]) -> "Proposal":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class Blend(nn.Module):
    """Averages the network's quantiles with a proposal's, at a weight that starts near 0.

    Whatever else is learned, it falls away where the misfit is over twice the usual, or where the
    request is far quieter than any that was tried. So one that is unlike training gets the
    network's forecast.
    """

    usual: Tensor
    """A misfit that four in five held-out forecasts stayed under."""
    vaguest: Tensor
    """A `vagueness` that nearly all of them stayed under."""

    def __init__(self) -> None:
        super().__init__()
        self.effects = nn.Parameter(torch.zeros(4, 2, dtype=torch.float64))
        """Of 1, the step, the spread and the misfit; on the weight's logit and on the bands."""
        for name in "usual", "vaguest":
            self.register_buffer(name, torch.ones((), dtype=torch.float64))

    def forward(
        self,
        quantiles: Float[Tensor, "series steps levels"],
        proposal: Proposal,
        floored: Bool[Tensor, "series 1"],
        steps: Int[Tensor, " steps"],
        scores: Float[Tensor, " levels"],
    ) -> tuple[Float[Tensor, "series steps levels"], Float[Tensor, "series steps"]]:
        """The last two levels are 0.1 and 0.9, and the first step is 0. Also gives the weights."""
        width = band(quantiles)
        strange = misfit(proposal, width) / self.usual
        surprise = (1 + strange * strange).log() / 2
        spread = (proposal.spread * surprise.exp() + 1e-4 * width).clamp(min=TINY)
        sharpness = (spread / (width + 1e-2 * spread)).log()
        ahead = ((steps + 1.0).log() - 1).expand_as(width)
        signs = torch.stack(
            [torch.ones_like(width), ahead, sharpness, surprise.expand_as(width)], 2
        )
        logit, widening = (signs @ self.effects).unbind(dim=2)
        unlike = strange.maximum(vagueness(proposal, width) / self.vaguest).clamp(max=1e3).float()
        weight = (logit - 2).float().sigmoid() / (1 + (unlike / 2) ** 6)
        # A column that has never moved has no band, and stays where it is.
        weight = weight * proposal.say * (width[:, :1] > 0)
        spread = spread * widening.clamp(-6, 6).exp()
        own = proposal.forecast[..., None] + spread[..., None] * scores * (1 + TAIL * scores**2)
        own = torch.where(floored[..., None], own.clamp(min=0), own)
        return quantiles + weight[..., None] * (own - quantiles), weight


def band(quantiles: Float[Tensor, "series steps levels"]) -> Float[Tensor, "series steps"]:
    """The standard deviation of a normal distribution with the same 80% band."""
    return (quantiles[..., -1] - quantiles[..., -2]) / 2.56


def misfit(proposal: Proposal, width: Float[Tensor, "series steps"]) -> Float[Tensor, "series 1"]:
    """Beside what the network and the proposal itself expect to miss the next row by."""
    expected = width[:, :1].sqrt() * proposal.spread[:, :1].sqrt()
    return (proposal.misfit / expected.clamp(min=TINY)).clamp(max=1e12)


def vagueness(
    proposal: Proposal, width: Float[Tensor, "series steps"]
) -> Float[Tensor, "series 1"]:
    """What the proposal expects to miss the next row by, over what the network does."""
    return (proposal.spread[:, :1] / width[:, :1].clamp(min=TINY)).clamp(max=1e12)
