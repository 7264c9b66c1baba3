"""Classical models of the prompts' numbers: the baselines, and the compact base's teachers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tvnn.errors import InputError
from tvnn.series.arrays import Floats, Integers
from tvnn_pattern.card import Method
from tvnn_pattern.prompt import RANKS
from tvnn_pattern.tuning.evaluation import score_labels
from tvnn_pattern.tuning.examples import Example, LabelledData, labels_of, split_by_time

NORMAL_SCORES = ndtri((np.arange(RANKS) + 0.5) / RANKS).astype(np.float32)
"""What each rank stands for, to a model that needs a scale."""
MOST_FITTED = 2000
MIXTURES = 16_000
TREES = 200
MIRROR_HARM = 0.2
"""A fall in some label's F1 that shows a clash. A true one costs about 0.5."""
KERNEL_WIDTH = 3
KERNEL_RIDGE = 0.05
KERNEL_SHARPNESS = 6


@dataclass(frozen=True, eq=False)
class TrainingSet:
    labels: list[str]
    numbers: NDArray[Any]  # [examples, numbers]
    targets: Integers  # Places in `labels`.

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        numbers: Floats,
        labels: list[str],
        mirrored: Floats | None = None,
    ) -> Self:
        rows, sides = (
            [each.index for each in examples],
            [numbers] if mirrored is None else [numbers, mirrored],
        )
        targets = np.tile([labels.index(each.label) for each in examples], len(sides))
        return cls(labels, np.vstack([side[rows] for side in sides]), targets)

    @property
    def weights(self) -> Floats:
        """Halfway to balanced: a rare label is learned, and is not made to look common."""
        weights = np.sqrt(1 / np.bincount(self.targets)[self.targets])
        return weights / float(weights.mean())

    @property
    def one_hot(self) -> Floats:
        return np.eye(len(self.labels))[self.targets]

    def sample(self, most: int) -> "TrainingSet":
        """At most about that many examples, with every label among them."""
        if len(self.targets) <= most:
            return self
        drawn = np.random.default_rng(0).choice(len(self.targets), most, replace=False)
        return self.take(np.union1d(drawn, np.unique(self.targets, return_index=True)[1]))

    def take(self, rows: Integers) -> "TrainingSet":
        return TrainingSet(self.labels, self.numbers[rows], self.targets[rows])


def extra_trees(data: TrainingSet, trees: int, seed: int = 0) -> Any:
    tried = min(count := data.numbers.shape[1], int(np.clip(count // 10, 16, 64)))
    forest = ExtraTreesClassifier(trees, criterion="entropy", max_features=tried, random_state=seed)
    # Trees work in single precision, and take any difference under 1e-7 for none.
    scaler = StandardScaler()
    forest.fit(scaler.fit_transform(data.numbers), data.targets, sample_weight=data.weights)
    return make_pipeline(scaler, forest)


def best_numbers(data: TrainingSet, most: int, seed: int) -> list[int]:
    """The places of the numbers that vary or, if there are more, of those that trees use most."""
    varying = np.flatnonzero(np.ptp(data.numbers, axis=0) > 0)
    if len(varying) == 0:
        raise InputError(
            "Every segment gives the same prompt, so the labels cannot be told apart. "
            "Check that the columns vary in this file.",
            code="constant_series",
        )
    if len(varying) > most:
        use = extra_trees(data.sample(MOST_FITTED), 100, seed)[-1].feature_importances_
        varying = np.sort(varying[np.argsort(-use[varying], kind="stable")[:most]])
    return list(varying.tolist())


def distil(data: TrainingSet, seed: int) -> tuple[Integers, Floats]:
    """Ranks of made-up examples, and the probabilities that two teachers give them.

    A few hundred examples are too few for a language model, and enough for extra trees and kernel
    ridge regression. Each made-up example is a real one with up to half of its numbers taken from
    another, so the model sees how the teachers behave between the examples (Buciluă et al. 2006).
    """
    random, some = np.random.default_rng(seed), data.sample(MOST_FITTED)
    ranks, chances = data.numbers.astype(np.int8), data.weights / len(data.targets)
    own, other = random.choice(len(ranks), (2, MIXTURES), p=chances)
    swapped = (
        random.random((MIXTURES, ranks.shape[1]), np.float32) < random.random((MIXTURES, 1)) / 2
    )
    mixed = np.where(swapped, ranks[other], ranks[own])
    scores, some = NORMAL_SCORES[mixed], replace(some, numbers=NORMAL_SCORES[some.numbers])
    trees = extra_trees(some, TREES, seed)
    smooth = _kernel_ridge(some, _relevance(some, trees[-1].feature_importances_), scores)
    return mixed, (smooth + trees.predict_proba(scores)) / 2


def _relevance(data: TrainingSet, importances: Floats) -> Floats:
    """How much each number counts in the kernel's distances, from the trees' use of it.

    Usually many numbers each say a little. They give way to the best few only where that predicts
    the later half of each label's examples far better from the earlier half.
    """
    broad, narrow = (importances + 1e-9) ** 0.5, (importances + 1e-9) ** 2
    halves = [np.array_split(np.flatnonzero(data.targets == at), 2) for at in set(data.targets)]
    earlier, later = (data.take(np.concatenate(half)) for half in zip(*halves, strict=True))
    if len(later.targets) == 0:
        return broad
    errors = [
        np.square(_kernel_ridge(earlier, each, later.numbers) - later.one_hot).sum()
        for each in (broad, narrow)
    ]
    return narrow if errors[1] < errors[0] / 2 else broad


def _kernel_ridge(data: TrainingSet, relevance: Floats, numbers: NDArray[Any]) -> Floats:
    scales = np.sqrt(relevance / relevance.sum()).astype(np.float32)
    kernel = KernelRidge(KERNEL_RIDGE, kernel="rbf", gamma=1 / KERNEL_WIDTH)
    prior = np.average(data.one_hot, axis=0, weights=data.weights)
    kernel.fit(data.numbers * scales, (data.one_hot - prior).astype(np.float32), data.weights)
    parts = np.array_split(numbers, 1 + len(numbers) // 1000)
    fitted = np.vstack([kernel.predict(part * scales) for part in parts])
    return np.asarray(softmax(KERNEL_SHARPNESS * (fitted + prior), axis=1))


def mirror_keeps_labels(data: LabelledData, tuning: Sequence[Example]) -> bool:
    """Whether a segment's mirror image may be taught with the segment's own label.

    A symmetric system has each regime on both sides of zero, and a short file may show only one.
    But where a label is a direction, the mirror image has the other label. This is tried on a split
    of the tuning segments, so that the held-out ones choose nothing.
    """
    if data.mirrored is None:
        return False
    split, labels = split_by_time(tuning), labels_of(tuning)
    if labels_of(split.held_out) != labels or labels_of(split.tuning) != labels:
        return False
    test, scores = TrainingSet.of(split.held_out, data.features.numbers, labels), []
    for mirrored in (None, data.mirrored.numbers):
        training = TrainingSet.of(split.tuning, data.features.numbers, labels, mirrored)
        trees = extra_trees(training.sample(MOST_FITTED), 30)
        scores.append(score_labels(labels, test.targets, trees.predict_proba(test.numbers)))
    return all(scores[1][label].f1 > plain.f1 - MIRROR_HARM for label, plain in scores[0].items())


def baseline_probabilities(data: TrainingSet, numbers: NDArray[Any]) -> dict[Method, Floats]:
    """For each method of the paper's Table 7, fitted to `data`, its probabilities for `numbers`."""
    shares = np.bincount(data.targets) / len(data.targets)
    data = data.sample(MOST_FITTED)
    forest = RandomForestClassifier(random_state=0)
    forest.fit(data.numbers, data.targets, sample_weight=data.weights)
    scaler = StandardScaler().fit(data.numbers)
    network = MLPClassifier(
        batch_size=min(64, len(data.targets)), alpha=0.01, max_iter=60, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        scaled = scaler.transform(data.numbers).astype(np.float32)
        network.fit(scaled, data.targets, sample_weight=data.weights)
    return {
        "random forest": forest.predict_proba(numbers),
        "MLP": network.predict_proba(scaler.transform(numbers)),
        "majority class": np.tile(shares, (len(numbers), 1)),
    }
