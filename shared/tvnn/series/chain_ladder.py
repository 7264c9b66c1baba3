"""Estimates what a column's newest rows will end up as, from how earlier rows filled in.

The chain ladder (Mack 1993) gives each row's completeness, by delay and weekday. Where little has
come in, the rows before it say more than its own count, so the two are weighed by credibility
(Benktander 1976). The doubt is that of the same estimate, made again from each earlier version.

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

    # Each earlier estimate is checked against its row as it is now expected to end up, once most
    # of what it lacked has come in.
    back = np.arange(len(triangle))[::-1, None]
    age_now = back + np.arange(delay)
    now = np.append(expect(CREDIBLE_SHARES[0])[-1], triangle[-1, delay:])
    final = _final_values(triangle, now, age_now)
    lacking = np.append(np.abs(np.log(share)).mean(axis=0), 0)
    checked = (back > 0) & (lacking[age_now.clip(max=delay)] <= lacking[:-1] / 3)
    checked &= ~np.isnan(final + reported)
    # The first estimates had too few weeks behind them to show how good a later one is.
    weights = checked * 0.5 ** (back / USUAL) * (back[::-1] / (5 * period)).clip(0.01, 1) ** 4
    weights /= np.maximum(weights.max(axis=0), 1e-9)
    truth = _stabilised(final, unit)

    def errors_of(expected: Floats) -> Floats:
        return np.asarray(np.nan_to_num(_stabilised(expected, unit) - truth) * weights**0.5)

    tests = checked.sum(axis=0)
    enough = tests[np.isfinite(reported[-1]).argmax()] >= ENOUGH_ERRORS
    tries = CREDIBLE_SHARES if enough else CREDIBLE_SHARES[:1]
    best = min(map(expect, tries), key=lambda expected: np.square(errors_of(expected)).sum())
    expected, reported, errors = best[-1], reported[-1], errors_of(best)

    # The oldest rows may still be filling in, by an amount that no version shows.
    ended = delay == LONGEST_DELAY or np.isfinite(changes[:, delay:]).any()
    tested = bool(enough and ended)
    # Until there are enough errors, half of the correction counts as one more.
    guess = (0.5 * (_stabilised(expected, unit) - _stabilised(reported, unit))) ** 2
    untested = tests < ENOUGH_ERRORS
    variance = (np.square(errors).sum(axis=0) + guess * untested) / (weights.sum(axis=0) + untested)
    if not tested:
        wider = _stabilised(expected * (1 + UNTESTED_ERROR), unit) - _stabilised(expected, unit)
        variance = 2 * variance + wider**2 * (
            lacking[:-1] / max(lacking.max(), 1e-9) if ended else 1
        )

    # Errors that the newest rows share move a forecast. The rest average out.
    errors *= (1 - 1 / max(period, 2)) ** np.arange(delay)
    together, apart = np.linalg.norm(errors.sum(axis=1)), np.linalg.norm(errors, axis=0).sum()
    shared = float(together / apart) if tested and apart else 1.0

    revisions = np.nansum(np.abs(final - triangle[:, :delay]), axis=0)
    revisions /= np.maximum(np.nansum(final + 0 * triangle[:, :delay], axis=0), unit)
    # What even the oldest rows lack is a restatement of the whole series, not a delay.
    floor = revisions[-1] if delay == LONGEST_DELAY else 0
    rows = np.flatnonzero(revisions - floor > SETTLED).max(initial=0) + 1
    if whole:  # Fractions are carried on to the next row, so that small counts keep their sum.
        added = np.nan_to_num(expected - reported)[:rows].cumsum().round()
        expected = (reported[:rows] + np.diff(added, prepend=0)).clip(min=0)
    least = reported * (not (changes < 0).any())
    return Estimate(expected[:rows], np.sqrt(variance[:rows]), least[:rows], unit, shared, tested)


def _stabilised(values: Floats, unit: float) -> Floats:
    """The negative binomial's variance-stabilising transform."""
    return np.asarray(np.arcsinh(np.sqrt(values / (DISPERSION * unit))))


def _final_values(triangle: Floats, now: Floats, age_now: Integers) -> Floats:
    """Each cell's row as it is `now`, or as it last stood if it is too old for the triangle."""
    rows = np.concatenate([now, triangle[-2::-1, -1]])
    return np.asarray(rows[age_now])


def _weekdays(triangle: Floats, period: int) -> Integers:
    snapshots, ages = np.indices(triangle.shape, sparse=True)
    return np.asarray((snapshots - ages) % period)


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
        return np.tensordot(weights, cells, 1).swapaxes(0, 1)

    def log_factor(there: Floats, came: Floats) -> Floats:
        return np.asarray(np.log((there + came + 0.5) / (there + 0.5)))

    there, came, moved = sums(cells, USUAL)
    # An age that no row had reached by then takes the newest factor, which tests it fairly.
    usual = np.where(there + moved > 0, log_factor(there, came), log_factor(there[-1], came[-1]))
    usual, moving = usual[:, None], (moved / (there + 0.5))[:, None]

    def correction(there: Floats, came: Floats, moved: Floats) -> Floats:
        reports = np.maximum(there * moving, moved)
        return (log_factor(there, came) - usual) * reports / (reports + CREDIBLE_COUNT)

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
