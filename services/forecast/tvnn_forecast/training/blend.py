"""Which candidates make the global module, and with what weights."""

from collections.abc import Sequence

import numpy as np

from tvnn.series.arrays import Floats
from tvnn_forecast.training.candidates import Candidate
from tvnn_forecast.training.held_out import HeldOut

ROUNDS = 12
MOST_LINEAR = 2
HEDGE_SHARE = 0.14
"""Of the weight, for each neural member that held-out rows do not rule out."""
HEDGE_MARGIN = 1.35
HEDGE_GAIN = 0.75
"""They are within that factor of the best loss, and keep this share of its gain on last value."""


def blend(
    candidates: Sequence[Candidate], last_value: Candidate, held: HeldOut, few_seasons: bool
) -> dict[Candidate, float]:
    """The best mix on held-out rows, hedged twice, since those rows are only one sample.

    Members trained on varied windows lose a little while the series goes on as it did, and win a
    lot when it does not. So each gets an equal share unless it is far behind the best.
    """
    pool = [*candidates, last_value]
    best = min(each.loss for each in pool)
    # One early or late season can cost a sound member its gain, so with few, any gain will do.
    gain = 0 if few_seasons else HEDGE_GAIN * (last_value.loss - best)
    limit = min(HEDGE_MARGIN * best, last_value.loss - gain)
    hardy = np.array([bool(each.variation) and each.loss < limit for each in pool])
    others = np.flatnonzero(~hardy)
    weights = hardy * HEDGE_SHARE
    forecasts = [pool[at].forecast for at in others]
    # A hardy member far ahead of all the others is no mere hedge, and takes their share too.
    if min(pool[at].loss for at in others) > limit:
        weights /= weights.sum()
    else:
        weights[others] = (1 - weights.sum()) * votes(forecasts, held, MOST_LINEAR)
    mixed = sum(
        weight * each.forecast for weight, each in zip(weights, pool, strict=True) if weight
    )
    trust = _trust(np.asarray(mixed), last_value, held)
    weights *= trust
    weights[-1] += 1 - trust
    return {each: float(weight) for each, weight in zip(pool, weights, strict=True) if weight > 0}


def votes(forecasts: Sequence[Floats], held: HeldOut, most: int = ROUNDS) -> Floats:
    """Weights by greedy selection with replacement, for at most `most` of the forecasts.

    Each round adds whichever most lowers the held-out loss of the mean. So one good member stays
    alone on clean data, and several share the weight on noisy data.
    """
    counts, total = np.zeros(len(forecasts)), np.zeros_like(held.truth)
    for done in range(ROUNDS):
        chosen = np.flatnonzero(counts)
        open_to = chosen.tolist() if len(chosen) == most else range(len(forecasts))
        best = min(open_to, key=lambda at: held.loss((total + forecasts[at]) / (done + 1)))
        counts[best] += 1
        total = total + forecasts[best]
    return counts / ROUNDS


def _trust(forecast: Floats, last_value: Candidate, held: HeldOut) -> float:
    """From 0, where the gain on the last value could be the luck of the search, up to 1."""
    ours, theirs = (held.window_losses(each) for each in (forecast, last_value.forecast))
    if ours.mean() < min(0.6, 0.07 * held.windows) * theirs.mean():
        return 1.0
    gain = (theirs - ours).mean(axis=1)
    # Columns are far from independent, but a gain in many is better evidence than in one.
    samples = (held.windows - 1) * min(ours.shape[1], 16) ** 0.5
    score = gain.mean() / (gain.std() + 1e-12) * np.sqrt(samples)
    return float(np.clip((score - 3 / held.windows) / 2.5, 0, 1))
