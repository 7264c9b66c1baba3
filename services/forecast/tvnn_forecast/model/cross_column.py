"""Which columns of a table move together, and which lead others.

The paper's encoders mix a fixed set of columns. These weights let one network take any number.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

ROWS = 256
PRIOR = 0.03
"""The weight, beside the cubes of correlations, of there being no similar or leading column."""


class CrossColumn(NamedTuple):
    similarity: Float[Tensor, "tables columns columns"]
    """A column's signed weights on the others. Their sizes sum to 1 with its own weight, which is
    small unless none is similar."""
    closeness: Float[Tensor, "tables columns columns"]
    """Those sizes."""
    signals: Float[Tensor, "series 3 rows"]
    """A column's own rows, the mean of the similar columns, and that of those that lead it."""
    tables: Int[Tensor, " series"]
    """The table of each."""

    def pool(self, weights: Tensor, features: Float[Tensor, "series ..."]) -> Tensor:
        tables, columns, _ = self.similarity.shape
        return (weights @ features.reshape(tables, columns, -1)).reshape_as(features)

    def for_each_column(self, of_tables: Float[Tensor, "tables ..."]) -> Tensor:
        return of_tables.index_select(0, self.tables)


def correlate_columns(
    rows: Float[Tensor, "tables columns rows"], courses: Float[Tensor, "series 2 rows"]
) -> CrossColumn:
    """`courses` are each series' levels and changes, with 0 where they were not seen."""
    tables, columns, _ = rows.shape
    # Each change, beside the level from which it started.
    recent = courses.new_tensor([[1, -1], [0, 1]]) @ functional.pad(courses, (ROWS, 0))[..., -ROWS:]
    recent = functional.layer_norm(recent, (ROWS,), eps=1e-9)
    levels, changes = torch.split(recent.reshape(tables, columns, -1), ROWS, dim=2)
    index = torch.arange(columns, device=rows.device)
    own, transposed = (index[:, None] == index).float(), levels.transpose(1, 2) / ROWS
    correlation, lagged = levels @ transposed, changes @ transposed
    similar = (correlation + changes @ changes.transpose(1, 2) / ROWS) / 2
    similar = similar + (PRIOR ** (1 / 3) - similar) * own
    # The partial correlation of a column's change with another's level, given its own.
    lead = lagged - (lagged * own).sum(dim=2, keepdim=True) * correlation
    lead = lead / (1.05 - correlation * correlation).sqrt()
    cubes = torch.cat([similar, lead], dim=2).reshape(tables, columns, 2, -1) ** 3
    weights = cubes / (cubes.abs().sum(dim=3, keepdim=True) + rows.new_tensor([[0], [PRIOR]]))
    others = (weights.flatten(1, 2) @ rows).reshape_as(courses)
    signals = torch.cat([rows.flatten(0, 1)[:, None], others], dim=1)
    similarity = weights[:, :, 0]
    table = torch.arange(courses.shape[0], device=rows.device).div(columns, rounding_mode="trunc")
    return CrossColumn(similarity, similarity.abs(), signals, table)
