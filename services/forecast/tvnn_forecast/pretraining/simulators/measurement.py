"""What instruments, reporting and typing do to a process."""

import numpy as np

from tvnn_forecast.pretraining.simulators.draws import Array, Draws, standardised

LONGEST_LEAD = 6


def staggered(d: Draws, values: Array) -> Array:
    """In some tables, columns trail one another by a few rows. The first rows are used up."""
    lags = d.table.chance(0.3) * d.rng.integers(LONGEST_LEAD, size=(*d.shape[:2], 1))
    return np.take_along_axis(values, np.arange(LONGEST_LEAD, d.rows) - lags, axis=-1)


def recorded(d: Draws, signal: Array) -> Array:
    """A signal as a sensor gives it: of either polarity, offset, and at times bent or rounded."""
    signal = standardised(signal) * np.where(d.chance(0.15), -1, 1).astype(np.float32)
    bend = d.chance(0.25) * d.uniform(-0.15, 0.5) + 1e-3
    signal = np.expm1(bend * signal.clip(-8, 8)) / bend
    ceiling = np.where(d.chance(0.03), d.uniform(0.5, 2), np.inf)
    grain = np.where(d.chance(0.2), d.log_uniform(0.02, 0.6), 1e-5)
    signal = np.round(np.minimum(signal, ceiling) / grain) * grain
    raised = signal - signal.min(axis=-1, keepdims=True) + d.log_uniform(0.3, 200)
    return d.either(0.65, raised, signal + d.chance(0.5) * 1.5 * d.normal())


def counted(d: Draws, amount: Array) -> Array:
    """Over-dispersed counts, which weekdays and fixed holidays raise or lower."""
    mean = amount / (amount.mean(axis=-1, keepdims=True) + 1e-20) * d.log_uniform(1.5, 3e4)
    cycle = d.calendar[..., :1]
    weekly = (cycle == 7) & d.table.chance(0.7) | (cycle == 0) & d.table.chance(0.05)
    weekdays = d.log_uniform(0.01, 0.5) * (d.normal(7) - 2 * d.chance(0.5) * (np.arange(7) > 4))
    day = (np.arange(d.rows) + d.rng.integers(7, size=cycle.shape)) % 7
    log = weekly * np.take_along_axis(weekdays, np.broadcast_to(day, d.shape), axis=-1)
    since = (d.time + d.table.uniform() * cycle) % cycle.clip(min=1)
    holiday = (cycle > 20) & (since < d.table.uniform(1, 2.5)) & d.table.chance(0.35)
    log = log + holiday * 0.3 * d.normal() + d.log_uniform(0.01, 0.4) * d.noise().clip(-4, 4)
    return d.rng.poisson((mean * np.exp(log)).clip(0, 1e7)).astype(np.float32)


def assayed(d: Draws, amount: Array) -> Array:
    """Counts for half of the tables; for the rest a concentration, with a limit of detection."""
    limit = d.chance(0.15) * d.log_uniform(0.02, 0.5) * amount.mean(axis=-1, keepdims=True)
    return d.either(0.5, counted(d, amount), np.where(amount < limit, 0, amount))


def exact(d: Draws, amount: Array) -> Array:
    """For a process that brings its own errors."""
    return amount


def spoiled(rng: np.random.Generator, context: Array) -> Array:
    """A context as files hold it: with missing cells and rows, late columns and wrong cells."""
    tables, columns, rows = context.shape
    context, each = context.copy(), (tables, columns, 1)
    gappy = np.flatnonzero(rng.random(tables) < 0.12)
    chances = rng.random((len(gappy), columns, rows))
    chances = np.where(rng.random((len(gappy), 1, 1)) < 0.5, chances[:, :1], chances)
    lost = chances < 0.6 * rng.random((len(gappy), 1, 1)) ** 3
    start = rng.integers(rows, size=(len(gappy), 1, 1))
    into = np.arange(rows) - start
    lost |= (into >= 0) & (into < rows / 3 * rng.random(start.shape) ** 3)
    late = np.arange(rows, 0, -1) <= rng.geometric(0.3, (len(gappy), columns, 1))
    lost |= late & (rng.random((len(gappy), columns, 1)) < 0.15)
    context[gappy] = np.where(lost, np.nan, context[gappy])

    age = (rows * rng.random(each) ** 3).astype(np.intp)
    cell = np.take_along_axis(context, rows - 1 - age, axis=-1)
    wrong = cell * rng.choice(np.float32([0, 0, 0.1, 2, 3, 10, 100, -1, -0.01]), each)
    chosen = rng.random(each) < np.where(age > 0, 0.06, 0.01)
    np.put_along_axis(context, rows - 1 - age, np.where(chosen, wrong, cell), axis=-1)
    return context
