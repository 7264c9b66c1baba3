"""Matrices and series whose labels follow a known rule."""

import numpy as np
import pandas as pd

from tvnn.schemas.common import KoopmanMatrix, ModelRef
from tvnn.schemas.pattern import ClassifyRequest
from tvnn.series.frame import Frame
from tvnn_pattern.app.query import Query
from tvnn_pattern.engines.embedded import EmbeddedClassifier
from tvnn_pattern.prompt import MatrixFormat
from tvnn_pattern.tuning.examples import Example, LabelledData

SOURCE = ModelRef(name="wave", version="1-00000000")
ROWS = np.arange(200)


def plain_regimes():
    random, tent = np.random.default_rng(0), [0.3]
    for _ in ROWS[1:]:
        tent.append(1.99 * min(tent[-1], 1 - tent[-1]))
    courses = {
        "steady": 0 * ROWS,
        "rising": np.exp(ROWS / 80) / 4,
        "falling": -ROWS / 100,
        "oscillating": np.sin(ROWS / 3),
        "damped": 2 * np.sin(ROWS / 3) * np.exp(-ROWS / 50),
        "shifted": ROWS > 120,
        "spiking": 2 * np.isin(ROWS, [31, 44, 120, 171]),
        "wandering": np.interp(ROWS, [0, 30, 70, 85, 150, 199], [0, 2, -1, 0, 1.5, -0.5]),
    }
    noisy = {label: random.normal(course, 0.08) for label, course in courses.items()}
    return pd.DataFrame(noisy | {"chaotic": tent})


def series_of(table):
    values = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return {"columns": list(table), "values": values}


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


def matrices(labels, source=SOURCE, seed=0):
    """One segment for each label. Only the first amplitude tells the labels apart."""
    random, names = np.random.default_rng(seed), sorted(set(labels))
    found = []
    for index, label in enumerate(labels):
        start = 16 + 8 * index
        amplitude = (names.index(label) + random.uniform(0, 0.6), random.uniform())
        level, change = random.normal(size=(2, 2))
        found.append(koopman(random.normal(size=(3, 3)), source, start, level, amplitude, change))
    return found


def labelled(labels, source=SOURCE, form="default", given=None):
    """Those matrices, or the `given` ones, as what tuning takes."""
    given = given or matrices(labels, source)
    examples = [
        Example(at, 0, range(m.start, m.end + 1), range(m.start - 15, m.end + 1), label)
        for at, (m, label) in enumerate(zip(given, labels, strict=True))
    ]
    format = MatrixFormat.like(given[0], form)
    frame = Frame.from_values("ab", np.zeros((given[-1].end + 1, 2)))
    return LabelledData([frame], format, examples, format.of_matrices(given), forecaster=source)


def publish_classifier(store, name="regimes", labels=("high", "low", "mid"), seed=0):
    """A tiny compact classifier, in about a second. Its forecaster is an empty entry."""
    from tvnn_pattern.tuning.settings import TuneSettings
    from tvnn_pattern.tuning.tune import tune_classifier

    if not store.refs("forecaster", "wave"):
        store.publish("forecaster", "wave", lambda folder: None, {})
    source = store.refs("forecaster", "wave")[-1]
    settings = TuneSettings(base="compact", steps=60, seed=seed, refit=False)
    return tune_classifier(labelled(labels * 50, source), settings).publish(store, name)


def request_for(stored, labels=("high", "low", "mid"), **fields):
    unseen = matrices(labels, stored.needs, seed=1)
    return {"matrices": [each.model_dump(mode="json") for each in unseen], **fields}


def efforts(seed, rows=1200, swing=1.0, level=0.0):
    """A noisy wave that is quick in `run` and slow in `rest`, by turns of 150 rows."""
    random, running = np.random.default_rng(seed), np.arange(rows) // 150 % 2 == 1
    wave = np.sin(np.cumsum(np.where(running, 1.2, 0.4)))
    pulse = 70 + level + swing * random.normal(wave, 0.2)
    return pd.DataFrame(
        {"step": range(rows), "pulse": pulse, "state": np.where(running, "run", "rest")}
    )


def embedded_answer(stored, request):
    loaded, query = EmbeddedClassifier.load(stored), Query.of(ClassifyRequest(**request))
    return loaded.answer(query.batch(loaded.classifier)).model_dump()


def probabilities(patterns):
    return np.array([list(pattern["probabilities"].values()) for pattern in patterns])
