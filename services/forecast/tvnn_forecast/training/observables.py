"""Fixed views of a context: roots, the Fourier split of its past, and its seasons."""

import math

import torch
from jaxtyping import Float
from torch import Tensor, nn

from tvnn_forecast.model.fourier import cosines

NEWEST_ROWS = 8
HARMONICS = 4


class Root(nn.Module):
    """A square or fourth root, with slope 1 at 1, of the columns that have a floor at zero.

    A logarithm would do much the same, but its inverse can overflow.
    """

    rooted: Tensor
    offset: Tensor
    """Keeps the slope finite at zero."""

    def __init__(self, degree: int, columns: int) -> None:
        super().__init__()
        self.degree = degree
        self.register_buffer("rooted", torch.zeros(columns, 1, dtype=torch.bool))
        self.register_buffer("offset", torch.zeros(columns, 1))

    def forward(self, rows: Float[Tensor, "batch columns n"]) -> Float[Tensor, "batch columns n"]:
        if self.degree == 1:
            return rows
        root = (rows.relu() + self.offset).sqrt()
        root = root.sqrt() if self.degree == 4 else root
        return self._where_rooted(root * self.degree, rows)

    def inverse(self, rows: Float[Tensor, "batch columns n"]) -> Float[Tensor, "batch columns n"]:
        if self.degree == 1:
            return rows
        power = rows.relu() / self.degree
        for _ in range(self.degree // 2):
            power = power * power
        return self._where_rooted(power - self.offset, rows)

    def _where_rooted(self, changed: Tensor, rows: Tensor) -> Tensor:
        return changed if all(self.rooted.flatten().tolist()) else changed.where(self.rooted, rows)


def fourier_basis(context: int, alpha: float) -> Float[Tensor, "context features"]:
    """Eq. 8-10 for a long context. The newest rows are read whole, global and local part alike.

    Each older block is twice as long as the one after it, and only its global part is read: waves
    up to `alpha` cycles a row for a block of 16 rows, half that for the next, and so on.
    """
    blocks = [torch.eye(min(NEWEST_ROWS, context))]
    while (covered := sum(len(block) for block in blocks)) < context:
        length = min(covered, context - covered)
        count = max(1, round(2 * alpha * min(length, 16)))
        blocks.insert(0, cosines(length, count) * min(1, NEWEST_ROWS / length) ** 0.25)
    basis: Tensor = torch.block_diag(*blocks)  # type: ignore[no-untyped-call]
    return basis


def earlier_cycles(
    rows: Float[Tensor, "batch columns n"], period: float, cycles: int, lead: int, steps: int
) -> list[Float[Tensor, "batch columns span"]]:
    """The newest `lead` rows and the `steps` to come, as they were 1, 2, ... periods ago."""
    starts = [round(cycle * period) for cycle in range(1, cycles + 1)]
    ahead = min(steps, starts[0])
    found = [rows[..., -start - lead : (ahead - start) or None] for start in starts]
    if ahead < steps:  # A horizon longer than the season goes round it again.
        wrapped = (torch.arange(steps) % period).round().long() % ahead
        order = torch.cat([torch.arange(lead), lead + wrapped])
        found = [cycle[..., order] for cycle in found]
    return found


def phase_waves(period: float) -> Float[Tensor, "2 waves"]:
    """The frequency and shift of each sine that tells the phase of a calendar cycle."""
    waves = [
        (2 * math.pi * harmonic / period, shift)
        for harmonic in range(1, min(HARMONICS, int(period // 2)) + 1)
        for shift in (0, math.pi / 2)
    ]
    return torch.tensor(waves, dtype=torch.float64).reshape(-1, 2).T.contiguous()
