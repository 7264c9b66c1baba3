"""Matrices with a known rule, so that a classifier can be tuned without a forecaster."""

import numpy as np

from tvnn.schemas.common import KoopmanMatrix, ModelRef
from tvnn_pattern.tuning.examples import Example

SOURCE = ModelRef(name="wave", version="1-00000000")


def koopman(matrix, source=SOURCE, start=0, level=(0.5, -1), amplitude=(0.2, 0.1), change=(0, 0)):
    eigenvalues = np.linalg.eigvals(matrix)
    return KoopmanMatrix(
        matrix=np.asarray(matrix, dtype=float).tolist(),
        source=source,
        start=start,
        end=start + 7,
        eigenvalues=[(value.real, value.imag) for value in eigenvalues.astype(complex).tolist()],
        spectral_radius=float(np.abs(eigenvalues).max()),
        level=[float(value) for value in level],
        amplitude=[float(value) for value in amplitude],
        change=[float(value) for value in change],
    )


def examples(labels, source=SOURCE, seed=0):
    """One segment for each label. Only the first amplitude tells the labels apart."""
    random, names = np.random.default_rng(seed), sorted(set(labels))
    found = []
    for index, label in enumerate(labels):
        start = 16 + 8 * index
        amplitude = (names.index(label) + random.uniform(0, 0.6), random.uniform())
        level, change = random.normal(size=(2, 2))
        matrix = koopman(random.normal(size=(3, 3)), source, start, level, amplitude, change)
        found.append(
            Example(0, range(start, start + 8), range(start - 15, start + 8), matrix, label)
        )
    return found


def publish_classifier(store, name="regimes", labels=("high", "low", "mid"), seed=0):
    """A tiny compact classifier, in about a second. Its forecaster is an empty entry."""
    from tvnn_pattern.tuning.settings import TuneSettings
    from tvnn_pattern.tuning.tune import tune_classifier

    if not store.refs("forecaster", "wave"):
        store.publish("forecaster", "wave", lambda folder: None, {})
    source = store.refs("forecaster", "wave")[-1]
    settings = TuneSettings(base="compact", steps=60, seed=seed, refit=False)
    return tune_classifier(examples(labels * 50, source), settings).publish(store, name)


def request_for(stored, labels=("high", "low", "mid"), **fields):
    unseen = examples(labels, stored.needs, seed=1)
    return {"matrices": [each.matrix.model_dump(mode="json") for each in unseen], **fields}


def probabilities(patterns):
    return np.array([list(pattern["probabilities"].values()) for pattern in patterns])
