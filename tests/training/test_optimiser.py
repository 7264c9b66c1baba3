"""The default recipe's loop of gradient steps."""

import torch

from tvnn_forecast.training.optimiser import minimise


def test_the_steps_are_those_of_the_class_adam():
    start, target = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0))
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    minimise([ours], lambda: (ours - target).square().sum(), 10, 0.1)
    optimiser = torch.optim.Adam([theirs], betas=(0.9, 0.98), fused=True)
    for step in range(10):
        optimiser.param_groups[0]["lr"] = 0.1 * min(1, (10 - step) / 9)
        optimiser.zero_grad()
        (theirs - target).square().sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 1.0)
        optimiser.step()
    torch.testing.assert_close(ours, theirs)
