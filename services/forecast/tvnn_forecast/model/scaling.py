"""From a user's values to the network's scale and back. A change of units changes nothing here."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

OUTLIER_RANGES = 4.0
"""A lone cell is an outlier if it lies this many ranges outside the others."""
ROWS_PER_OUTLIER = 64
MAX_OUTLIERS = 3
"""On each side. More spikes than this are part of the signal, as heartbeats are."""
MASKED = -1e35


class Scale(NamedTuple):
    size: Float[Tensor, "*batch 1"]
    floored: Bool[Tensor, "*batch 1"]
    """No value is negative. Then the network works on square roots, and answers none either."""
    mean: Float[Tensor, "*batch 1"]
    spread: Float[Tensor, "*batch 1"]

    def apply(self, values: Float[Tensor, "*batch n"]) -> Float[Tensor, "*batch n"]:
        return (_root(values / self.size, self.floored) - self.mean) / (self.spread + 1e-30)

    def undo(self, scaled: Float[Tensor, "*batch n"]) -> Float[Tensor, "*batch n"]:
        root = scaled.to(self.mean.dtype) * self.spread + self.mean
        positive = root.clamp(min=0)
        return torch.where(self.floored, positive * positive, root) * self.size


class Context(NamedTuple):
    rows: Float[Tensor, "*batch rows"]
    """Standardised, with each cell that is not `seen` imputed."""
    seen: Float[Tensor, "*batch rows"]
    """1 where a cell is neither missing nor an outlier."""
    known: Float[Tensor, "*batch 1"]
    """The number of seen cells."""
    started: Float[Tensor, "*batch rows"]
    """1 from the first seen cell on."""
    scale: Scale


def standardise(values: Float[Tensor, "*batch rows"]) -> Context:
    """NaN marks a missing cell. Each series needs two that are not."""
    inliers, floored, size = screen(values)
    seen = inliers.to(values.dtype)
    rank = seen.cumsum(dim=-1)
    count = rank[..., -1:]
    root = _root(torch.where(inliers, values, size * 0) / size, floored)
    mean = root.sum(dim=-1, keepdim=True) / count
    centred = (root - mean) * seen
    spread = ((centred * centred).sum(dim=-1, keepdim=True) / count).sqrt()
    seen, rank, count = seen.float(), rank.float(), count.float()
    rows = impute((centred / (spread + 1e-30)).float(), seen, rank, count)
    return Context(rows, seen, count, rank.clamp(max=1), Scale(size, floored, mean, spread))


def screen(
    values: Float[Tensor, "*batch rows"],
) -> tuple[Bool[Tensor, "*batch rows"], Bool[Tensor, "*batch 1"], Float[Tensor, "*batch 1"]]:
    """The mask of inliers, whether they are all non-negative, and their largest magnitude.

    The range is trimmed of the few most extreme cells, unless a neighbour is as extreme. The newest
    row may begin a real change, so it is an outlier only if it is negative and the rest are not.
    """
    present = values == values
    count = present.to(values.dtype).sum(dim=-1, keepdim=True)
    sides = torch.where(present, torch.stack([values, -values]), values.new_tensor(MASKED))
    extremes = sides.topk(MAX_OUTLIERS + 1, dim=-1).values
    places = torch.arange(MAX_OUTLIERS + 1, dtype=values.dtype, device=values.device)
    trimmed = places < (count / ROWS_PER_OUTLIER).clamp(max=MAX_OUTLIERS)
    kept = torch.where(trimmed, values.new_tensor(MASKED), extremes)
    sustained = torch.minimum(sides[..., 1:], sides[..., :-1])
    edges = torch.cat([kept, sustained], dim=-1).amax(dim=-1, keepdim=True)
    floored = edges[1] <= 0
    # A few rows understate the range, so a short series' magnitude widens it.
    margin = OUTLIER_RANGES * (edges + edges.abs() / count).sum(dim=0)
    high, depth = torch.maximum(edges + margin, sides[..., -1:]).unbind()
    depth = torch.where(floored, depth.clamp(max=0), depth)
    inliers = (values <= high) & (values >= -depth)
    size = torch.maximum(edges, sides[..., -1:]).abs().amax(dim=0)
    return inliers, floored, size + (size == 0).to(size.dtype)


def _root(values: Tensor, floored: Tensor) -> Tensor:
    return torch.where(floored, values.clamp(min=0).sqrt(), values)


def impute(rows: Tensor, seen: Tensor, rank: Tensor, count: Tensor) -> Tensor:
    """An unseen cell gets the mean of the seen ones on either side of it, or the only one."""
    place = rank - seen
    # Unseen cells all land just past the seen ones.
    packed = rows.scatter(-1, (count + (place - count) * seen).long(), rows)
    before, after = (rank - 1).clamp(min=0), torch.minimum(place, count - 1)
    return (packed.gather(-1, before.long()) + packed.gather(-1, after.long())) / 2
