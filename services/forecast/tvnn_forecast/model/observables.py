"""The fixed features of a context that the global encoder reads, in the place of X^g (Eq. 11).

The paper's encoder reads only the global part of one segment. This one also reads the newest rows
and summary statistics, because it must serve any series.
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tvnn_forecast.model.fourier import FourierSplit
from tvnn_forecast.model.scaling import Context
from tvnn_forecast.model.sliding import decay_weights, pad_edge
from tvnn_forecast.weights import CONTEXT

TIME_CONSTANTS = (3.0, 10.0, 32.0, 100.0, 1000.0)


def compress(values: Tensor) -> Tensor:
    """Linear near 0, and a signed square root far from it."""
    return values / (values.abs() + 1).sqrt()


class Observables(nn.Module):
    COUNT = 280
    decay: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.split, self.near_split = FourierSplit(CONTEXT), FourierSplit(64)
        decay = decay_weights(TIME_CONSTANTS, CONTEXT).T.contiguous()
        self.register_buffer("decay", decay, persistent=False)

    def forward(
        self,
        context: Context,
        cross_column: Float[Tensor, "series 2 rows"],
        calendar: Float[Tensor, "series 2"],
    ) -> tuple[Float[Tensor, "series n"], Float[Tensor, "series 1"]]:
        """Also the volatility, which is the unit of the features that show fine detail."""
        rows, seen, scale = context.rows, context.seen, context.scale
        slow, fast = self.split(rows * context.started)
        diffs = pad_edge(rows, 2)
        diffs = diffs[:, 1:] - diffs[:, :-1]
        diffs, second_diffs = diffs[:, 1:], diffs[:, 1:] - diffs[:, :-1]

        # Where there is a floor: how far the mean and each row lie above it, and which are on it.
        floored = scale.floored.float()
        height = (scale.mean / (scale.spread + 1e-30)).clamp(-1e4, 1e4).float() * floored
        above = (rows + height).relu() * floored
        at_zero = (1 - 1e3 * above).relu() * floored
        newest = above[:, -13:] + 0.02 * height + 1e-6

        # Exponentially weighted means of the seen rows, for each time constant.
        square = rows * rows
        unsigned = [fast.abs(), diffs.abs(), second_diffs.abs(), square, diffs * diffs]
        others = [rows, square * rows, at_zero, diffs * diffs.abs(), seen]
        decay = self.decay[-rows.shape[1] :]
        sums = (torch.stack(unsigned + others, dim=1) * seen[:, None]) @ decay
        means = sums[:, :-1] / (sums[:, -1:] + 1e-9)
        sizes, moments, asymmetry = means[:, :5] + 1e-4, means[:, 5:8], means[:, 8]
        volatility = sizes[:, 1, 1:3].mean(dim=1, keepdim=True) + 2e-4

        observables = [
            # The global part, and the newest rows, coarsely and finely.
            slow,
            rows[:, -24:],
            (rows[:, -17:-1] - rows[:, -1:]) / (2 * volatility),
            diffs[:, -20:] / volatility,
            self.near_split(diffs[:, -64:])[0] / volatility,
            # Level, skew and share of zeros; asymmetry of the differences; roughness.
            moments.flatten(1),
            2 * asymmetry / sizes[:, 4],
            (sizes / (sizes[:, 1:2, 2:3] + 2e-4)).log().flatten(1),
            # What is missing.
            sums[:, -1] / decay.new_tensor(TIME_CONSTANTS),
            1 - seen[:, -8:],
            # Growth rates, and the level as a multiple of the mean.
            8 * (newest[:, 1:] / newest[:, :-1]).log(),
            (newest[:, -4:] / (height + 1e-6)).log() * floored,
            # The other columns, the calendar, and the context as a whole.
            cross_column[..., -12:].flatten(1),
            (cross_column[..., -4:] - cross_column[..., -5:-1]).flatten(1) / (volatility + 0.05),
            calendar.clamp(max=1),
            (calendar + 1).log() / 2,
            torch.cat([volatility, context.known / 100, height + 0.1], dim=1).log(),
            floored,
            rows.amin(dim=1, keepdim=True),
            rows.amax(dim=1, keepdim=True),
        ]
        return torch.cat(observables, dim=1), volatility
