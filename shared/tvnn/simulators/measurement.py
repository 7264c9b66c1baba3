"""What instruments, reporting and typing do to a process."""

import numpy as np

from tvnn.simulators.draws import Array, Draws, standardised

MAX_LAG = 6
ERROR_FACTORS = (0, 0, 0.1, 2, 3, 10, 100, -1, -0.01)
"""A wrong cell is the right one times one of these."""


def lag_columns(d: Draws, values: Array) -> Array:
    """In some tables, columns trail one another by a few rows. The first rows are used up."""
    lags = d.shared.chance(0.35) * d.rng.integers(MAX_LAG, size=(*d.shape[:2], 1))
    return np.take_along_axis(values, np.arange(MAX_LAG, d.rows) - lags, axis=-1)


def add_drift(d: Draws, signal: Array) -> Array:
    """Standardises the signals, and lets half of them drift or jump in level and amplitude."""
    signal, drifting = standardised(signal), d.shared.chance(0.5)
    size = np.exp(drifting * d.chance(0.7) * d.uniform(0.05, 0.6) * _drift(d))
    return np.asarray(
        signal * size + drifting * d.chance(0.7) * d.log_uniform(0.1, 1.5) * _drift(d)
    )


def _drift(d: Draws) -> Array:
    """A random walk over the whole record, or a few lasting shifts."""
    walk = d.red_noise(d.rows / 8, 4 * d.rows, 1 / d.shared.uniform(0.9, 1.7))
    return d.mixture(0.75, walk, d.random_steps(d.shared.uniform(1, 5) / d.rows))


def _add_relative_drift(d: Draws, amount: Array) -> Array:
    """The same for an amount: its level and amplitude change by factors."""
    drifting, typical = d.shared.chance(0.55), amount.mean(axis=-1, keepdims=True) + 1e-20
    swing = np.exp(drifting * d.chance(0.5) * d.uniform(0.05, 0.3) * _drift(d))
    level = np.exp(drifting * d.log_uniform(0.08, 0.8) * _drift(d))
    return np.asarray((amount / typical) ** swing.clip(0.4, 1.6) * level)


def as_sensor(d: Draws, signal: Array) -> Array:
    """A sensor's reading: of either polarity, offset, and maybe nonlinear or rounded."""
    signal = standardised(add_drift(d, signal)) * np.where(d.chance(0.15), -1, 1).astype(np.float32)
    signal = signal + d.log_uniform(0.08, 1) * _routine(d)
    bend = d.chance(0.25) * d.uniform(-0.15, 0.5) + 1e-3
    signal = np.expm1(bend * signal.clip(-8, 8)) / bend
    ceiling = np.where(d.chance(0.03), d.uniform(0.5, 2), np.inf)
    resolution = np.where(d.chance(0.2), d.log_uniform(0.02, 0.6), 1e-5)
    return as_reading(d, np.round(np.minimum(signal, ceiling) / resolution) * resolution)


def _routine(d: Draws) -> Array:
    """In some tables, a short pattern that repeats exactly: of weekdays, or of a protocol."""
    weekly = d.calendar[..., :1] == 7
    period = np.where(weekly, 7, d.shared.uniform(2, 13).astype(np.intp))
    place = np.broadcast_to(np.arange(d.rows) % period, d.shape)
    pattern = d.normal(13)
    pattern = standardised(np.take_along_axis(d.mixture(0.5, pattern, pattern**5), place, -1))
    return np.asarray(pattern * (d.shared.uniform() < np.where(weekly, 0.45, 0.05)))


def as_reading(d: Draws, signal: Array) -> Array:
    """With an offset alone, which keeps most signals above zero."""
    raised = signal - signal.min(axis=-1, keepdims=True) + d.log_uniform(0.3, 200)
    return d.mixture(0.65, raised, signal + d.chance(0.5) * 1.5 * d.normal())


def as_proportion(d: Draws, signal: Array) -> Array:
    """A level that nears its ceiling or rests on it, as saturation does; a few are just 0 or 1."""
    signal = d.uniform(0.3, 2.5) * standardised(signal) + d.uniform(-1, 3)
    share = d.mixture(0.5, 1 / (1 + np.exp(-signal.clip(-30, 30))), 1 + 0.03 * (signal - 2))
    steps = d.mixture(0.2, 1, d.mixture(0.6, 100, 1e5))
    return np.asarray(np.round(share.clip(0, 1) * steps))


def as_counts(d: Draws, amount: Array) -> Array:
    return _aggregate(d, _counts(d, _add_relative_drift(d, amount)))


def as_assay(d: Draws, amount: Array) -> Array:
    """Counts for half of the tables; for the rest a concentration, with a limit of detection."""
    amount = _add_relative_drift(d, amount)
    limit = d.chance(0.2) * d.log_uniform(0.02, 1) * amount.mean(axis=-1, keepdims=True)
    return _aggregate(d, d.mixture(0.5, _counts(d, amount), np.where(amount < limit, 0, amount)))


def _counts(d: Draws, amount: Array) -> Array:
    """Over-dispersed counts, which weekdays and fixed holidays raise or lower."""
    mean = amount / (amount.mean(axis=-1, keepdims=True) + 1e-20) * d.log_uniform(1.5, 3e4)
    cycle = d.calendar[..., :1]
    weekly = (cycle == 7) & d.shared.chance(0.7) | (cycle == 0) & d.shared.chance(0.05)
    weekend = np.where(d.shared.chance(0.15), 1e3, 2 * d.chance(0.5)) * (np.arange(7) > 4)
    weekdays = d.log_uniform(0.01, 0.5) * (d.normal(7) - weekend)
    day = (np.arange(d.rows) + d.rng.integers(7, size=cycle.shape)) % 7
    log = weekly * np.take_along_axis(weekdays, np.broadcast_to(day, d.shape), axis=-1)
    log = np.where(weekly & d.shared.chance(0.07) & (day > 0), -50, log)  # One report a week.
    since = (d.time + d.shared.uniform() * cycle) % cycle.clip(min=1)
    holiday = (cycle > 20) & (since < d.shared.uniform(1, 2.5)) & d.shared.chance(0.35)
    log = log + holiday * 0.3 * d.normal() + d.log_uniform(0.01, 0.4) * d.noise().clip(-4, 4)
    return np.asarray(d.rng.poisson((mean * np.exp(log)).clip(0, 1e7)), np.float32)


def _aggregate(d: Draws, amount: Array) -> Array:
    """Some tables give a moving mean or a stock, such as beds in use, and a few a running total."""
    totals = amount.cumsum(axis=-1, dtype=np.float64)
    span = np.where(d.calendar[..., :1] == 7, 7, d.shared.uniform(2, 5).astype(np.intp))
    earlier = np.broadcast_to(np.arange(d.rows) - span, d.shape).clip(min=0)
    means = (totals - np.take_along_axis(totals, earlier, axis=-1)) / span
    means = np.where(d.time < span, amount, means)
    return d.mixture(0.015, totals, d.mixture(0.1, means, amount))


def unchanged(d: Draws, amount: Array) -> Array:
    """For a process that brings its own errors."""
    return amount


def disturb(rng: np.random.Generator, values: Array, origin: int, span: Array) -> Array:
    """Something begins in the `span` rows before the `origin`: a step in the baseline, as from a
    moved sensor, or a burst of artefacts, or a dropout. Most of these pass, soon or later."""
    size, rows = (len(values), 1, 1), np.arange(values.shape[2])
    since = rows - (origin - 1 - span[..., None] ** rng.random(size))
    lasting, kind = rng.random(size) < 0.35, rng.random(size)
    length, recovery = 2 * 20 ** rng.random(size), 0.2 * 30 ** rng.random(size)
    during = (since >= 0) * np.where(lasting, 1, np.exp(-(since - length).clip(min=0) / recovery))
    past = values[..., :origin]
    lowest, ranges = past.min(axis=-1, keepdims=True), np.ptp(past, axis=-1, keepdims=True)
    moves = np.abs(np.diff(past)).mean(axis=-1, keepdims=True)
    height = np.minimum(moves * 100 ** rng.uniform(0.3, 1, size), 3 * ranges)
    height = height * rng.uniform(0.3, 1, ranges.shape) * values.all(axis=-1, keepdims=True)
    # For a step down the other rows are raised, so that no amount turns negative.
    stepped = values + height * np.where(rng.random(size) < 0.55, during, 1 - during)
    angle = rng.normal(0, 0.5, size) * since + 0.3 * rng.normal(size=values.shape).cumsum(-1)
    burst = np.maximum(values + during * height * np.sin(angle), np.where(lowest < 0, -np.inf, 0))
    dropped = values * (1 - during * rng.uniform(0.3, 1.4, size).clip(max=1))
    passing = np.where(kind < 0.7, burst, dropped)
    return np.asarray(np.where(lasting | (kind < 0.35), stepped, passing), np.float32)


def corrupt(rng: np.random.Generator, context: Array) -> Array:
    """A context as files hold it: with missing cells and rows, late columns and wrong cells."""
    tables, columns, rows = context.shape
    context, each = context.copy(), (tables, columns, 1)
    gappy = np.flatnonzero(rng.random(tables) < 0.12)
    chances = rng.random((len(gappy), columns, rows))
    chances = np.where(rng.random((len(gappy), 1, 1)) < 0.5, chances[:, :1], chances)
    lost = chances < 0.6 * rng.random((len(gappy), 1, 1)) ** 3
    start = rng.integers(rows, size=(len(gappy), 1, 1))
    into = np.arange(rows) - start
    lost |= (into >= 0) & (into < 0.8 * (rows - start) * rng.random(start.shape) ** 3)
    late = np.arange(rows, 0, -1) <= 26 ** rng.random((len(gappy), columns, 1)) ** 2
    lost |= late & (rng.random((len(gappy), columns, 1)) < 0.12)
    lost |= (into < 0) & (rng.random((len(gappy), columns, 1)) < 0.1)
    context[gappy] = np.where(lost, np.nan, context[gappy])

    age = (rows * rng.random(each) ** 3).astype(np.intp)
    cell = np.take_along_axis(context, rows - 1 - age, axis=-1)
    wrong = cell * rng.choice(np.array(ERROR_FACTORS, np.float32), each)
    chosen = rng.random(each) < np.where(age > 0, 0.06, 0.01)
    np.put_along_axis(context, rows - 1 - age, np.where(chosen, wrong, cell), axis=-1)
    return context
