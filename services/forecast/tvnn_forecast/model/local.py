"""The DMD module (Eq. 12 to 17 and 20): operators that are fitted anew to every context.

The paper fits one, to an encoding of the high frequencies, where it changes little. Here they act
on delays of the whole signal: on its rows, and on means of four rows, which reach further ahead.
Each of those has one operator with a short memory, and one with a long memory.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.dmd import residual_weights
from tvnn_forecast.model.sliding import add_buffers, decay_weights, pad_edge
from tvnn_forecast.weights import STEPS

STRIDE = 4
LENGTH = 128
"""The rows, or means of rows, that a fit reads."""
TIME_CONSTANTS = (20.0, 150.0, 25.0, 100.0)
OPERATORS = len(TIME_CONSTANTS)
DELAYS = 6
SIZE = DELAYS + 4
"""The observables: the level, its newest changes, the two cross-column signals, and 1."""
NOISE, PAIRED, WIDTH = SIZE + 3, SIZE + 4, 16
"""After them come three targets, which are the next changes of the level and of those signals; a
second difference; a flag; and a zero, since products of 16 columns are the quickest."""
RIDGES = (
    (4.0, 1.0, 3.0, 10.0, 30.0, 60.0, 100.0, 15.0, 40.0),
    (2.0, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 8.0, 20.0),
    (3e3, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 60.0, 100.0),
    (4.0, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 15.0, 40.0),
)
"""For each operator, each coefficient's prior precision, in noise variances. The third all but
ignores the level, and so carries on a trend and any rhythm upon it."""
CONSTANT_RIDGE = 2.0
MAX_SD = 12.0
"""In standard deviations of the context. An unstable operator's forecast stops there."""


class LocalForecasts(NamedTuple):
    changes: Float[Tensor, "series operators steps"]
    """From the newest row."""
    diagnostics: Float[Tensor, "series n"]
    """Each operator's coefficients for the level, and its recent errors."""


class LocalModule(nn.Module):
    DIAGNOSTICS = OPERATORS * (SIZE + 3)
    pooling: Tensor
    embedding: Tensor
    constants: Tensor
    decay: Tensor
    ridge: Tensor
    constant_ridge: Tensor
    observable: Tensor
    persistence: Tensor
    correction: Tensor
    recency: Tensor
    upsampling: Tensor

    def __init__(self) -> None:
        super().__init__()
        identity, places = torch.eye(WIDTH), LENGTH - DELAYS + 1
        observable, constant = (torch.arange(WIDTH) < SIZE).float(), identity[SIZE - 1]
        # K^r (Eq. 15) is fixed here, not learned: the identity, but for a shift of the delays.
        # Each K^l is fitted as a correction to it.
        persistence, correction = identity * observable, torch.zeros(WIDTH, WIDTH)
        persistence[1 : DELAYS + 1, 1 : DELAYS + 1] = torch.diag(torch.ones(DELAYS - 1), 1)
        correction[[SIZE, SIZE, SIZE + 1, SIZE + 2], [0, 1, DELAYS + 1, DELAYS + 2]] = -1
        decay = decay_weights(TIME_CONSTANTS, places)
        decay[:, 0] = 0  # Its oldest delay is padding.
        ridge = functional.pad(torch.tensor(RIDGES), (0, WIDTH - SIZE + 1), value=1)
        add_buffers(
            self,
            pooling=torch.eye(8).repeat_interleave(STRIDE, dim=0) / STRIDE,
            embedding=_delay_embedding()[:, :, None],
            constants=constant - identity[PAIRED],
            decay=decay.reshape(2, 2, 1, places),
            ridge=(ridge * (1 - constant)).reshape(2, 2, 1, WIDTH),
            constant_ridge=CONSTANT_RIDGE * constant,
            observable=observable,
            persistence=persistence,
            correction=correction,
            recency=decay_weights((4.0, 1e9), places).T.contiguous(),
            upsampling=_upsampling(),
        )

    def forward(
        self, signals: Float[Tensor, "series 3 rows"], seen: Float[Tensor, "series 1 rows"]
    ) -> LocalForecasts:
        """`signals` are those of `CrossColumn`."""
        states = self.encode(signals, seen)
        weights = states[..., PAIRED : PAIRED + 1, :].relu() * self.decay

        # Eq. 13.
        moments = (states * weights) @ states.transpose(3, 4)
        diagonal = moments.flatten(3)[..., torch.arange(WIDTH)[None] * (WIDTH + 1)]
        noise = diagonal[..., NOISE : NOISE + 1] / (diagonal[..., SIZE - 1 : SIZE] + 1e-3) + 1e-7
        ridge = noise * self.ridge + self.constant_ridge
        fitted = residual_weights(moments, diagonal, ridge, self.observable)
        coefficients = fitted.clamp(-4, 4)
        # K^r + K^l, as in Eq. 17.
        operator = self.persistence + coefficients.transpose(3, 4) @ self.correction

        present = states[..., -1].unsqueeze(3) * self.observable
        path = roll_out(present, operator, STEPS // STRIDE)[..., 0].clamp(-MAX_SD, MAX_SD)
        changes = (path.flatten(1) @ self.upsampling).reshape(-1, OPERATORS, STEPS)
        residuals = fitted[..., SIZE : SIZE + 1, :] @ states
        errors = (residuals * residuals * weights) @ self.recency / (weights @ self.recency + 1e-3)
        error_scales = (torch.cat([errors, noise], dim=4) + 1e-6).log() / 6
        diagnostics = torch.cat([coefficients[..., SIZE : SIZE + 1, :SIZE], error_scales], dim=4)
        return LocalForecasts(changes, diagnostics.flatten(1))

    def encode(self, signals: Tensor, seen: Tensor) -> Float[Tensor, "series 2 1 width places"]:
        """Eq. 12, with a delay embedding for Enc^l, of the rows and of their means. The last place
        is the present, and levels are relative to it."""
        signals, block = signals - signals[..., -1:], 8 * STRIDE
        rows = torch.cat([pad_edge(signals, block), functional.pad(seen, (block, 0))], dim=1)
        means = (rows.reshape(-1, block) @ self.pooling).reshape(rows.shape[0], 4, -1)
        views = [pad_edge(each, LENGTH)[..., -LENGTH:] for each in (rows, means)]
        stacked = torch.cat(views, dim=1).reshape(-1, 4, 1, LENGTH)
        states = functional.conv2d(stacked, self.embedding, self.constants, padding=(0, 1))
        return states.reshape(-1, 2, 1, WIDTH, LENGTH - DELAYS + 1)


def roll_out(
    state: Float[Tensor, "*batch 1 m"], operator: Float[Tensor, "*batch m m"], steps: int
) -> Float[Tensor, "*batch steps m"]:
    """Eq. 20. Each squaring of the operator doubles the horizon."""
    path = state @ operator
    for doubling in range(steps.bit_length() - 1):
        operator = operator @ operator if doubling else operator
        path = torch.cat([path, path @ operator], dim=-2)
    return path


def _delay_embedding() -> Float[Tensor, "outputs 4 taps"]:
    """Filters on the three signals and on which rows were seen. They give all but the constants."""
    own, similar, leading, seen = torch.eye(4 * (DELAYS + 2)).reshape(4, DELAYS + 2, 4, -1)
    changes, now = own.diff(dim=0), DELAYS
    apart = similar - own
    observables = [own[now], *changes[:now].flip(0), apart[now], leading[now], 0 * own[now]]
    targets = [each[now + 1] - each[now] for each in (own, apart, leading)]
    noise = (changes[now] - changes[now - 1]) / 3**0.5
    return torch.stack([*observables, *targets, noise, seen[now] + seen[now + 1], 0 * noise])


def _upsampling() -> Float[Tensor, "paths forecasts"]:
    """Means of rows are interpolated. A path of rows is short, and goes on as they do."""
    length, steps = STEPS // STRIDE, torch.arange(1, STEPS + 1)
    places = ((steps + (STRIDE - 1) / 2) / STRIDE).clamp(1, length)
    coarse = (1 - (places - steps[:length, None]).abs()).relu()
    fine = (steps.clamp(max=length) == steps[:length, None]).float()
    later = (coarse - coarse[:, length - 1, None]) * (steps > length)
    matrix = torch.block_diag(fine, fine, coarse, coarse)  # type: ignore[no-untyped-call]
    matrix[2 * length :, : 2 * STEPS] = torch.block_diag(later, later)  # type: ignore[no-untyped-call]
    return torch.as_tensor(matrix)
