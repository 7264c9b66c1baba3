"""The prior of a response over lags, and its posterior mean.

The prior is a mixture: no response, or a Gaussian process of some reach, smoothness and strength.
The evidence weighs its parts, so the response to noise shrinks to nothing with no threshold.
"""

from functools import cache

import numpy as np

from tvnn.series.arrays import Floats

KNOTS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 36, 48, 64])
"""A response is linear between these lags."""
REACHES = (1, 3, 8, 24)
"""The rows in which it falls to 1/e. One more kind acts in its own row alone."""
WIDTHS = (0.2, 0.8)
"""How smooth it is, over the logarithm of the lag."""
STRENGTHS = 4.0 ** np.arange(-4, 7)
"""The variance that it adds to a row's error, as a multiple of the noise's."""
SWEEPS = 3


def hats(longest: int) -> Floats:
    """[lags, knots]: each knot's share of each lag, for the knots up to `longest`."""
    return _prior(int(KNOTS.searchsorted(longest, "right")))[0]


def posterior_mean(
    design: Floats, errors: Floats, start: Floats, odds: Floats, free: int
) -> Floats:
    """[terms, knots], for a `design` [terms, rows, knots] that leaves white `errors` at `start`.

    `odds` are each term's prior odds of having a response, and `free` the errors' degrees of
    freedom. Terms take turns to explain what the others leave.
    """
    roots = _prior(design.shape[2])[1]
    grams = design.swapaxes(1, 2) @ design
    energies, turns = np.linalg.eigh(roots.swapaxes(1, 2) @ grams[:, None] @ roots)
    energies, bases = energies.clip(min=0)[:, :, None], roots @ turns
    # [terms, kinds, strengths, knots]. A driver that the calendar explains has almost no energy.
    variances = STRENGTHS[:, None] / (energies.sum(axis=3, keepdims=True) / len(errors) + 1e-3)
    gains = variances / (1 + variances * energies)
    costs = 0.5 * np.log1p(variances * energies).sum(axis=3)
    costs -= np.log(odds / costs[0].size)[:, None, None]
    responses = start.copy()
    for _ in range(SWEEPS):
        for term, own in enumerate(design):
            errors = errors + own @ responses[term]
            moments = errors @ own @ bases[term]
            explained = (gains[term] * moments[:, None] ** 2).sum(axis=2) / (
                errors @ errors + 1e-30
            )
            # The log of the Bayes factor, with the noise's variance integrated out.
            evidence = -0.5 * free * np.log1p(-explained.clip(max=1 - 1e-12)) - costs[term]
            chances = np.exp(evidence - np.logaddexp.reduce(evidence, axis=None, initial=0))
            means = (chances[..., None] * gains[term]).sum(axis=1) * moments
            responses[term] = np.einsum("skj,sj->k", bases[term], means)
            errors = errors - own @ responses[term]
    return responses


@cache
def _prior(count: int) -> tuple[Floats, Floats]:
    """The hats, and a square root of each kind's covariance, for the first `count` knots."""
    knots = KNOTS[:count]
    shares = [np.interp(range(knots[-1] + 1), knots, each) for each in np.eye(count)]
    apart = np.log(knots + 2) - np.log(knots[:, None] + 2)
    kinds = [
        np.exp(-(knots + knots[:, None]) / reach - 0.5 * (apart / width) ** 2)
        for reach in REACHES
        for width in WIDTHS
    ]
    values, vectors = np.linalg.eigh([np.diag(knots == 0), *kinds])
    return np.transpose(shares), vectors * np.sqrt(values.clip(min=0))[:, None]
