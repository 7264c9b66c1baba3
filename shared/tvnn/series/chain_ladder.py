"""Estimates what a column's newest rows will end up as, from how earlier rows filled in.

The chain ladder (Mack 1993) gives each row's completeness, by delay and weekday. Where little has
come in, the rows before it say more than its own count, so the two are weighed by credibility
(Benktander 1976). The error is that of the same estimate, made again from each earlier version.

A reporting triangle here is [snapshots, ages]: one snapshot for each step of time, the newest last,
and in each the rows counted back from its newest. Cells [j, a] and [j + 1, a + 1] are one row.
"""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.versions import Versions

SNAPSHOTS = 168
LONGEST_DELAY = 90
RECENT, USUAL = 7, 42
"""Half-lives, in snapshots: of the current delays, and of the usual ones and the errors."""
CREDIBLE_COUNT = 5
"""An estimate from so many reports gets half the weight."""
CREDIBLE_SHARES = (0.03, 0, 0.1, 0.3, 1, 3)
"""Likewise a row that is this complete. The one that did best on earlier versions is used."""
DISPERSION = 30
"""Errors grow as the root of a count up to this size, and beyond it as the count itself."""
SETTLED = 0.01
"""A row has settled once its later revisions average less than this share of it."""
ENOUGH_ERRORS = 8
UNTESTED_ERROR = 0.15


@dataclass(frozen=True, eq=False)
class Estimate:
    """Of the rows that have not settled, the newest first."""

    expected: Floats
    spread: Floats  # A standard deviation, on the scale of `_stabilised`.
    least: Floats  # What has been reported, unless values are also revised down.
    unit: float  # The size of one report.
    shared: float  # The part of the spread by which the rows err together.
    tested: bool  # Whether enough earlier estimates could be checked.

    def quantile(self, score: float) -> Floats:
        """At this many standard deviations."""
        moved = _stabilised(self.expected, self.unit) + score * self.spread
        values: Floats = DISPERSION * self.unit * np.sinh(moved.clip(0, 200)) ** 2
        return np.maximum(values, self.least)


def reporting_triangle(versions: Versions, newest: int) -> Floats:
    """Of the versions' one column, whose newest row is at this tick."""
    dates = versions.dates
    back = np.arange(min(SNAPSHOTS, int(dates[-1] - dates[0] + 1.5)))[::-1]
    # The version in force at each snapshot, or one that came out a little late.
    times, padded = dates[-1] - back, np.concatenate([[-np.inf], dates, [np.inf]])
    after = dates.searchsorted(times + 1e-6)
    late = padded[after + 1] - times <= np.minimum(0.5, times - padded[after])
    ticks = newest - back[:, None] - np.arange(LONGEST_DELAY + 1)
    return versions.at(ticks, (after - 1 + late)[:, None])[..., 0]


def estimate(triangle: Floats, period: int) -> Estimate | None:
    """None for a column that is signed, or was never revised. `period` is 7 for daily rows."""
    changes = triangle[1:, 1:] - triangle[:-1, :-1]
    revised = np.flatnonzero((np.abs(changes) > 0).any(axis=0))
    seen = triangle[triangle == triangle]
    if not len(revised) or np.mean(seen < 0) > 0.05:
        return None
    delay, whole = revised[-1] + 1, bool((seen % 1 == 0).all())
    unit = 1.0 if whole else float(np.abs(seen).mean()) / 1000
    triangle = triangle[:, : delay + 2 + 6 * period].clip(min=0)
    share = np.ones(triangle.shape)
    share[:, :delay] = _completeness(triangle[:, : delay + 1] / unit, period)
    prior = _from_earlier_rows(triangle / unit, share, period)[:, :delay] * unit
    reported, share = triangle[:, :delay], share[:, :delay]

    def expect(credible_share: float) -> Floats:
        weight = credible_share + CREDIBLE_COUNT * unit / (prior + unit)
        rate = (reported + weight * prior) / (share + weight)
        return (reported + (1 - share) * rate).clip(min=0)

    # Each earlier estimate is checked against its row as that is now expected to end up, or as it
    # last stood if it is too old for the triangle.
    rows = np.concatenate(
        [expect(CREDIBLE_SHARES[0])[-1], triangle[-1, delay:], triangle[-2::-1, -1]]
    )
    final = rows[np.arange(len(triangle))[::-1, None] + np.arange(delay)]
    weights = _error_weights(share, period, known=~np.isnan(final + reported))
    truth, enough = _stabilised(final, unit), (weights > 0).sum(axis=0) >= ENOUGH_ERRORS

    def errors_of(expected: Floats) -> Floats:
        return np.asarray(np.nan_to_num(_stabilised(expected, unit) - truth) * weights**0.5)

    tries = CREDIBLE_SHARES if enough[0] else CREDIBLE_SHARES[:1]
    best = min(map(expect, tries), key=lambda expected: np.square(errors_of(expected)).sum())
    expected, errors = best[-1], errors_of(best)

    # Until there are enough errors, half of the correction counts as one more.
    guess = ~enough * 0.5 * (_stabilised(expected, unit) - _stabilised(reported[-1], unit))
    variance = (np.square(errors).sum(axis=0) + guess**2) / (weights.sum(axis=0) + ~enough)
    # The oldest rows may still be filling in, by an amount that no version shows.
    ended = delay == LONGEST_DELAY or np.isfinite(changes[:, delay:]).any()
    if not (tested := bool(enough[0] and ended)):
        wider = _stabilised(expected * (1 + UNTESTED_ERROR), unit) - _stabilised(expected, unit)
        variance = 2 * variance + wider**2 * (0.5 ** (np.arange(delay) / period) if ended else 1)

    ages = _unsettled_ages(reported, final)
    expected, reported = expected[:ages], reported[-1, :ages]
    if whole:  # Fractions are carried on to the next row, so that small counts keep their sum.
        added = np.nan_to_num(expected - reported).cumsum().round()
        expected = (reported + np.diff(added, prepend=0)).clip(min=0)
    least = np.minimum(reported, expected) * (not (changes < 0).any())
    shared = _shared(errors, period) if tested else 1
    return Estimate(expected, np.sqrt(variance[:ages]), least, unit, shared, tested)


def _stabilised(values: Floats, unit: float) -> Floats:
    """The negative binomial's variance-stabilising transform."""
    return np.asarray(np.arcsinh(np.sqrt(values / (DISPERSION * unit))))


def _error_weights(share: Floats, period: int, known: Flags) -> Floats:
    """An earlier estimate counts once two thirds of what its row lacked have come in."""
    snapshot, age = np.arange(len(share))[:, None], np.arange(share.shape[1])
    back, lacking = snapshot[::-1], np.append(np.abs(np.log(share)).mean(axis=0), 0)
    checked = known & (back > 0) & (lacking.take(age + back, mode="clip") <= lacking[:-1] / 3)
    # The first estimates had too few weeks behind them to show how good a later one is.
    weights = checked * 0.5 ** (back / USUAL) * (snapshot / (5 * period)).clip(0.01, 1) ** 4
    return np.asarray(weights / np.maximum(weights.max(axis=0), 1e-9))


def _shared(errors: Floats, period: int) -> float:
    """Errors that the newest rows have in common move a forecast. The rest average out."""
    errors = errors * (1 - 1 / max(period, 2)) ** np.arange(errors.shape[1])
    together, apart = np.linalg.norm(errors.sum(axis=1)), np.linalg.norm(errors, axis=0).sum()
    return float(together / apart) if apart else 1


def _unsettled_ages(reported: Floats, final: Floats) -> int:
    sizes = np.nansum(np.where(np.isnan(reported), 0, final), axis=0)
    revisions = np.nansum(np.abs(final - reported), axis=0) / np.where(sizes > 0, sizes, 1)
    # What even the oldest rows lack is a restatement of the whole series, not a delay.
    floor = revisions[-1] if len(revisions) == LONGEST_DELAY else 0
    return int(np.flatnonzero(revisions - floor > SETTLED).max(initial=0)) + 1


def _weekdays(triangle: Floats, period: int) -> Integers:
    snapshots, ages = triangle.shape
    return np.asarray((np.arange(snapshots)[:, None] - np.arange(ages)) % period)


def _completeness(triangle: Floats, period: int) -> Floats:
    """The share of its final value that each cell holds, as judged at its own snapshot.

    A development factor is the usual one for its age, corrected for the row's weekday and for how
    far recent reports have differed from the usual.
    """
    snapshots, delay = len(triangle), triangle.shape[1] - 1
    before = triangle[:-1, :-1]
    changes = triangle[1:, 1:] - before
    usable = ~np.isnan(changes) & ~_restatements(np.abs(changes), before)[:, None]
    # [snapshots - 1, 3, ages]: what was there, what came, and what came or went.
    cells = np.where(usable, np.stack([before, changes, np.abs(changes)]), 0).swapaxes(0, 1)

    def sums(cells: Floats, half_life: float) -> Floats:
        weights = _decay(period, half_life)[:snapshots, 1:snapshots]
        return np.asarray(np.tensordot(weights, cells, 1)).swapaxes(0, 1)

    def log_factor(there: Floats, came: Floats) -> Floats:
        return np.asarray(np.log((there + came + 0.5) / (there + 0.5)))

    there, came, moved = sums(cells, USUAL)
    # An age that no row had reached by then takes the newest factor, which tests it fairly.
    usual = np.where(there + moved > 0, log_factor(there, came), log_factor(there[-1], came[-1]))
    usual, moving = usual[:, None], (moved / (there + 0.5))[:, None]

    def correction(there: Floats, came: Floats, moved: Floats) -> Floats:
        reports = np.maximum(there * moving, moved)
        return np.asarray((log_factor(there, came) - usual) * reports / (reports + CREDIBLE_COUNT))

    factors = usual + correction(*sums(cells[:, :, None], RECENT))
    weekdays = _weekdays(triangle[:, :delay], period)
    if period > 1:
        own = weekdays[:-1, None, None] == np.arange(period)[:, None]
        factors = factors + correction(*sums(cells[:, :, None] * own, USUAL))
    to_come = factors[..., ::-1].cumsum(axis=2)[..., ::-1]
    to_come = np.take_along_axis(to_come, weekdays[:, None], axis=1)[:, 0]
    return np.asarray(np.exp(-to_come.clip(-20, 20)))


@cache
def _decay(period: int, half_life: float) -> Floats:
    """The weight, at each snapshot, of the others. A week shares one, to favour no weekday."""
    lags = np.arange(SNAPSHOTS)[:, None] - np.arange(SNAPSHOTS)
    return np.asarray(np.tril(0.5 ** (lags // period * period / half_life)))


def _restatements(moved: Floats, before: Floats) -> Flags:
    """The snapshots that revised far more than any usual one, as a new case definition does."""
    shares = np.nansum(moved, axis=1) / (np.nansum(before, axis=1) + CREDIBLE_COUNT)
    usual = np.quantile(shares, 0.9, method="lower") if len(shares) > 1 else np.inf
    return np.asarray((shares > 4 * usual) & (np.nansum(moved, axis=1) > CREDIBLE_COUNT))


def _from_earlier_rows(triangle: Floats, share: Floats, period: int) -> Floats:
    """What the rows before each cell lead one to expect of it: their level, trend and weekdays."""
    counts, exposure = np.nan_to_num(triangle), share * ~np.isnan(triangle)
    weekdays, width = _weekdays(triangle, period), max(period, 2)

    def level(exposure: Floats, start: int) -> Floats:
        """Over `width` rows, from `start` rows before each."""
        both = np.pad(np.stack([counts, exposure]), ((0, 0), (0, 0), (period, 2 * width)), "edge")
        rows = (both[..., period + start + n :][..., : counts.shape[1]] for n in range(width))
        found, exposed = reduce(np.add, rows)
        return np.asarray((found + 0.5) / (exposed + 1e-3))

    around = (level(exposure, -(period // 2)) * exposure)[-1] if period > 1 else counts[-1]
    found, flat = (
        np.bincount(weekdays[-1], each) + CREDIBLE_COUNT for each in (counts[-1], around)
    )
    pattern = (found / flat)[weekdays]
    near, far = (level(exposure * pattern, start) for start in (1, 1 + width))
    growth = (near * width + CREDIBLE_COUNT) / (far * width + CREDIBLE_COUNT)
    return np.asarray(near * growth.clip(0.25, 4) ** 0.5 * pattern)
