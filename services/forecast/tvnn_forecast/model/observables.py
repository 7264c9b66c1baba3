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
        floored = scale.floored.float()
        height = (scale.mean / (scale.spread + 1e-30)).clamp(-1e4, 1e4).float() * floored
        above = (rows + height).relu() * floored
        zero = (1 - 1e3 * above).relu() * floored
        square = rows * rows
        sizes = [fast.abs(), moves.abs(), turns.abs(), square, moves * moves]
        shapes = [rows, square * rows, zero, moves * moves.abs(), seen]
        memory = self.memory[-rows.shape[1] :]
        sums = (torch.stack(sizes + shapes, dim=1) * seen[:, None]) @ memory
        means = sums[:, :-1] / (sums[:, -1:] + 1e-9)
        sizes_, shapes_ = means[:, :5] + 1e-4, means[:, 5:]
        move = sizes_[:, 1, 1:3].mean(dim=1, keepdim=True) + 2e-4
        relative = sizes_ / (sizes_[:, 1:2, 2:3] + 2e-4)
        newest = above[:, -13:] + 0.02 * height + 1e-6
        observables = [
            slow,
            rows[:, -24:],
            (rows[:, -17:-1] - rows[:, -1:]) / (2 * move),
            moves[:, -20:] / move,
            self.near_split(moves[:, -64:])[0] / move,
            shapes_[:, :3].flatten(1),
            2 * shapes_[:, 3] / sizes_[:, 4],
            relative.log().flatten(1),
            sums[:, -1] / memory.new_tensor(MEMORIES),
            1 - seen[:, -8:],
            8 * (newest[:, 1:] / newest[:, :-1]).log(),
            (newest[:, -4:] / (height + 1e-6)).log() * floored,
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
