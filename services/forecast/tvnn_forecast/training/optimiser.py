"""The one loop of gradient steps that every part of the default recipe uses."""

from collections.abc import Callable, Iterable
from math import isfinite

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

BETAS = 0.9, 0.98


def minimise(
    parameters: Iterable[Tensor], loss: Callable[[], Tensor], steps: int, rate: float
) -> None:
    """Adam with gradients clipped to norm 1, at a rate that rises for a tenth of the steps and then
    falls to 0. The work is counted in steps, never in seconds, so a seed gives one result.

    The parameters are views of one vector: at this size, torch's own optimiser and clipping spend
    a third of a step in Python, and take seconds to import a compiler that is not used here.
    """
    parameters = list(parameters)
    vector = parameters_to_vector(parameters).detach()
    vector_to_parameters(vector, parameters)
    mean, square, count = torch.zeros_like(vector), torch.zeros_like(vector), 0
    for step in range(steps):
        gradient = torch.cat([each.flatten() for each in torch.autograd.grad(loss(), parameters)])
        if isfinite(norm := float(gradient @ gradient) ** 0.5):
            gradient, count = gradient.div_(max(1, norm)), count + 1
            mean.lerp_(gradient, 1 - BETAS[0])
            square.lerp_(gradient.square_(), 1 - BETAS[1])
            schedule = min((step + 1) / (0.1 * steps), 1, (steps - step) / (0.9 * steps))
            bias, root_bias = 1 - BETAS[0] ** count, (1 - BETAS[1] ** count) ** 0.5
            size = rate * schedule * root_bias / bias
            vector.addcdiv_(mean, square.sqrt().add_(1e-8 * root_bias), value=-size)
