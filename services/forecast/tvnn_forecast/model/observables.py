"""What the global module reads of a context. Nothing here is learned."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tvnn_forecast.model.correlation import fading, held
from tvnn_forecast.model.fourier import FourierSplit
from tvnn_forecast.model.scaling import Context
from tvnn_forecast.weights import CONTEXT

MEMORIES = (3.0, 10.0, 32.0, 100.0, 1000.0)


def squashed(values: Tensor) -> Tensor:
    """About unchanged near 0, and a square root far from it."""
    return values / (values.abs() + 1).sqrt()


class Observables(nn.Module):
    COUNT = 280
    memory: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.split, self.near_split = FourierSplit(CONTEXT), FourierSplit(64)
        self.register_buffer("memory", fading(MEMORIES, CONTEXT).T.contiguous(), persistent=False)

    def forward(
        self,
        context: Context,
        relatives: Float[Tensor, "series 2 rows"],
        calendar: Float[Tensor, "series 2"],
    ) -> tuple[Float[Tensor, "series n"], Float[Tensor, "series 1"]]:
        """Also the usual size of a recent change, which is the unit of fine detail."""
        rows, seen, scale = context.rows, context.seen, context.scale
        slow, fast = self.split(rows * context.begun)
        moves = held(rows, 2)
        moves = moves[:, 1:] - moves[:, :-1]
        moves, turns = moves[:, 1:], moves[:, 1:] - moves[:, :-1]

        # Where there is a floor: how far the mean and each row lie above it, and which rest on it.
        floored = scale.floored.float()
        height = (scale.mean / (scale.spread + 1e-30)).clamp(-1e4, 1e4).float() * floored
        above = (rows + height).relu() * floored
        resting = (1 - 1e3 * above).relu() * floored
        newest = above[:, -13:] + 0.02 * height + 1e-6

        # Means over the seen rows, for each memory.
        square = rows * rows
        unsigned = [fast.abs(), moves.abs(), turns.abs(), square, moves * moves]
        others = [rows, square * rows, resting, moves * moves.abs(), seen]
        memory = self.memory[-rows.shape[1] :]
        sums = (torch.stack(unsigned + others, dim=1) * seen[:, None]) @ memory
        means = sums[:, :-1] / (sums[:, -1:] + 1e-9)
        sizes, shapes, lean = means[:, :5] + 1e-4, means[:, 5:8], means[:, 8]
        move = sizes[:, 1, 1:3].mean(dim=1, keepdim=True) + 2e-4

        observables = [
            # The global part, and the newest rows, coarsely and finely.
            slow,
            rows[:, -24:],
            (rows[:, -17:-1] - rows[:, -1:]) / (2 * move),
            moves[:, -20:] / move,
            self.near_split(moves[:, -64:])[0] / move,
            # Level, skew and rests; whether rises or falls are the steeper; how rough it is.
            shapes.flatten(1),
            2 * lean / sizes[:, 4],
            (sizes / (sizes[:, 1:2, 2:3] + 2e-4)).log().flatten(1),
            # What is missing.
            sums[:, -1] / memory.new_tensor(MEMORIES),
            1 - seen[:, -8:],
            # Growth rates, and the level as a multiple of the mean.
            8 * (newest[:, 1:] / newest[:, :-1]).log(),
            (newest[:, -4:] / (height + 1e-6)).log() * floored,
            # The other columns, the calendar, and the context as a whole.
            relatives[..., -12:].flatten(1),
            (relatives[..., -4:] - relatives[..., -5:-1]).flatten(1) / (move + 0.05),
            calendar.clamp(max=1),
            (calendar + 1).log() / 2,
            torch.cat([move, context.known / 100, height + 0.1], dim=1).log(),
            floored,
            rows.amin(dim=1, keepdim=True),
            rows.amax(dim=1, keepdim=True),
        ]
        return torch.cat(observables, dim=1), move
