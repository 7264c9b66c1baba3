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
BOUND = 60.0
"""No cell or quantile counts as further than this many standard deviations from the mean."""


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
    rank: Float[Tensor, "*batch rows"]
    """The number of seen cells up to each row."""
    reach: Float[Tensor, "*batch 2"]
    """How far any possible cell lies above the mean, and below it. Outliers count here."""
    outliers: Float[Tensor, "*batch 1"]
    """The number of possible cells that are not `seen`."""
    height: Float[Tensor, "*batch 1"]
    """Of the mean above the floor, or 0 where there is none."""
    scale: Scale


def standardise(
    values: Float[Tensor, "*batch rows"], signed: Bool[Tensor, "*batch 1"] | None = None
) -> Context:
    """NaN marks a missing cell. Each series needs two that are not. A `signed` one has no floor."""
    inliers, possible, floored, size = screen(values, signed)
    zero, seen = values.new_zeros(()), inliers.float()
    rank = seen.cumsum(dim=-1)
    count = rank[..., -1:]
    root, divisor = _root(values / size, floored), count.to(values.dtype)
    mean = torch.where(inliers, root, zero).sum(dim=-1, keepdim=True) / divisor
    centred = torch.where(possible, root - mean, zero)
    kept = torch.where(inliers, centred, zero)
    spread = ((kept * kept).sum(dim=-1, keepdim=True) / divisor).sqrt()
    unit = spread + 1e-30
    rows = (centred / unit).float().clamp(-BOUND, BOUND)
    reach = torch.cat([rows.amax(dim=-1, keepdim=True), -rows.amin(dim=-1, keepdim=True)], dim=-1)
    outliers = possible.float().sum(dim=-1, keepdim=True) - count
    height = torch.where(floored, mean / unit, zero).float().clamp(max=1e4)
    scale = Scale(size, floored, mean, spread)
    return Context(impute(rows, seen, rank, count), seen, rank, reach, outliers, height, scale)


class Screened(NamedTuple):
    inliers: Bool[Tensor, "*batch rows"]
    possible: Bool[Tensor, "*batch rows"]
    """Neither missing, nor negative in a floored series."""
    floored: Bool[Tensor, "*batch 1"]
    size: Float[Tensor, "*batch 1"]
    """The inliers' largest magnitude."""


def screen(
    values: Float[Tensor, "*batch rows"], signed: Bool[Tensor, "*batch 1"] | None = None
) -> Screened:
    """Sets apart the lone cells that would swamp the dynamics. They still shape the tails.

    The range is trimmed of the few most extreme cells, unless a neighbour is as extreme. The newest
    row may begin a real change, so it is no outlier. Nor is any cell where the rest are all equal.
    """
    masked, zero, endless = (values.new_tensor(each) for each in (MASKED, 0, torch.inf))
    sides = values[..., None, :] * values.new_tensor([[1], [-1]])
    present = sides == sides
    sides, count = torch.where(present, sides, masked), present.to(values.dtype).sum(dim=-1)
    needed = values.new_tensor([*range(0, MAX_OUTLIERS * ROWS_PER_OUTLIER, ROWS_PER_OUTLIER), 1e9])
    extremes = sides.topk(MAX_OUTLIERS + 1, dim=-1).values
    kept = torch.where(count[..., None] > needed, masked, extremes)
    edges = torch.cat([kept, torch.minimum(sides[..., 1:], sides[..., :-1])], dim=-1).amax(dim=-1)
    # A few rows understate the range, so a short series' magnitude widens it.
    margin = (edges + edges.abs() / count) @ values.new_tensor([[OUTLIER_RANGES]] * 2)
    margin = torch.where(edges.sum(dim=-1, keepdim=True) > zero, margin, endless)
    newest = sides[..., -1]
    high, depth = torch.split(torch.maximum(edges + margin, newest), 1, dim=-1)
    floored = edges[..., 1:] <= zero
    floored = floored if signed is None else floored & ~signed
    possible = values >= torch.where(floored, zero, -endless)
    size = torch.maximum(edges, newest).abs().amax(dim=-1, keepdim=True)
    size = torch.where(size > zero, size, zero + 1)
    return Screened(possible & (values <= high) & (values >= -depth), possible, floored, size)


def _root(values: Tensor, floored: Tensor) -> Tensor:
    return torch.where(floored, values.clamp(min=0).sqrt(), values)


def impute(rows: Tensor, seen: Tensor, rank: Tensor, count: Tensor) -> Tensor:
    """An unseen cell gets the mean of the seen ones on either side of it, or the only one."""
    place = rank - seen
    # Unseen cells all land just past the seen ones.
    packed = rows.scatter(-1, (count + (place - count) * seen).long(), rows)
    before, after = (rank - 1).clamp(min=0), torch.minimum(place, count - 1)
    return (packed.gather(-1, before.long()) + packed.gather(-1, after.long())) / 2
