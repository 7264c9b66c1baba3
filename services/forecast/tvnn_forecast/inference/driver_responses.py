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
) -> tuple[Floats, float]:
    """The responses [terms, knots], and the degrees of freedom that they use.

    `design` is [terms, rows, knots], and leaves white `errors`, of `free` degrees of freedom, at
    the responses `start`. `odds` are each term's prior odds of having a response. The terms take
    turns to explain what the others leave, the strongest first.
    """
    roots = _prior(design.shape[2])[1]
    grams = design.swapaxes(1, 2) @ design
    energies, turns = np.linalg.eigh(roots.swapaxes(1, 2) @ grams[:, None] @ roots)
    energies, bases = energies.clip(min=0)[:, :, None], roots @ turns
    # [terms, kinds, strengths, knots]. A term that the target's lags explain has almost no energy.
    variances = STRENGTHS[:, None] / (energies.sum(axis=3, keepdims=True) / len(errors) + 1e-3)
    gains = variances / (1 + variances * energies)
    costs = 0.5 * np.log1p(variances * energies).sum(axis=3)
    costs -= np.log(odds / costs[0].size)[:, None, None]

    def weigh(term: int, errors: Floats) -> tuple[Floats, Floats]:
        """Each part's log odds against no response, with the noise's variance integrated out."""
        moments = errors @ design[term] @ bases[term]
        explained = (gains[term] * moments[:, None] ** 2).sum(axis=2) / (errors @ errors + 1e-30)
        return -0.5 * free * np.log1p(-explained.clip(max=1 - 1e-12)) - costs[term], moments

    responses, fitted = start.copy(), np.zeros(len(design))
    strength = [weigh(at, errors + own @ start[at])[0].max() for at, own in enumerate(design)]
    for term in np.argsort(strength)[::-1].tolist() * SWEEPS:
        errors = errors + design[term] @ responses[term]
        evidence, moments = weigh(term, errors)
        chances = np.exp(evidence - np.logaddexp.reduce(evidence, axis=None, initial=0))
        gain = (chances[..., None] * gains[term]).sum(axis=1)
        responses[term] = np.einsum("skj,sj->k", bases[term], gain * moments)
        fitted[term] = (gain * energies[term, :, 0]).sum()
        errors = errors - design[term] @ responses[term]
    return responses, fitted.sum()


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
