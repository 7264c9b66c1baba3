"""Correlations between a table's columns, at lag 0 and lag 1.

The paper's encoders mix a fixed set of columns. These weights let one network take any number.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

ROWS = 256


class CrossColumn(NamedTuple):
    similarity: Float[Tensor, "tables columns columns"]
    """A column's signed weights on the others. Their sizes sum to under 1: 0 if none is similar."""
    signals: Float[Tensor, "tables columns 2 rows"]
    """For each column, the weighted mean of the similar columns, and of those that lead it."""

    def pool(
        self, weights: Tensor, features: Float[Tensor, "series n"]
    ) -> Float[Tensor, "series n"]:
        tables, columns, _ = self.similarity.shape
        return (weights @ features.reshape(tables, columns, -1)).reshape(features.shape)

    def for_each_column(
        self, of_tables: Float[Tensor, "tables ..."]
    ) -> Float[Tensor, "series ..."]:
        tables, columns, _ = self.similarity.shape
        return of_tables.index_select(
            0, torch.arange(tables * columns).to(of_tables.device) // columns
        )


def correlate_columns(
    rows: Float[Tensor, "tables columns rows"], seen: Float[Tensor, "tables columns rows"]
) -> CrossColumn:
    recent, seen = rows[..., -ROWS:], seen[..., -ROWS:]
    mean = (recent * seen).sum(dim=-1, keepdim=True) / (seen.sum(dim=-1, keepdim=True) + 1e-3)
    levels = _normalised(((recent - mean) * seen)[..., :-1])
    diffs = _normalised(recent[..., 1:] - recent[..., :-1])
    correlation = levels @ levels.transpose(1, 2)
    index = torch.arange(rows.shape[1], device=rows.device)
    identity = (index[:, None] == index).float()
    similar = (correlation + diffs @ diffs.transpose(1, 2)) * (1 - identity) / 2
    # The partial correlation of a column's next change with another's level, given its own.
    lagged = diffs @ levels.transpose(1, 2)
    lead = lagged - (lagged * identity).sum(dim=-1, keepdim=True) * correlation
    lead = lead / (1.05 - correlation * correlation).sqrt()
    similarity, leaders = _weights(similar), _weights(lead)
    return CrossColumn(similarity, torch.stack([similarity @ rows, leaders @ rows], dim=2))


def _normalised(rows: Tensor) -> Tensor:
    return rows / ((rows * rows).sum(dim=-1, keepdim=True) + 1e-9).sqrt()


def _weights(correlations: Tensor) -> Tensor:
    squares = correlations * correlations
    return (
        squares * correlations / ((squares * correlations.abs()).sum(dim=-1, keepdim=True) + 0.03)
    )
