"""The DMD module (Eq. 12 to 17 and 20): operators that are fitted anew to every context.

The paper fits one, to an encoding of the high frequencies, where it changes little. Here there
are three, on delays of the whole signal: one with a short memory, one with a long memory, and one
on means of four rows, which reaches further ahead.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.dmd import fit_operator
from tvnn_forecast.model.sliding import decay_weights, pad_edge
from tvnn_forecast.weights import STEPS

TIME_CONSTANTS = (20.0, 150.0, 100.0)
STRIDE = 4
PAIRS = 120
DELAYS = 6
SIZE = DELAYS + 4
"""The observables: the level, its newest changes, the two cross-column signals, and 1."""
RIDGES = (
    (4.0, 1.0, 3.0, 10.0, 30.0, 60.0, 100.0, 60.0, 60.0, 2.0),
    (2.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 30.0, 30.0, 2.0),
    (4.0, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 60.0, 60.0, 2.0),
)
"""For each operator and observable, the prior precision of its coefficient."""
MAX_SD = 12.0
"""In standard deviations of the context. An unstable operator's forecast stops there."""


class LocalForecasts(NamedTuple):
    forecasts: Float[Tensor, "series 3 steps"]
    diagnostics: Float[Tensor, "series n"]
    """Each operator's coefficients for the level, and its recent errors."""


class LocalModule(nn.Module):
    DIAGNOSTICS = len(TIME_CONSTANTS) * (SIZE + 3)
    persistence: Tensor
    decay: Tensor
    ridge: Tensor
    recency: Tensor
    upsampling: Tensor

    def __init__(self) -> None:
        super().__init__()
        # K^r (Eq. 15) is fixed here, not learned: the identity, but for a shift of the delays.
        # Each K^l is fitted as a correction to it.
        persistence = torch.eye(SIZE)
        persistence[1 : DELAYS + 1, 1 : DELAYS + 1] = torch.diag(torch.ones(DELAYS - 1), 1)
        steps = torch.arange(1, STEPS + 1)
        coarse = (steps + (STRIDE - 1) / 2) / STRIDE
        interpolation = (1 - (coarse.clamp(min=1) - steps[:, None]).abs()).relu()
        for name, value in {
            "persistence": persistence,
            "decay": decay_weights(TIME_CONSTANTS, PAIRS)[:, None],
            "ridge": torch.tensor(RIDGES)[:, None],
            "recency": decay_weights((4.0, 1e9), PAIRS).T.contiguous(),
            "upsampling": torch.stack([torch.eye(STEPS), torch.eye(STEPS), interpolation]),
        }.items():
            self.register_buffer(name, value, persistent=False)

    def forward(
        self, signals: Float[Tensor, "series 3 rows"], seen: Float[Tensor, "series rows"]
    ) -> LocalForecasts:
        """`signals` are the column's own rows, and then `CrossColumn.signals`."""
        length = PAIRS + DELAYS + 2
        signals = pad_edge(signals, STRIDE * length)[..., -STRIDE * length :]
        seen = functional.pad(seen, (STRIDE * length, 0))[:, None, -STRIDE * length :]
        fine = torch.cat([signals, seen], dim=1)
        coarse = fine.reshape(-1, STRIDE) @ fine.new_full((STRIDE, 1), 1 / STRIDE)
        fine = fine[..., -length:]
        views = torch.stack([fine, fine, coarse.reshape(fine.shape)], dim=1)
        seen = views[:, :, 3:]
        weights = seen[..., -PAIRS:] * seen[..., -PAIRS - 1 : -1] * self.decay
        states, last, unit = self.encode(views[:, :, :3], weights)
        before, after = states[..., :-1], states[..., 1:]

        # Eq. 13. The older changes only shift along and the constant stays, so they need no fit.
        cross = slice(DELAYS + 1, DELAYS + 3)
        diffs = torch.cat([after[:, :, 1:2], after[:, :, cross] - before[:, :, cross]], 2)
        coefficients = fit_operator(before, diffs, weights, self.ridge, SIZE)
        own, others = coefficients[..., :1], coefficients[..., 1:]
        shifts = own * own.new_zeros(DELAYS - 1)
        # K^r + K^l, as in Eq. 17.
        operator = self.persistence + torch.cat([own, own, shifts, others, own * 0], dim=-1)

        path = roll_out(states[..., -1:].transpose(2, 3), operator)[..., 0]
        path = (path * unit[..., 0] + last[..., 0]).clamp(-MAX_SD, MAX_SD)
        forecasts = (path.transpose(0, 1) @ self.upsampling).transpose(0, 1)
        residuals = diffs[:, :, :1] - own.transpose(2, 3) @ before
        errors = (residuals * residuals * weights) @ self.recency / (weights @ self.recency + 1e-3)
        error_scales = (torch.cat([errors, unit * unit], dim=-1) + 1e-4).log() / 3
        diagnostics = torch.cat([2 * own[..., 0], error_scales[:, :, 0]], dim=2)
        return LocalForecasts(forecasts, diagnostics.flatten(1))

    def encode(self, views: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Eq. 12, with a delay embedding for Enc^l: relative to the newest row, in noise SDs."""
        diffs = views[:, :, :1, 1:] - views[:, :, :1, :-1]
        second_diffs = diffs[..., -PAIRS:] - diffs[..., -PAIRS - 1 : -1]
        total = weights.sum(dim=-1, keepdim=True) + 1e-3
        squares = (second_diffs * second_diffs * weights).sum(dim=-1, keepdim=True)
        unit = (squares / (3 * total) + 1e-7).sqrt()
        levels, diffs = (views[..., -PAIRS - 1 :] - views[..., -1:]) / unit, diffs / unit
        delays = [diffs[..., DELAYS - age : DELAYS - age + PAIRS + 1] for age in range(DELAYS)]
        level = levels[:, :, :1]
        states = torch.cat([level, *delays, levels[:, :, 1:], level * 0 + 1], dim=2)
        return states, views[:, :, :1, -1:], unit


def roll_out(
    state: Float[Tensor, "*batch 1 m"], operator: Float[Tensor, "*batch m m"]
) -> Float[Tensor, "*batch steps m"]:
    """Eq. 20. Each squaring of the operator doubles the horizon; the clamp keeps float32 finite."""
    path = state @ operator
    for doubling in range(STEPS.bit_length() - 1):
        operator = (operator @ operator).clamp(-1e4, 1e4) if doubling else operator
        path = torch.cat([path, path @ operator], dim=-2)
    return path
