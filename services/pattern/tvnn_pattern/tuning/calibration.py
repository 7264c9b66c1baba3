"""What a classifier learns of its own limits from held-out segments: how sure to be, and where."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from tvnn.series.arrays import Floats, Integers
from tvnn_pattern.classifier import log_softmax
from tvnn_pattern.novelty import KnownSubjects, NoveltyDetector, digest
from tvnn_pattern.tuning.examples import Example, LabelledData

TEMPERATURES = np.geomspace(0.25, 32, 57)
COMPONENTS = 6
SEGMENTS_A_COMPONENT = 100
MOST_FITTED = 2000
BLUR = 0.1
"""Added to each component's variance, as a share of all the segments'."""
FAMILIAR_SHARE = 0.99
MOST_SLACK = 2.0
"""Negative log likelihood for each trait: as if each were two standard deviations further out."""


def temperature(logits: Floats, targets: Integers) -> float:
    """The divisor of the logits with the least held-out log loss (Guo et al. 2017).

    The targets are softened as Platt's are, so that a few segments, all right, are not certainty.
    """
    if len(set(targets.tolist())) < 2:
        return 1.0
    count, labels = logits.shape
    soft = (count * np.eye(labels)[targets] + 1) / (count + labels)
    fits = (soft * log_softmax(logits / TEMPERATURES[:, None, None])).sum(axis=(1, 2))
    return float(TEMPERATURES[fits.argmax()])


def novelty_detector(
    tuning: Floats, held_out: Floats, published: Floats, share: float = FAMILIAR_SHARE
) -> NoveltyDetector:
    """Around the `published` traits, out to where `share` of new ones were seen to lie."""
    final = _mixture(published)
    new = np.quantile(_mixture(tuning).negative_log_likelihood(held_out), share)
    # Held-out rows that were themselves strange must not make everything familiar.
    limit = np.clip(new, final.limit, final.limit + MOST_SLACK * published.shape[1])
    return final.model_copy(update={"limit": float(limit)})


def known_subjects(data: LabelledData, examples: Sequence[Example]) -> KnownSubjects:
    groups = defaultdict(list)
    for each in examples:
        groups[digest(data.frames[each.series].id or ""), each.label].append(each)
    return KnownSubjects(
        owners=[owner for owner, _ in groups],
        centres=[data.traits(group, False).mean(axis=0).tolist() for group in groups.values()],
        scale=_scale(data.traits(examples, False)).tolist(),
    )


def _scale(traits: Floats) -> Floats:
    """Each trait's standard deviation, with a floor that has the trait's own units."""
    size = np.abs(traits).max(axis=0)
    return np.asarray(traits.std(axis=0) + np.where(size > 0, 1e-6 * size, 1e-3))


def _mixture(traits: Floats) -> NoveltyDetector:
    centre, scale = traits.mean(axis=0), _scale(traits)
    some = np.random.default_rng(0).permutation(traits)[:MOST_FITTED]
    count = int(np.clip(len(some) // SEGMENTS_A_COMPONENT, 1, COMPONENTS))
    mixture = GaussianMixture(count, reg_covar=BLUR, max_iter=30, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit((np.vstack([some, some]) - centre) / scale)  # It refuses a single row.
    roots = mixture.precisions_cholesky_
    found = NoveltyDetector(
        offsets=(np.log(mixture.weights_) + np.linalg.slogdet(roots)[1]).tolist(),
        centres=(centre + scale * mixture.means_).tolist(),
        whitenings=(roots / scale[:, None]).tolist(),
        limit=0,
    )
    own = np.quantile(found.negative_log_likelihood(traits), (1 + FAMILIAR_SHARE) / 2)
    return found.model_copy(update={"limit": float(own)})
