"""Says when a segment, or a whole series, is unlike those that a classifier was tuned on.

A softmax always picks a label, and is often surest far from anything that it has seen.
"""

import hashlib
from functools import cached_property

import numpy as np

from tvnn.schemas.common import Payload
from tvnn.series.arrays import Floats


class NoveltyDetector(Payload):
    """A Gaussian mixture over a segment's traits. Past `limit`, a segment is unfamiliar."""

    offsets: list[float]
    """The logarithm of each component's weighted density at its centre."""
    centres: list[list[float]]
    whitenings: list[list[list[float]]]
    limit: float

    def negative_log_likelihood(self, traits: Floats) -> Floats:
        offsets, centres, whitenings = self._arrays
        distances = np.square((traits - centres[:, None]) @ whitenings).sum(axis=2)
        return np.asarray(-np.logaddexp.reduce(offsets[:, None] - distances / 2))

    def unfamiliar(self, traits: Floats) -> list[bool | None]:
        """None for a segment whose traits are unknown."""
        unknown = np.isnan(traits.sum(axis=1)).tolist()
        novel = (self.negative_log_likelihood(np.nan_to_num(traits)) > self.limit).tolist()
        return [None if missing else each for missing, each in zip(unknown, novel, strict=True)]

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return np.array(self.offsets), np.array(self.centres), np.array(self.whitenings)


class KnownSubjects(Payload):
    """The mean traits of each label of each series that was tuned on."""

    owners: list[str]
    """The digest of the id of each centre's series."""
    centres: list[list[float]]
    scale: list[float]

    def includes(self, id: str | None, traits: Floats) -> bool:
        """An id alone will not do, since another study may number its subjects from 1 again. So
        more of the segments must also lie nearest to that subject than to any other."""
        if id is None or (own := digest(id)) not in self.owners:
            return False
        centres, points = np.divide(self.centres, self.scale), traits / self.scale
        nearest = (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        owners, votes = np.unique(np.array(self.owners)[nearest], return_counts=True)
        return bool(owners[votes.argmax()] == own)


def digest(id: str) -> str:
    return hashlib.sha256(id.encode(errors="replace")).hexdigest()[:16]
