"""What a classifier learns of its own limits from held-out segments: how sure to be, and where."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from tvnn.schemas.common import KoopmanMatrix
from tvnn.series.arrays import Floats
from tvnn_pattern.classifier import log_softmax
from tvnn_pattern.familiar import Familiar, traits

TEMPERATURES = np.geomspace(0.5, 32, 49)
COMPONENTS = 6
SEGMENTS_A_COMPONENT = 100
MOST_FITTED = 2000
BLUR = 0.1
"""Added to each component's variance, as a share of all the segments'."""
FAMILIAR_SHARE = 0.99
MOST_SLACK = 2.0
"""Surprise for each trait: as if each were two standard deviations further out."""


def temperature(logits: Floats, targets: NDArray[np.int64]) -> float:
    """The divisor of the logits with the least held-out log loss (Guo et al. 2017).

    The targets are softened as Platt's are, so that a few segments, all right, are not certainty.
    """
    count, labels = logits.shape
    soft = (count * np.eye(labels)[targets] + 1) / (count + labels)
    fits = (soft * log_softmax(logits / TEMPERATURES[:, None, None])).sum(axis=(1, 2))
    return float(TEMPERATURES[fits.argmax()])


def familiar(
    tuning: Sequence[KoopmanMatrix],
    held_out: Sequence[KoopmanMatrix],
    published: Sequence[KoopmanMatrix],
) -> Familiar:
    """Around the `published` segments, out to the surprise that new rows were seen to bring."""
    final = _mixture(traits(published))
    new = np.quantile(_mixture(traits(tuning)).surprise(traits(held_out)), FAMILIAR_SHARE)
    # Held-out rows that were themselves strange must not make everything familiar.
    limit = np.clip(new, final.limit, final.limit + MOST_SLACK * len(final.centres[0]))
    return final.model_copy(update={"limit": float(limit)})


def _mixture(seen: Floats) -> Familiar:
    centre, scale = seen.mean(axis=0), seen.std(axis=0) + 1e-3
    some = np.random.default_rng(0).permutation(seen)[:MOST_FITTED]
    count = int(np.clip(len(some) // SEGMENTS_A_COMPONENT, 1, COMPONENTS))
    mixture = GaussianMixture(count, reg_covar=BLUR, max_iter=30, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit((np.vstack([some, some]) - centre) / scale)  # It refuses a single row.
    roots = mixture.precisions_cholesky_
    found = Familiar(
        offsets=(np.log(mixture.weights_) + np.linalg.slogdet(roots)[1]).tolist(),
        centres=(centre + scale * mixture.means_).tolist(),
        whitenings=(roots / scale[:, None]).tolist(),
        limit=0,
    )
    own = np.quantile(found.surprise(seen), (1 + FAMILIAR_SHARE) / 2)
    return found.model_copy(update={"limit": float(own)})
