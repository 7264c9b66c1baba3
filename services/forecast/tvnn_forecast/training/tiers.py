"""The members' weights for requests with less history than training had."""

from collections.abc import Sequence

import numpy as np
import torch

from tvnn.series.arrays import Floats
from tvnn_forecast.inference.padding import padded_rows
from tvnn_forecast.training.blend import votes
from tvnn_forecast.training.candidates import Candidate
from tvnn_forecast.training.ensemble import Tier
from tvnn_forecast.training.folds import Fold
from tvnn_forecast.training.held_out import HeldOut

ROWS = (32, 64, 128, 256, 512)
TOLERANCE = 1.1
"""A tier keeps the weights of the one above unless they are this much worse than its own."""


def choose_tiers(
    weights: dict[Candidate, float], folds: Sequence[Fold], held: HeldOut, least: int
) -> list[Tier]:
    """Cuts the held-out contexts short, and weights the same members again on what is left."""
    usual = np.median(np.concatenate([fold.held.clock[:, 1] for fold in folds]))
    full = int(min(usual, max(each.config.reach for each in weights)))
    tiers = [Tier(rows=max(full, least), weights=tuple(weights.values()))]
    hedge = np.array([weight * each.is_last_value for each, weight in weights.items()])
    for rows in reversed([rows for rows in (least, *ROWS) if least <= rows < full]):
        forecasts = [
            np.concatenate([_cut_short(each, fold, rows) for fold in folds]) for each in weights
        ]
        own = (1 - hedge.sum()) * votes(forecasts, held) + hedge
        kept, changed = (held.loss(np.tensordot(w, forecasts, 1)) for w in (tiers[0].weights, own))
        if kept <= TOLERANCE * changed:
            own = np.array(tiers.pop(0).weights)
        tiers.insert(0, Tier(rows=rows, weights=tuple(own.tolist())))
    return tiers


@torch.no_grad()
def _cut_short(candidate: Candidate, fold: Fold, rows: int) -> Floats:
    reach, root = candidate.config.reach, fold.roots[candidate.config.root]
    read = padded_rows(np.array([rows]), reach, fold.shape.period)[0] - rows
    made = candidate.fit(fold)(root(fold.held.past[..., read]), fold.held.clock[:, :1, None])
    return fold.in_units(root.inverse(made))
