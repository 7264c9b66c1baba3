"""What the segments that a classifier was tuned on are like, so that it can say when one is not.

A softmax always picks a label, and is often surest far from anything that it has seen.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tvnn.schemas.common import KoopmanMatrix, Payload
from tvnn.series.arrays import Floats

SMALLEST_AMPLITUDE = 0.002
LARGEST_TRAIT = 1e12


def traits(matrices: Sequence[KoopmanMatrix]) -> Floats:
    """The spectral radius and each column's level, size and smoothness.

    The matrix's own entries are left out: they vary so much that noise hides among them.
    """
    level, amplitude, change = (
        np.array([getattr(each, name) for each in matrices]).clip(-LARGEST_TRAIT, LARGEST_TRAIT)
        for name in ("level", "amplitude", "change")
    )
    size, radius = np.abs(amplitude) + SMALLEST_AMPLITUDE, [m.spectral_radius for m in matrices]
    return np.column_stack([radius, level, np.log(size), np.abs(change) / size])


class Familiar(Payload):
    """A Gaussian mixture over `traits`, and the surprise past which a segment is unfamiliar."""

    offsets: list[float]
    """The logarithm of each component's weighted density at its centre."""
    centres: list[list[float]]
    whitenings: list[list[list[float]]]
    limit: float

    def surprise(self, seen: Floats) -> Floats:
        offsets, centres, whitenings = self._arrays
        distances = np.square((seen - centres[:, None]) @ whitenings).sum(axis=2)
        return np.asarray(-np.logaddexp.reduce(offsets[:, None] - distances / 2))

    def unfamiliar(self, matrices: Sequence[KoopmanMatrix]) -> list[bool | None]:
        """None where they lack the statistics, which the paper's prompt does not ask for."""
        sizes = {len(part) for m in matrices for part in (m.level, m.amplitude, m.change)}
        if sizes != {len(self.centres[0]) // 3}:
            return [None] * len(matrices)
        return [bool(each) for each in self.surprise(traits(matrices)) > self.limit]

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return np.array(self.offsets), np.array(self.centres), np.array(self.whitenings)
