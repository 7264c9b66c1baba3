"""From a user's values to the network's scale and back. A change of units changes nothing here."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

REACH = 4.0
"""A lone cell is taken for an error if it lies this many ranges outside the others."""
ROWS_FOR_EACH_ERROR = 64
MOST_ERRORS = 3
"""On each side. More spikes than this are the series' own, as heartbeats are."""
NOTHING = -1e35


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
    """Standardised, with a stand-in for each cell that is not `seen`."""
    seen: Float[Tensor, "*batch rows"]
    known: Float[Tensor, "*batch 1"]
    """How many are."""
    begun: Float[Tensor, "*batch rows"]
    """1 from the first seen cell on."""
    scale: Scale


def standardise(values: Float[Tensor, "*batch rows"]) -> Context:
    """NaN marks a missing cell. Each series needs two that are not."""
    believed, floored, size = screen(values)
    seen = believed.to(values.dtype)
    rank = seen.cumsum(dim=-1)
    count = rank[..., -1:]
    root = _root(torch.where(believed, values, size * 0) / size, floored)
    mean = root.sum(dim=-1, keepdim=True) / count
    centred = (root - mean) * seen
    spread = ((centred * centred).sum(dim=-1, keepdim=True) / count).sqrt()
    seen, rank, count = seen.float(), rank.float(), count.float()
    rows = bridged((centred / (spread + 1e-30)).float(), seen, rank, count)
    return Context(rows, seen, count, rank.clamp(max=1), Scale(size, floored, mean, spread))


def screen(
    values: Float[Tensor, "*batch rows"],
) -> tuple[Bool[Tensor, "*batch rows"], Bool[Tensor, "*batch 1"], Float[Tensor, "*batch 1"]]:
    """Which cells to believe, whether those have a floor at zero, and their size.

    The range that judges a cell leaves out the few most extreme ones, unless a neighbour bears
    them out. The newest row may be the start of something, so only a floor can rule it out.
    """
    given = values == values
    count = given.to(values.dtype).sum(dim=-1, keepdim=True)
    sides = torch.where(given, torch.stack([values, -values]), values.new_tensor(NOTHING))
    extremes = sides.topk(MOST_ERRORS + 1, dim=-1).values
    places = torch.arange(MOST_ERRORS + 1, dtype=values.dtype, device=values.device)
    doubted = places < (count / ROWS_FOR_EACH_ERROR).clamp(max=MOST_ERRORS)
    common = torch.where(doubted, values.new_tensor(NOTHING), extremes)
    lasting = torch.minimum(sides[..., 1:], sides[..., :-1])
    edges = torch.cat([common, lasting], dim=-1).amax(dim=-1, keepdim=True)
    floored = edges[1] <= 0
    # A few rows say little of a series' range, so there its size counts too.
    reach = REACH * (edges + edges.abs() / count).sum(dim=0)
    high, depth = torch.maximum(edges + reach, sides[..., -1:]).unbind()
    depth = torch.where(floored, depth.clamp(max=0), depth)
    believed = (values <= high) & (values >= -depth)
    size = torch.maximum(edges, sides[..., -1:]).abs().amax(dim=0)
    return believed, floored, size + (size == 0).to(size.dtype)


def _root(values: Tensor, floored: Tensor) -> Tensor:
    return torch.where(floored, values.clamp(min=0).sqrt(), values)


def bridged(rows: Tensor, seen: Tensor, rank: Tensor, count: Tensor) -> Tensor:
    """An unseen cell gets the mean of the seen ones on either side of it, or the only one."""
    place = rank - seen
    # Unseen cells all land just past the seen ones.
    packed = rows.scatter(-1, (count + (place - count) * seen).long(), rows)
    before, after = (rank - 1).clamp(min=0), torch.minimum(place, count - 1)
    return (packed.gather(-1, before.long()) + packed.gather(-1, after.long())) / 2
