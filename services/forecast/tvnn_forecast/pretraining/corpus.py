"""The mix of simulators that `tvnn/base` learns from, and the batches that are cut from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tvnn.simulators import epidemics, measurement, populations, signals
from tvnn.simulators.draws import Array, Draws
from tvnn.simulators.measurement import (
    as_assay,
    as_counts,
    as_proportion,
    as_reading,
    as_sensor,
    unchanged,
)
from tvnn_forecast.weights import CONTEXT, LEAST_ROWS, STEPS

COLUMNS = 8
SPARSE_SHARE, DISTURBED_SHARE = 0.015, 0.04
"""Of contexts: those in which most rows are missing, and those that are disturbed."""

Calendar = tuple[float, float]
"""The rows in the two shortest of a day, a week and a year."""
NONE: list[Calendar] = [(0, 0)]
WEEKS: list[Calendar] = [(52.18, 0)]
MONTHS: list[Calendar] = [(12, 0)]
DAYS: list[Calendar] = [(7, 365.24)]
HOURS: list[Calendar] = [(24, 168), (24, 168), (48, 336), (96, 672), (144, 1008), (288, 0)]
LOGGERS: list[Calendar] = [*HOURS, (96, 672), (144, 1008)]
WEARABLES: list[Calendar] = [(288, 0)] * 6 + [(96, 672)] * 2 + HOURS[:1]
RARE: list[Calendar] = [(4, 0), (5, 260.89), (6, 42), (12, 84), (26.09, 0), (36.5, 0)]
SURVEYS = WEEKS * 12 + MONTHS * 9 + DAYS * 6 + RARE
ANY = SURVEYS + HOURS * 3 + NONE * 6


class Family(NamedTuple):
    process: Callable[[Draws], Array]
    measure: Callable[[Draws, Array], Array]
    calendars: Sequence[Calendar]
    share: float


FAMILIES = (
    Family(signals.fluctuation, as_sensor, ANY, 10),
    Family(signals.steady, as_reading, ANY, 6),
    Family(signals.excursions, as_reading, WEARABLES + NONE * 4, 7),
    Family(signals.fluctuation, as_proportion, ANY, 1.2),
    Family(signals.seasons, as_proportion, SURVEYS + HOURS, 0.8),
    Family(signals.rhythm_on_trend, as_sensor, ANY, 3.5),
    Family(signals.smooth_course, as_sensor, DAYS + HOURS + NONE, 4),
    Family(signals.trend, as_sensor, ANY, 2.5),
    Family(signals.resonance, as_sensor, NONE * 12 + HOURS + DAYS * 3, 4.5),
    Family(signals.seasons, as_sensor, ANY, 10),
    Family(signals.beats, as_sensor, NONE * 9 + DAYS, 8.5),
    Family(signals.pulses, as_sensor, HOURS + NONE * 6, 6),
    Family(signals.episodes, as_sensor, DAYS + NONE * 6, 3),
    Family(signals.flows, as_sensor, NONE, 2),
    Family(epidemics.yearly_waves, as_counts, WEEKS * 6 + MONTHS * 2 + [(26.09, 0)], 13),
    Family(epidemics.transmission, as_counts, WEEKS * 6 + MONTHS + DAYS, 5),
    Family(epidemics.surges, as_counts, WEEKS + DAYS * 3, 8),
    Family(epidemics.outbreak, as_counts, WEEKS + DAYS, 2.5),
    Family(epidemics.sporadic, unchanged, SURVEYS + NONE * 9, 4),
    Family(populations.exponential, unchanged, NONE * 3 + DAYS * 2 + WEEKS, 1.8),
    Family(populations.abundance, as_assay, ANY, 7),
    Family(populations.seasonal_abundance, as_assay, SURVEYS + HOURS, 8),
    Family(populations.blooms, as_assay, SURVEYS, 3),
    Family(populations.community, as_assay, SURVEYS + HOURS, 4),
    Family(populations.growth, unchanged, NONE * 12 + HOURS + DAYS, 7),
    Family(populations.relaxation, unchanged, NONE * 12 + HOURS + DAYS, 1.5),
    Family(populations.reporter, unchanged, NONE, 6.5),
    Family(populations.activity, as_assay, LOGGERS, 3),
    Family(populations.daylight, unchanged, LOGGERS, 3.5),
    Family(populations.generations, as_assay, NONE * 4 + DAYS + WEEKS, 2),
    Family(populations.food_web, as_assay, NONE * 4 + DAYS + WEEKS, 2),
)
TAIL_FAMILIES = (
    *FAMILIES,
    Family(signals.steady, as_reading, ANY, 170),
    Family(epidemics.sporadic, unchanged, SURVEYS + NONE * 9, 45),
)
"""Steady noise and rare events show how a context's extremes foretell the tails. So they make up
most of the last steps, in which nothing else learns."""


class Sample(NamedTuple):
    context: Array  # [tables, columns, rows], NaN before a series began
    calendar: Array  # [tables, 2]
    signed: Array  # [tables, columns]: said to be able to cross zero
    future: Array  # [tables, columns, STEPS]


class Pool:
    """Simulated tables of one length. Many contexts are cut from each."""

    def __init__(
        self,
        rng: np.random.Generator,
        tables: int,
        longest: int = CONTEXT,
        families: Sequence[Family] = FAMILIES,
    ) -> None:
        rows = longest + STEPS + measurement.MAX_LAG
        whole = sum(family.share for family in families)
        parts, calendars = [], []
        for family in families:
            calendar = rng.choice(family.calendars, max(1, round(tables * family.share / whole)))
            draws = Draws.start(rng, calendar.astype(np.float32), COLUMNS, rows)
            measured = family.measure(draws, family.process(draws))
            parts.append(measurement.lag_columns(draws, measured).astype(np.float32))
            calendars.append(calendar)
        self.values = np.concatenate(parts)
        self.signed = self.values.min(axis=-1) < 0
        self.calendars = np.concatenate(calendars).astype(np.float32)

    def sample(
        self, rng: np.random.Generator, tables: int, columns: int, shortest: int, longest: int
    ) -> Sample:
        """Contexts of between those lengths. Many begin where their process does."""
        size, _, rows = self.values.shape
        chosen = rng.integers(size, size=(tables, 1))
        # A file may also hold columns that have nothing to do with the others.
        unrelated = rng.random((tables, columns)) < 0.7 * (rng.random((tables, 1)) < 0.15)
        source = np.where(unrelated, rng.integers(size, size=unrelated.shape), chosen)
        column = (2 * rng.integers(COLUMNS, size=(tables, 1)) + np.arange(columns)) % COLUMNS
        known = rng.integers(max(shortest, LEAST_ROWS), longest + 1, (tables, 1))
        skipped = (rows - STEPS - known) * rng.uniform(-0.6, 1, known.shape).clip(min=0)
        wanted = (skipped.astype(np.intp) + known + np.arange(-longest, STEPS))[:, None]
        cut = np.take_along_axis(self.values[source, column], wanted.clip(min=0), axis=-1)
        disturbed = np.flatnonzero(rng.random(tables) < DISTURBED_SHARE)
        cut[disturbed] = measurement.disturb(rng, cut[disturbed], longest, known[disturbed])
        started = np.arange(longest, 0, -1) <= known[:, None]
        context = np.where(started, cut[..., :longest], np.float32("nan"))
        corrupted = measurement.corrupt(rng, context)
        sparse = np.flatnonzero(rng.random(tables) < SPARSE_SHARE)
        lost = rng.random((len(sparse), 1, longest)) < rng.uniform(0.5, 0.93, (len(sparse), 1, 1))
        corrupted[sparse, :, :-1] = np.where(lost, np.nan, corrupted[sparse])[..., :-1]
        enough = np.isfinite(corrupted).sum(axis=-1, keepdims=True) >= LEAST_ROWS
        dated = rng.random((tables, 1)) < 0.65
        calendar = self.calendars[chosen[:, 0]] * dated
        # A name often says that a column can be negative, and some that can never are.
        signed = rng.random((tables, 1)) < np.where(self.signed[source, column], 0.6, 0.03)
        return Sample(np.where(enough, corrupted, context), calendar, signed, cut[..., longest:])
