"""The one loop of gradient steps that every part of the default recipe uses."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

import torch
from torch import Tensor
from torch.optim.adam import adam

# The function, since the class `Adam` takes seconds to import a compiler that is not used here.
_update = partial(
    torch.no_grad()(adam),
    beta1=0.9,
    beta2=0.98,
    eps=1e-8,
    weight_decay=0.0,
    amsgrad=False,
    maximize=False,
    fused=True,
)


def minimise(
    parameters: Iterable[Tensor], loss: Callable[[], Tensor], steps: int, rate: float
) -> None:
    """Adam, at a rate that rises for a tenth of the steps and then falls to 0.

    The work is counted in steps, never in seconds, so a seed gives one result.
    """
    parameters = list(parameters)
    means, squares = ([*map(torch.zeros_like, parameters)] for _ in range(2))
    counts = [torch.zeros(()) for _ in parameters]
    for step in range(steps):
        schedule = min((step + 1) / (0.1 * steps), 1, (steps - step) / (0.9 * steps))
        for each in parameters:
            each.grad = None
        torch.autograd.backward(loss())
        if torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True).isfinite():
            gradients = [cast(Tensor, each.grad) for each in parameters]
            _update(parameters, gradients, means, squares, [], counts, lr=rate * schedule)
