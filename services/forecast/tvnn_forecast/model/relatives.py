"""How the columns of a table inform each other: which move alike, and which move first."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

ROWS = 256


class Relatives(NamedTuple):
    likeness: Float[Tensor, "tables columns columns"]
    """A column's signed weights on the others. Their sizes sum to under 1: 0 if none is alike."""
    signals: Float[Tensor, "tables columns 2 rows"]
    """For each column, the weighted mean of those like it, and of those that lead it."""

    def pool(
        self, weights: Tensor, features: Float[Tensor, "series n"]
    ) -> Float[Tensor, "series n"]:
        tables, columns, _ = self.likeness.shape
        return (weights @ features.reshape(tables, columns, -1)).reshape(features.shape)

    def for_each_column(
        self, of_tables: Float[Tensor, "tables ..."]
    ) -> Float[Tensor, "series ..."]:
        tables, columns, _ = self.likeness.shape
        return of_tables.index_select(
            0, torch.arange(tables * columns).to(of_tables.device) // columns
        )


def find_relatives(
    rows: Float[Tensor, "tables columns rows"], seen: Float[Tensor, "tables columns rows"]
) -> Relatives:
    recent, seen = rows[..., -ROWS:], seen[..., -ROWS:]
    mean = (recent * seen).sum(dim=-1, keepdim=True) / (seen.sum(dim=-1, keepdim=True) + 1e-3)
    levels = _unit(((recent - mean) * seen)[..., :-1])
    moves = _unit(recent[..., 1:] - recent[..., :-1])
    together = levels @ levels.transpose(1, 2)
    index = torch.arange(rows.shape[1], device=rows.device)
    own = (index[:, None] == index).float()
    alike = (together + moves @ moves.transpose(1, 2)) * (1 - own) / 2
    # How well another column's level foretells a move, beyond what the column's own level does.
    foretells = moves @ levels.transpose(1, 2)
    lead = foretells - (foretells * own).sum(dim=-1, keepdim=True) * together
    lead = lead / (1.05 - together * together).sqrt()
    likeness, leaders = _weights(alike), _weights(lead)
    return Relatives(likeness, torch.stack([likeness @ rows, leaders @ rows], dim=2))


def _unit(rows: Tensor) -> Tensor:
    return rows / ((rows * rows).sum(dim=-1, keepdim=True) + 1e-9).sqrt()


def _weights(correlations: Tensor) -> Tensor:
    squares = correlations * correlations
    return (
        squares * correlations / ((squares * correlations.abs()).sum(dim=-1, keepdim=True) + 0.03)
    )
