"""How the compact base's number tokens are learned. The result is a plain embedding table."""

import numpy as np
import torch
from numpy.typing import NDArray

from tvnn.series.arrays import Flags, Floats
from tvnn_pattern.prompt import RANKS, PromptFormat

WAVES = 4
WAVE_SIZE = 0.2
ENTRY_SIZE = 0.5
ENTRY_FLOOR = 0.3
STATISTIC_FLOOR = 0.6
LEAST_SIZE = 0.01
COARSE_RANKS = 8
SMOOTHING = 0.5


class RankEmbedding(torch.nn.Module):
    """Each number's tokens lie on a smooth curve, so that a rank teaches its neighbours too."""

    def __init__(self, curves: Floats, width: int) -> None:
        super().__init__()
        numbers, _, terms = curves.shape
        self.curves = torch.from_numpy(curves).float()
        self.places = torch.randn(numbers, 1, width)
        # A small start would settle on the first linear rule that fits.
        self.directions = torch.nn.Parameter(0.5 * torch.randn(numbers, terms, width))
        self.cue = torch.nn.Parameter(torch.randn(1, width))

    def forward(self) -> torch.Tensor:
        """One row for each rank of each number, and the cue's last."""
        ranks = self.places + self.curves @ self.directions
        return torch.cat([ranks.flatten(0, 1), 0.1 * self.cue])


def curves(format: PromptFormat, ranks: NDArray[np.int64], targets: NDArray[np.int64]) -> Floats:
    """[numbers, ranks, terms]: the value that each rank stands for, then slow waves in the rank.

    Physical laws are simple in the values; the waves serve numbers that span many scales.
    """
    places, edges = format.edge_table
    padded = np.pad(edges, ((0, 0), (1, 1)), mode="edge")
    values = (padded[:, 1:] + padded[:, :-1]) / 2
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    orders = np.arange(1, WAVES + 1)
    waves = WAVE_SIZE * np.cos(np.outer(np.pi * (np.arange(RANKS) + 0.5) / RANKS, orders)) / orders
    terms = np.dstack([values, np.broadcast_to(waves, (len(values), RANKS, WAVES))])
    scales = sizes(relevance(ranks, targets), np.array(places) < format.entries)
    scaled: Floats = terms * scales[:, None, None]
    return scaled


def sizes(shares: Floats, in_matrix: Flags) -> Floats:
    """How loudly each number speaks. At full size, noise memorises a few hundred segments.

    A number that says nothing alone may settle the label with its neighbours, so each gets some of
    its group's best share. The matrix's many entries get that only where they beat the statistics.
    """
    best_entry, best_statistic = (shares[group].max(initial=0) for group in (in_matrix, ~in_matrix))
    entries = np.maximum(ENTRY_SIZE * shares**2, ENTRY_FLOOR * (best_entry - best_statistic))
    statistics = np.maximum(shares, STATISTIC_FLOOR * best_statistic)
    found: Floats = np.maximum(np.where(in_matrix, entries, statistics), LEAST_SIZE)
    return found / float(found.max())


def relevance(ranks: NDArray[np.int64], targets: NDArray[np.int64]) -> Floats:
    """What each number says of the label, as a share of what the best one says.

    This is mutual information, except that the earlier half of each label's segments is judged by
    the later half and the later by the earlier. An accident of one episode earns nothing.
    """
    numbers, labels = ranks.shape[1], targets.max() + 1
    counts = np.zeros((2, numbers, COARSE_RANKS, labels))
    for label in range(labels):
        for half, part in enumerate(np.array_split(ranks[targets == label], 2)):
            coarse = part[..., None] * COARSE_RANKS // RANKS == np.arange(COARSE_RANKS)
            counts[half, :, :, label] = coarse.sum(axis=0) / max(1, len(part))
    smoothed = counts + SMOOTHING / COARSE_RANKS
    gain = np.log(labels * smoothed / smoothed.sum(axis=-1, keepdims=True))
    information = np.maximum((counts[::-1] * gain).sum(axis=(0, 2, 3)), 1e-9)
    shares: Floats = information / information.max()
    return shares
