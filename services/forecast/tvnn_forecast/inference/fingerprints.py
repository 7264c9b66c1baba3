"""Recognises a model's training rows by their values, under any id, column name or time.

A fingerprint is the hash of a stretch of one column, just long enough not to recur by chance: a
few rows of measurements, or many of small counts. It also says how far its series reached before
and after it. So one intact stretch places the whole series, with its revised values and its zeros.
A table is the model's own only if none of its columns is new: two diseases may share one weather.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame

Hashes = NDArray[np.uint64]

BITS = 48
"""Of information in a stretch: far more than it takes to number the places that are searched."""
LENGTHS = np.outer(2 ** np.arange(1, 10), [2, 3]).ravel()
"""4, 6, 8, 12 and so on. With powers of two alone, only half of a short series might fit in one."""
FROM_START = 0
"""In place of a length: the stretch is a whole column, and counts only at a series' first row."""
MAX_STRETCHES = 2**17
CELLS_IN_BATCH = 2**18
SAMPLED_SERIES = 16
EXPECTED_MATCHES = 4
"""A column is new if it has no match where, as in training, it would have had so many."""


@dataclass(frozen=True, eq=False)
class Fingerprints:
    hashes: Hashes
    """Ascending. Stored models depend on how they are made, so that must never change."""
    lengths: NDArray[np.int16]
    before: Integers
    after: Integers
    """The steps from the series' first row to the stretch's last, and from there to the end."""
    match_rates: Floats | None = None
    """For each training column, its stretches over its changes of value. Format 2 has none."""

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> Self:
        """About 3 MB at most. Beyond that, the stretches are spread evenly over the data."""
        frames = [frame for frame in frames if frame.values.size]
        share = MAX_STRETCHES / sum(frame.values.size for frame in frames)
        drawn = [_stretches(frame, share) for frame in frames]
        candidates = cls._joined(drawn)
        # What recurs, such as a clock or a dose that all subjects share, places no series.
        found = [each for frame in frames for each in candidates._find(frame.values)]
        places, _, columns = np.concatenate([np.zeros((3, 0), np.int64), *found], axis=1)
        recurring = np.bincount(places, minlength=len(candidates.hashes)) > 1
        kept = []
        for frame, own in zip(frames, drawn, strict=True):
            single = ~recurring[candidates.hashes.searchsorted(own.hashes)]
            kept.append(own._take(single) if single.any() else _whole_column(frame))
        matches = np.bincount(columns[~recurring[places]], minlength=len(frames[0].columns))
        changes = sum(_changes(frame.values) for frame in frames)
        return replace(cls._joined(kept), match_rates=matches / np.maximum(changes, 1))

    def seen(self, frame: Frame) -> Flags:
        """For each row, whether the model was trained on it, in any of the frame's columns."""
        ticks, edges = frame.axis.ticks, np.zeros(len(frame) + 1, dtype=np.int64)
        for at, rows, _ in self._find(frame.values):
            np.add.at(edges, ticks.searchsorted(ticks[rows] - self.before[at]), 1)
            np.add.at(edges, ticks.searchsorted(ticks[rows] + self.after[at], "right"), -1)
        return edges.cumsum()[:-1] > 0

    def new_columns(self, frames: Sequence[Frame], trained_columns: Sequence[str]) -> Flags:
        """Those that hold other values than training did, in the rows that other columns place."""
        matched = np.zeros(len(frames[0].columns), dtype=bool)
        if self.match_rates is None:
            return matched
        for frame in frames:
            for _, _, columns in self._find(frame.values):
                matched[columns] = True
        changes = np.sum([_changes(frame.values[self.seen(frame)]) for frame in frames], axis=0)
        rates = dict(zip(map(str.casefold, trained_columns), self.match_rates, strict=True))
        expected = changes * [rates.get(name.casefold(), 1) for name in frames[0].columns]
        return np.asarray(~matched & (expected >= EXPECTED_MATCHES))

    def continued_by(self, frames: Sequence[Frame]) -> bool:
        """Whether these series, in the model's columns, are its own. Judged from a sample."""
        sample = [frames[place] for place in _spread(len(frames), SAMPLED_SERIES)]
        for frame in sample:
            room = CELLS_IN_BATCH // len(sample) // max(1, len(frame))
            some = frame.values[:, _spread(len(frame.columns), room)]
            if any(found.size for found in self._find(some)):
                return not self.new_columns(sample, frame.columns).any()
        return False

    def dump(self) -> bytes:
        return safetensors.numpy.save(self._arrays() | {"match_rates": np.array(self.match_rates)})

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls(**safetensors.numpy.load(data))

    @cached_property
    def _prefilter(self) -> tuple[set[int], Flags]:
        """The lengths in use, and the leading bits of the hashes: far quicker than a search."""
        leading = np.zeros(2**20, dtype=bool)
        leading[self.hashes >> 44] = True
        return set(np.unique(self.lengths).tolist()), leading

    def _find(self, values: Floats) -> Iterator[Integers]:
        """[3, matches]: places in `hashes`, the rows at which those stretches end, and columns."""
        (lengths, leading), first = self._prefilter, 0
        for group in _column_groups(values):
            for length, hashes in _hashes(group, lengths):
                rows, columns = np.nonzero(leading[(hashes >> 44).view(np.int64)])
                likely = hashes[rows, columns]
                at = self.hashes.searchsorted(likely).clip(max=len(self.hashes) - 1)
                same = self.hashes[at] == likely
                yield np.array([at, rows + max(0, length - 1), first + columns])[:, same]
            first += group.shape[1]

    def _take(self, which: Flags | Integers) -> Self:
        return type(self)(*(array[which] for array in self._arrays().values()))

    def _arrays(self) -> dict[str, np.ndarray]:
        """Those that have an entry for each stretch."""
        return {name: getattr(self, name) for name in ("hashes", "lengths", "before", "after")}

    @classmethod
    def _joined(cls, parts: Sequence["Fingerprints"]) -> Self:
        arrays = zip(*(part._arrays().values() for part in parts), strict=True)
        joined = cls(*map(np.concatenate, arrays))
        return joined._take(joined.hashes.argsort(kind="stable"))


def _stretches(frame: Frame, share: float) -> Fingerprints:
    """From `share` of the cells, of those where the value changes: the shortest that has `BITS`."""
    parts = [_placed(frame, np.zeros(0, np.uint64), 0, np.zeros(0, np.int64))]
    for group in _column_groups(frame.values):
        bits = _information(group)
        total = np.vstack([np.zeros(group.shape[1]), bits.cumsum(axis=0)])
        columns, rows = np.nonzero(bits.T)
        chosen = _spread(len(rows), int(share * group.size))
        rows, columns = rows[chosen], columns[chosen]
        stops = rows + LENGTHS[:, None]
        held = total[stops.clip(max=len(group)), columns] - total[rows, columns]
        enough = (stops <= len(group)) & (held >= BITS)
        lengths = np.where(enough.any(axis=0), LENGTHS[enough.argmax(axis=0)], -1)
        for length, hashes in _hashes(group, set(lengths.tolist())):
            own = lengths == length
            last = rows[own] + length - 1
            parts.append(_placed(frame, hashes[rows[own], columns[own]], length, last))
    return Fingerprints._joined(parts)


def _whole_column(frame: Frame) -> Fingerprints:
    """For a series that is too short, too sparse or too regular to have a stretch of its own."""
    busiest = frame.values[:, [_changes(frame.values).argmax()]]
    [(_, hashes)] = _hashes(_rounded(busiest), {FROM_START})
    return _placed(frame, hashes[-1], FROM_START, np.array([len(frame) - 1]))


def _changes(values: Floats) -> Integers:
    return np.asarray((np.abs(np.diff(values, axis=0)) > 0).sum(axis=0))


def _placed(frame: Frame, hashes: Hashes, length: int, last_rows: Integers) -> Fingerprints:
    ticks = frame.axis.ticks
    lengths = np.full(len(hashes), length, dtype=np.int16)
    return Fingerprints(hashes, lengths, ticks[last_rows] - ticks[0], ticks[-1] - ticks[last_rows])


def _information(values: Floats) -> Floats:
    """Bits in each cell: the lesser of its value's and its change's. 0 where it does not change."""
    changes = np.diff(values, axis=0, prepend=np.nan)
    # To three digits, or rounding errors would make equal changes differ.
    times = np.maximum(_occurrences(values), _occurrences(_rounded(changes, 10)))
    return np.where(np.abs(changes) > 0, np.log2(len(values) / times), 0.0)


def _occurrences(values: Floats) -> Floats:
    """How often each cell's value is expected in its column."""
    kinds = values.view(np.uint64) + np.arange(values.shape[1], dtype=np.uint64)
    _, kind, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    times = counts[kind]
    # Good and Turing's estimate: where hardly any value comes twice, each is rarer than it looks.
    once, twice = (times == 1).sum(axis=0), (times == 2).sum(axis=0)
    return np.where(times > 1, times, (twice + 1) / np.maximum(once, twice + 1))


def _hashes(values: Floats, lengths: set[int]) -> Iterator[tuple[int, Hashes]]:
    """For each length, a hash of the stretch that starts at each cell."""
    hashes = _mixed(values.view(np.uint64))
    if FROM_START in lengths:
        rows = np.arange(len(values), dtype=np.uint64)[:, None]
        yield FROM_START, _mixed(hashes + rows).cumsum(axis=0)
    length = 1
    while 2 * length <= min(max(lengths, default=0), len(values)):
        hashes = _mixed(hashes[:-length] * np.uint64(3) + hashes[length:])
        length *= 2
        if length in lengths:
            yield length, hashes
        if (half := length // 2) * 3 in lengths and half < len(hashes):  # Two that overlap.
            yield 3 * half, _mixed(hashes[:-half] * np.uint64(5) + hashes[half:])


def _mixed(words: Hashes) -> Hashes:
    """One round of SplitMix64's mixing."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words ^= words >> 30
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> 27
    return words


def _rounded(values: Floats, bits: int = 23) -> Floats:
    """By default to single precision, so that a copy saved with fewer digits is the same."""
    words = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # One NaN, one zero.
    dropped = 52 - bits
    return ((words + np.uint64(1 << dropped - 1)) >> dropped << dropped).view(np.float64)


def _column_groups(values: Floats) -> Iterator[Floats]:
    width = max(1, CELLS_IN_BATCH // max(1, len(values)))
    return (_rounded(values[:, at : at + width]) for at in range(0, values.shape[1], width))


def _spread(total: int, most: int) -> Integers:
    """The middles of `most` equal parts of a range, or all of it. At least one, if it has any."""
    count = min(total, max(1, most))
    return (2 * np.arange(count) + 1) * total // max(1, 2 * count)
