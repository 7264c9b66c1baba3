"""The fixed features of a context that the global encoder reads, in the place of X^g (Eq. 11).

The paper's encoder reads only the global part of one segment. This one also reads the newest rows
and summary statistics, because it must serve any series.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tvnn_forecast.model.fourier import FourierSplit
from tvnn_forecast.model.scaling import Context
from tvnn_forecast.model.sliding import add_buffers, decay_weights
from tvnn_forecast.weights import CONTEXT

TIME_CONSTANTS = (3.0, 10.0, 32.0, 100.0, 1000.0)
NEWEST = 64
GROWTH_ROWS = 16


def compress(values: Tensor) -> Tensor:
    """Linear near 0, and a signed square root far from it."""
    return values / (values.abs() + 1).sqrt()


class Observed(NamedTuple):
    features: Float[Tensor, "series n"]
    unit: Float[Tensor, "series 1"]
    """The size of recent movement, which may be far below the whole context's."""
    logs: Float[Tensor, "series growth_rows"]
    """Of the newest rows' heights above the floor."""


class Observables(nn.Module):
    COUNT = 263
    SHAPE = slice(166, COUNT)
    """The statistics among them, which show the shape of the distribution."""
    decay: Tensor
    time_constants: Tensor
    units: Tensor
    growth: Tensor
    coarse: Tensor
    fine: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.split = FourierSplit(CONTEXT)
        # The two units are mean sizes: of the changes, and of the distances from the newest row.
        units = torch.zeros(4, len(TIME_CONSTANTS), 2)
        units[1, 1:3, 0], units[2, 1:3, 1] = 0.5, 0.5
        own, similar, leading = torch.split(torch.eye(3 * NEWEST), NEWEST, dim=1)
        changes, others = own.diff(dim=1, prepend=own[:, :1]), (similar - own, leading)
        waves = FourierSplit(NEWEST)(changes)[0]
        moves = [each.diff(dim=1)[:, -3:] / 2 for each in others]
        add_buffers(
            self,
            decay=decay_weights(TIME_CONSTANTS, CONTEXT).T.contiguous(),
            time_constants=torch.tensor(TIME_CONSTANTS),
            growth=8 * torch.eye(GROWTH_ROWS).diff(dim=1)[:, -12:],
            units=units.flatten(0, 1),
            coarse=torch.cat([own[:, -16:], 2 * others[0][:, -8:], leading[:, -6:]], dim=1),
            fine=torch.cat(
                [(own[:, -13:-1] - own[:, -1:]) / 2, changes[:, -14:], waves, *moves], 1
            ),
        )

    def forward(
        self,
        context: Context,
        courses: Float[Tensor, "series 2 rows"],
        signals: Float[Tensor, "series 3 rows"],
        calendar: Float[Tensor, "series 2"],
    ) -> Observed:
        """`courses` are the levels and their changes, with 0 where they were not seen."""
        rows, seen, height = context.rows, context.seen, context.height
        slow, fast = self.split(rows * context.rank.clamp(max=1))
        above = (rows + height).relu() * height.sign()

        # Exponentially weighted means of the seen rows, for each time constant.
        at_limits = torch.cat([above, context.reach[:, :1] - rows], dim=1) < 1e-3
        others = torch.cat([rows - rows[:, -1:], fast, at_limits.float()], dim=1).abs()
        others = others.reshape(rows.shape[0], 4, -1) * seen[:, None]
        magnitudes = courses.abs()
        parts = [magnitudes, others, courses * courses, courses, courses * magnitudes]
        sums = torch.cat([*parts, seen[:, None]], dim=1) @ self.decay[-rows.shape[1] :]
        weight = sums[:, -1]
        means = torch.split(sums / (weight[:, None] + 1e-9), [4, 2, 2, 2, 2, 1], dim=1)
        sizes, at_limits, squares, moments, skews, _ = means
        units = sizes.flatten(1) @ self.units + 1e-4
        volatility, swing = torch.split(units, 1, dim=1)
        log_sizes = (torch.cat([sizes, squares], dim=1) + 1e-7).log() / 2

        logs = (above[:, -GROWTH_ROWS:] + (0.01 * height + 1e-6)).log()
        newest = signals[..., -NEWEST:].flatten(1)
        amounts = [
            units,
            context.rank[:, -1:] / 100,
            height + 0.1,
            context.reach + 0.1,
            calendar + 1,
        ]
        features = [
            # The global part, and the newest rows of this column and others, coarsely and finely.
            slow,
            newest @ self.coarse,
            newest @ self.fine / volatility,
            # Roughness, level, drift, time spent at the floor and at the top, and asymmetry.
            torch.cat([log_sizes, moments, at_limits, skews / (squares + 1e-8)], dim=1).flatten(1),
            # What is missing.
            weight / self.time_constants,
            seen[:, -8:],
            # Growth rates, and the level above the floor.
            logs @ self.growth,
            logs[:, -2:] * height.sign(),
            # The context as a whole.
            torch.cat(amounts, dim=1).log(),
            height.sign(),
            context.outliers,
        ]
        unit = (volatility * (swing + volatility)) ** 0.25
        return Observed(torch.cat(features, dim=1), unit, logs)
