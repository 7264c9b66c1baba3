"""Simpler classifiers, given the numbers that the prompts hold (the paper's Table 7)."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from tvnn.series.arrays import Floats
from tvnn_pattern.card import Method
from tvnn_pattern.tuning.lessons import Lessons


def baseline_probabilities(lessons: Lessons, numbers: Floats, seed: int) -> dict[Method, Floats]:
    """For each method fitted to `lessons`, its probabilities for `numbers`."""
    forest = RandomForestClassifier(random_state=seed)
    forest.fit(lessons.numbers, lessons.targets, sample_weight=lessons.weights)
    scaler = StandardScaler().fit(lessons.numbers)
    network = MLPClassifier(
        batch_size=min(64, len(lessons.targets)), alpha=0.01, max_iter=60, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        scaled = scaler.transform(lessons.numbers)
        network.fit(scaled, lessons.targets, sample_weight=lessons.weights)
    shares = np.bincount(lessons.targets) / len(lessons.targets)
    return {
        "random forest": forest.predict_proba(numbers),
        "MLP": network.predict_proba(scaler.transform(numbers)),
        "majority class": np.tile(shares, (len(numbers), 1)),
    }
