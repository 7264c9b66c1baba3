"""Signals that may take either sign: physiology, expression, weather and the like."""

import numpy as np

from tvnn_forecast.pretraining.simulators.draws import Array, Draws, standardised


def fluctuation(d: Draws) -> Array:
    """Slow and fast variation about a level, from nearly white to a random walk, with shifts."""
    slow = d.wander(1, 3 * d.rows, 1 / d.table.uniform(0.3, 1.25))
    fast = d.chance(0.6) * d.log_uniform(0.1, 2) * d.wander(0.5, 15)
    shifts = d.chance(0.2) * d.uniform(0.3, 2) * d.held(d.table.log_uniform(1, 10) / d.rows)
    trend = d.chance(0.25) * 3 * d.normal() * d.time / d.rows
    unrest = np.exp(d.chance(0.35) * d.uniform(0.1, 0.7) * d.wander(3, 200))
    return np.asarray(
        slow + shifts + trend + unrest * (fast + d.log_uniform(0.03, 2.5) * d.noise())
    )


def smooth_course(d: Draws) -> Array:
    """A quantity with inertia, measured well: temperature, occupancy, glucose."""
    course = d.wander(3, d.rows, 1 / d.table.uniform(1, 2.6))
    ripple = d.chance(0.5) * d.log_uniform(0.02, 0.5) * d.wander(1, 20)
    return np.asarray(course + ripple + d.log_uniform(0.002, 0.2) * d.noise())


def trend(d: Draws) -> Array:
    """A steady rise or fall, straight or slowly bending: weight, height, wear."""
    slope = 1 + d.log_uniform(0.02, 1.5) * d.wander(d.rows / 10, 2 * d.rows)
    error = d.log_uniform(0.01, 0.15 * d.rows) * (d.noise() + d.uniform(0, 2) * d.wander(1, 30))
    return np.asarray((np.cumsum(slope, axis=-1) + error) * np.sign(d.normal() + 0.5))


def resonance(d: Draws) -> Array:
    """Noise that rings at up to three frequencies: brain waves, tremor, breathing."""
    total = d.log_uniform(0.05, 1.5) * d.wander(1, 200)
    for mode in range(3):
        angle = 2 * np.pi / d.table.log_uniform(3, max(40, d.rows / 6))
        pole = np.exp(angle * (1j - d.table.log_uniform(0.004, 0.4))).astype(np.complex64)
        ringing = d.filtered(1 / ((1 - pole * d.delay) * (1 - pole.conj() * d.delay)))
        total = total + standardised(ringing) * (d.chance(0.35) * d.uniform() if mode else 1)
    return np.asarray(total + d.log_uniform(0.005, 0.7) * d.noise())


def seasons(d: Draws) -> Array:
    """One or two cycles of the calendar, whose size and timing vary, on a moving level."""
    period = d.period()
    turns = d.time / period + d.table.uniform()
    turns = turns + d.chance(0.7) * d.log_uniform(0.003, 0.08) * d.wander(5, 100)
    cycle = d.waveform(turns)
    cycle = cycle - d.chance(0.5) * cycle.min(axis=-1, keepdims=True)
    cycle = cycle * np.exp(d.log_uniform(0.03, 0.5) * d.wander(10, d.rows))
    longer = d.calendar[..., 1:]
    second = d.waveform(d.time / np.where(longer > 0, longer, period * d.table.uniform(2, 8)), 8)
    second = second * (d.table.uniform() < 0.1 + 0.5 * (longer > 0)) * d.log_uniform(0.2, 3)
    level = d.log_uniform(0.05, 2) * d.wander(10, 2 * d.rows, 1 / d.table.uniform(0.7, 1.8))
    weather = d.log_uniform(0.08, 1.5) * d.wander(0.5, 15, 1 / d.table.uniform(0.7, 1.6))
    return np.asarray(cycle + second + level + weather + d.log_uniform(0.02, 1.5) * d.noise())


def beats(d: Draws) -> Array:
    """A pacemaker: heartbeats, pulse waves, breaths or strides, whose tempo drifts or jumps."""
    one = d.table
    period = one.log_uniform(6, max(30, min(d.rows / 5, 180)))
    breathing = np.sin(2 * np.pi * d.time / (period * one.uniform(2.5, 7)) + one.uniform(0, 7))
    tempo = one.log_uniform(0.004, 0.25) * (one.wander(2, 300) + one.uniform() * breathing)
    tempo = tempo + one.chance(0.15) * 0.3 * one.held(one.log_uniform(1, 6) / d.rows)
    turns = np.cumsum(np.exp(tempo) / period, axis=-1) + one.uniform()
    size = d.log_uniform(0.02, 0.4) * (d.wander(10, 200) + d.uniform() * breathing)
    size = size + d.chance(0.4) * d.log_uniform(0.03, 0.3) * d.by_turn(turns)
    baseline = d.log_uniform(0.03, 1) * d.wander(3, 300)
    wave = d.waveform(turns, 400) * np.exp(size)
    return np.asarray(wave + baseline + d.log_uniform(0.005, 0.4) * d.noise())


def pulses(d: Draws) -> Array:
    """Quick rises and slow falls, at random or on a schedule: meals, doses, calcium, hormones."""
    one = d.table
    period = np.where(one.chance(0.5), one.period(), one.log_uniform(8, 300))
    turns = d.time / period + one.uniform()
    gate = np.exp(one.chance(0.5) * one.waveform(turns).clip(-3, 2))
    scheduled = np.diff(np.floor(turns), prepend=0) > 0
    events = d.either(0.25, scheduled, d.events(one.log_uniform(0.008, 0.2) * gate))
    drive = events * np.exp(d.uniform(0.1, 0.9) * d.normal(d.rows))
    fall = one.log_uniform(1, 40)
    response = 1 / (1 - np.exp(-1 / fall) * d.delay)
    for slowest in (1, 0.4):
        response = response / (1 - np.exp(-1 / (fall * one.log_uniform(0.02, slowest))) * d.delay)
    undershoot = 1 - one.chance(0.3) * one.uniform() * d.delay ** (2 * fall).round()
    course = standardised(d.filtered(response * undershoot, drive))
    baseline = d.log_uniform(0.05, 1.2) * d.wander(3, d.rows)
    return np.asarray(course + baseline + d.log_uniform(0.01, 0.8) * d.noise())


def episodes(d: Draws) -> Array:
    """Switches between two states, each with its own level and unrest: effort and rest, diets."""
    one = d.table
    period = one.log_uniform(12, max(60, d.rows / 3))
    turns = np.cumsum(np.exp(one.log_uniform(0.02, 0.8) * one.wander(5, 100)) / period, axis=-1)
    turns = turns + one.uniform()
    active = np.broadcast_to(turns % 1 < one.uniform(0.2, 0.8), d.shape)
    level = active * np.exp(d.log_uniform(0.05, 0.5) * d.by_turn(turns) + d.normal() * (turns % 1))
    inertia = np.exp(-1 / one.log_uniform(0.2, period / 6))
    level = d.filtered(((1 - inertia) / (1 - inertia * d.delay)) ** one.uniform(1, 2), level)
    unrest = d.log_uniform(0.02, 0.5) * (level + d.log_uniform(0.05, 1))
    return np.asarray(level + unrest * (d.wander(0.5, 30) + d.log_uniform(0.1, 1.5) * d.noise()))


def flows(d: Draws) -> Array:
    """Views of a nonlinear system of three variables: limit cycles and chaos."""
    one, (tables, _, rows) = d.table, d.shape
    kind = d.rng.integers(3, size=tables)
    tuning, tempo = one.uniform().ravel(), one.log_uniform(0.15, 1).ravel()
    step = tempo * np.array([0.04, 0.15, 0.15])[kind]

    def slope(state: Array) -> Array:
        x, y, z = state
        convection = 10 * (y - x), x * (18 + 25 * tuning - z) - y, x * y - 8 / 3 * z
        spiral = -y - z, x + 0.2 * y, 0.2 + z * (x - 3 - 3 * tuning)
        relaxation = y, (0.2 + 2 * tuning) * (1 - x * x) * y - x, x * x - z
        return np.choose(kind, [np.array(each) for each in (convection, spiral, relaxation)])

    state, path = d.rng.uniform(0.2, 2, (3, tables)), np.empty((rows + 60, 3, tables), np.float32)
    for row in range(len(path)):
        for _ in range(2):
            state = (state + step * slope(state + step / 2 * slope(state))).clip(-200, 200)
        path[row] = state
    views = d.rng.standard_normal((tables, d.columns, 3), np.float32) ** 3
    seen = standardised(views @ standardised(path[60:].T))
    return np.asarray(seen + d.log_uniform(0.002, 0.3) * d.noise())
