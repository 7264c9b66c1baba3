"""The training losses. They take the place of Eq. 22, because the network gives quantiles."""

import torch
from jaxtyping import Float
from torch import Tensor

from tvnn_forecast.model.scaling import BOUND, Scale
from tvnn_forecast.weights import CENTRAL, KNOTS

CENTRAL_WEIGHTS = (1.3, 1.0, 1.0, 1.0, 1.0, 1.0, 1.3)
TAIL_WEIGHTS = tuple((level not in CENTRAL) / (level * (1 - level)) ** 0.5 for level in KNOTS)
"""An outer quantile is seldom passed, so it would learn slowly at the same weight."""


def pinball_loss(
    quantiles: Float[Tensor, "series steps levels"],
    scale: Scale,
    future: Float[Tensor, "series steps"],
    weights: Float[Tensor, "series steps"],
) -> tuple[Float[Tensor, ""], Float[Tensor, ""]]:
    """The loss, and the mean logarithm of each series' error, which is comparable between runs.

    It scores the `CENTRAL` quantiles or, of all the `KNOTS`, the others. Each series is divided by
    about the width of its own bands, so easy and hard ones count alike.
    """
    central = quantiles.shape[2] == len(CENTRAL)
    levels = quantiles.new_tensor(CENTRAL if central else KNOTS)
    shares = quantiles.new_tensor(CENTRAL_WEIGHTS if central else TAIL_WEIGHTS)
    residual = scale.apply(future).clamp(-BOUND, BOUND).float()[..., None] - quantiles
    # A quantile below a floor is served as the floor, so it is right when the truth is there.
    censored = (scale.floored & (future <= 0))[..., None]
    residual = torch.where(censored, residual.clamp(max=0), residual)
    errors = (residual * levels + (-residual).relu()) @ (shares / shares.sum())
    weights = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-30)
    errors = (errors * weights).sum(dim=1)
    widths = ((quantiles[..., -1] - quantiles[..., 0]).detach() * weights).sum(dim=1)
    varying = ((scale.spread[:, 0] > 1e-5) & weights.any(dim=1)).float()
    series_weights = varying * (widths + 0.008) ** -0.85
    score = ((errors.detach() + 1e-3).log() * varying).sum() / varying.sum()
    return (errors * series_weights).sum() / series_weights.sum(), score
