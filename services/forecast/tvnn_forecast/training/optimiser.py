"""The one loop of gradient steps that every part of the default recipe uses."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor


def minimise(
    parameters: Iterable[Tensor], loss: Callable[[], Tensor], steps: int, rate: float
) -> None:
    """Adam, at a rate that rises for a tenth of the steps and then falls to 0.

    The work is counted in steps, never in seconds, so a seed gives one result.
    """
    parameters = list(parameters)
    optimiser = torch.optim.Adam(parameters, betas=(0.9, 0.98), fused=True)
    for step in range(steps):
        schedule = min((step + 1) / (0.1 * steps), 1, (steps - step) / (0.9 * steps))
        optimiser.param_groups[0]["lr"] = rate * schedule
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        if torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True).isfinite():
            optimiser.step()
