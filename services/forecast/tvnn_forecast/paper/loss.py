"""The paper's training objective (Eq. 22-27)."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import mse_loss

from tvnn_forecast.paper.network import GlobalModule, LocalModule

WEIGHTS = (0.1, 0.1, 0.3, 0.4, 0.1)
"""Table 1's weights, in the order of `Losses`."""


class Examples(NamedTuple):
    """Filtered segments up to an origin, and the segment after it."""

    global_part: Float[Tensor, "batch segment columns"]
    local_part: Float[Tensor, "batch pair columns"]
    global_target: Float[Tensor, "batch segment columns"]
    local_target: Float[Tensor, "batch segment columns"]


class Losses(NamedTuple):
    global_reconstruction: Tensor  # Eq. 23
    global_prediction: Tensor  # Eq. 24
    local_reconstruction: Tensor  # Eq. 25
    local_prediction: Tensor  # Eq. 26
    combination: Tensor  # Eq. 27

    def total(self) -> Tensor:
        """Eq. 22."""
        terms = torch.stack(self)
        return terms @ terms.new_tensor(WEIGHTS)


def losses(global_module: GlobalModule, local_module: LocalModule, batch: Examples) -> Losses:
    """The terms of a module that is switched off are zero."""
    config = global_module.config
    zero = batch.global_part.new_zeros(())
    global_terms = local_terms = (zero, zero)
    forecast = zero
    if config.use_global:
        latent = global_module.autoencoder.encode(batch.global_part)
        forecast = global_module.advance(latent)
        global_terms = (
            mse_loss(global_module.autoencoder.decode(latent), batch.global_part),
            mse_loss(forecast, batch.global_target),
        )
    if config.use_local:
        # K^l is fitted on two segments and scored on a third. On the pair that fitted it, as
        # Eq. 13 and 14 read, it would be exact and teach the encoder nothing.
        previous, current = local_module.encode_pair(batch.local_part)
        local_forecast = local_module.advance(previous, current)
        local_terms = (
            mse_loss(
                local_module.autoencoder.decode(current), batch.local_part[:, config.segment :]
            ),
            mse_loss(local_forecast, batch.local_target),
        )
        forecast = forecast + local_forecast
    combination = mse_loss(forecast, batch.global_target + batch.local_target)
    return Losses(*global_terms, *local_terms, combination)
