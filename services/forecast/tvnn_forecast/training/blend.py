"""Which candidates make the global module, and with what weights."""

from collections.abc import Sequence

import numpy as np

from tvnn_forecast.training.candidates import Candidate
from tvnn_forecast.training.held_out import HeldOut

ROUNDS = 12
MOST_MEMBERS = 5


def blend(
    candidates: Sequence[Candidate], last_value: Candidate, held: HeldOut
) -> dict[Candidate, float]:
    """Greedy selection with replacement (Caruana et al. 2004), then a step back to the last value.

    Each round adds whichever candidate most lowers the held-out loss of the mean. So one good
    member stays alone on clean data, and several share the weight on noisy data.
    """
    votes: dict[Candidate, int] = {}
    total = np.zeros_like(held.truth)
    for done in range(ROUNDS):
        open_to = votes if len(votes) == MOST_MEMBERS else [*candidates, last_value]
        best = min(open_to, key=lambda each: held.loss((total + each.forecast) / (done + 1)))
        votes[best] = votes.get(best, 0) + 1
        total = total + best.forecast
    trust = _trust(total / ROUNDS, last_value, held)
    weights = {candidate: trust * count / ROUNDS for candidate, count in votes.items()}
    weights[last_value] = weights.get(last_value, 0) + 1 - trust
    return {candidate: weight for candidate, weight in weights.items() if weight > 0}


def _trust(forecast: np.ndarray, last_value: Candidate, held: HeldOut) -> float:
    """From 0, where the gain on the last value could be the luck of the search, up to 1."""
    ours, theirs = (held.window_losses(each) for each in (forecast, last_value.forecast))
    gain = (theirs - ours).mean(axis=1)
    if ours.mean() < 0.6 * theirs.mean():
        return 1.0
    score = gain.mean() / (gain.std() + 1e-12) * np.sqrt(held.windows)
    return float(np.clip((score - 1) / 2, 0, 1))
