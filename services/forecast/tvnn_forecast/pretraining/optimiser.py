"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each matrix's gradients.

The network's inputs are strongly correlated, so it learns in far fewer steps than with plain Adam.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, SECOND_MOMENT, COVARIANCE = 0.93, 0.99, 0.95
"""The decay of each running mean."""
COVARIANCE_STEPS, BASIS_STEPS = 4, 32
WEIGHT_DECAY = 0.03


class Soap(torch.optim.Optimizer):
    """For matrices alone."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in (each for each in group["params"] if each.grad is not None):
            gradient, state = matrix.grad, self.state[matrix]
            if not state:
                state["step"] = torch.zeros(())
                state["first"], state["second"] = torch.zeros_like(matrix), torch.zeros_like(matrix)
                for side, size in zip(("left", "right"), matrix.shape, strict=True):
                    state[side] = torch.eye(size, device=matrix.device)
                    state[f"{side} covariance"] = torch.zeros_like(state[side])
            step = int(state["step"].add_(1))
            rotated = state["left"].T @ gradient @ state["right"]
            first = state["first"].lerp_(rotated, 1 - MOMENTUM) / (1 - MOMENTUM**step)
            second = state["second"].lerp_(rotated * rotated, 1 - SECOND_MOMENT)
            direction = first / ((second / (1 - SECOND_MOMENT**step)).sqrt() + 1e-9)
            decay, rate = 1 - group["lr"] * WEIGHT_DECAY, -group["lr"]
            matrix.addmm_(state["left"] @ direction, state["right"].T, beta=decay, alpha=rate)
            if step % COVARIANCE_STEPS == 0:
                _track_bases(state, gradient, step % BASIS_STEPS == 0 or step < BASIS_STEPS)


def _track_bases(state: dict[str, Tensor], gradient: Tensor, renew: bool) -> None:
    """A basis is renewed by one step of power iteration, and the moments are carried over."""
    for axis, (side, factor) in enumerate((("left", gradient), ("right", gradient.T))):
        covariance = state[f"{side} covariance"].addmm_(factor, factor.T, beta=COVARIANCE)
        if renew:
            old = state[side]
            state[side] = torch.linalg.qr(covariance @ old + 1e-20 * old)[0].contiguous()
            turn = state[side].T @ old
            for name, by in ("first", turn), ("second", turn * turn):
                state[name] = state[name] @ by.T if axis else by @ state[name]
