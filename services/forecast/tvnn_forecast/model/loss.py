"""The training loss. It takes the place of Eq. 22, because the network gives quantiles."""

import torch
from jaxtyping import Float
from torch import Tensor

from tvnn_forecast.model.scaling import Scale
from tvnn_forecast.weights import KNOTS

LEVEL_WEIGHTS = (0.5, 0.8, 1.2, 1.0, 1.0, 1.0, 1.0, 1.0, 1.2, 0.8, 0.5)


def pinball_loss(
    quantiles: Float[Tensor, "series steps knots"],
    scale: Scale,
    future: Float[Tensor, "series steps"],
    weights: Float[Tensor, "series steps"],
) -> tuple[Float[Tensor, ""], Float[Tensor, ""]]:
    """The loss, and the mean logarithm of each series' error, which is comparable between runs.

    Each series is divided by about the width of its own bands, so easy and hard ones count alike.
    """
    truth = scale.apply(future).clamp(-50, 50).float()[..., None]
    levels = quantiles.new_tensor(KNOTS)
    residual = truth - quantiles
    # A quantile below a floor is served as the floor, so it is right when the truth is there.
    censored = (scale.floored & (future <= 0))[..., None]
    residual = torch.where(censored, residual.clamp(max=0), residual)
    errors = (
        (residual * levels + (-residual).relu())
        @ quantiles.new_tensor(LEVEL_WEIGHTS)
        / sum(LEVEL_WEIGHTS)
    )
    weights = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-30)
    errors = (errors * weights).sum(dim=1)
    widths = ((quantiles[..., -3] - quantiles[..., 2]).detach() * weights).sum(dim=1)
    varying = ((scale.spread[:, 0] > 1e-5) & weights.any(dim=1)).float()
    series_weights = varying * (widths + 0.02) ** -0.8
    score = ((errors.detach() + 1e-3).log() * varying).sum() / varying.sum()
    return (errors * series_weights).sum() / series_weights.sum(), score
