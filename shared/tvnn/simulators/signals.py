"""Signals that may take either sign: physiology, expression, weather and the like."""

import numpy as np

from tvnn.simulators.draws import Array, Draws, standardised


def fluctuation(d: Draws) -> Array:
    """Slow and fast variation about a level, from nearly white to a random walk, with shifts."""
    slow = d.red_noise(1, 3 * d.rows, 1 / d.shared.uniform(0.3, 1.25))
    fast = d.chance(0.6) * d.log_uniform(0.1, 2) * d.red_noise(0.5, 15)
    shifts = (
        d.chance(0.2) * d.uniform(0.3, 2) * d.random_steps(d.shared.log_uniform(1, 10) / d.rows)
    )
    trend = d.chance(0.25) * 3 * d.normal() * d.time / d.rows
    volatility = np.exp(d.chance(0.35) * d.uniform(0.1, 0.7) * d.red_noise(3, 200))
    return np.asarray(
        slow + shifts + trend + volatility * (fast + d.log_uniform(0.03, 2.5) * d.noise())
    )


def steady(d: Draws) -> Array:
    """A level that never moves, under normal, bounded or heavy-tailed noise, white or not."""
    noise = d.mixture(0.8, d.normal(2 * d.rows), d.shocks(2 * d.rows))
    noise = d.mixture(0.1, np.tanh(noise), noise)
    memory = d.shared.chance(0.4) * d.uniform(0, 0.95)
    return standardised(d.filtered(1 / (1 - memory * d.backshift), noise))


def excursions(d: Draws) -> Array:
    """Smooth rises from a level that the body defends from below: glucose, pressure, fever."""
    shared = d.shared
    phase = d.time / shared.period() + shared.uniform()
    gate = np.exp(shared.uniform(0, 1.2) * shared.waveform(phase).clip(-3, 2))
    fall = shared.log_uniform(1.5, 14)
    drive = d.events(gate * shared.log_uniform(0.04, 0.4) / fall) * np.exp(0.5 * d.normal(d.rows))
    response = (1 - np.exp(-1 / fall) * d.backshift) ** -shared.uniform(1.6, 3)
    course = standardised(d.filtered(response, drive)) + d.uniform(0, 0.7) * d.waveform(phase, 4)
    course = course + d.log_uniform(0.15, 1.5) * d.red_noise(2, 30, 1 / shared.uniform(1.3, 2.4))
    course = standardised(course + d.log_uniform(0.05, 0.7) * d.red_noise(30, d.rows))
    ripple = d.log_uniform(0.03, 0.35) * d.red_noise(0.7, 4, 1 / shared.uniform(1, 2))
    # Below the defended level a fall is slowed, and sets off a rise.
    depth = np.maximum(-d.uniform(0.5, 1.5) - course - ripple, 0)
    response = (1 - np.exp(-1 / shared.log_uniform(1, 5)) * d.backshift) ** -2
    rebound = d.filtered(response / np.abs(response[..., :1]), depth)
    level = course + ripple + d.uniform(0.4, 0.9) * depth + d.uniform(0.3, 2.5) * rebound
    level = standardised(np.logaddexp(0, d.log_uniform(0.2, 1.5) * (level + d.uniform(0, 1.5))))
    return np.asarray(level + d.log_uniform(0.005, 0.08) * d.noise())


def rhythm_on_trend(d: Draws) -> Array:
    """A steady rhythm, smooth or in plateaus, on a level that climbs evenly or with each cycle."""
    period = d.period()
    phase = d.time / period + d.shared.uniform()
    phase = phase + d.chance(0.4) * d.log_uniform(0.003, 0.1) * d.red_noise(10, 200)
    cycle = standardised(
        np.tanh(d.log_uniform(0.2, 6) * (d.waveform(phase) + d.uniform(-0.6, 0.6)))
    )
    time = d.mixture(0.6, phase, np.floor(phase)) * period / d.rows
    level = (0.5 + d.normal()) * 3 * time + d.uniform() * d.red_noise(d.rows / 6, 3 * d.rows)
    level = level + d.chance(0.5) * d.uniform(0, 0.3) * d.per_cycle(phase)
    size = np.exp(d.chance(0.6) * d.uniform(0, 0.6) * standardised(level))
    error = d.log_uniform(0.03, 0.6) * (d.red_noise(0.5, 10) + d.log_uniform(0.1, 2) * d.noise())
    return np.asarray(d.log_uniform(0.4, 12) * level + size * (cycle + error))


def smooth_course(d: Draws) -> Array:
    """A quantity with inertia, measured well: temperature, occupancy, glucose."""
    course = d.red_noise(3, d.rows, 1 / d.shared.uniform(1, 2.6))
    ripple = d.chance(0.5) * d.log_uniform(0.02, 0.5) * d.red_noise(1, 20)
    return np.asarray(course + ripple + d.log_uniform(0.002, 0.2) * d.noise())


def trend(d: Draws) -> Array:
    """A steady rise or fall, straight or slowly bending: weight, height, wear."""
    slope = 1 + d.log_uniform(0.02, 1.5) * d.red_noise(d.rows / 10, 2 * d.rows)
    error = d.log_uniform(0.01, 0.15 * d.rows) * (d.noise() + d.uniform(0, 2) * d.red_noise(1, 30))
    return np.asarray((np.cumsum(slope, axis=-1) + error) * np.sign(d.normal() + 0.5))


def resonance(d: Draws) -> Array:
    """Noise that rings at up to three frequencies: brain waves, tremor, breathing."""
    total = d.log_uniform(0.05, 1.5) * d.red_noise(1, 200)
    for mode in range(3):
        angle = 2 * np.pi / d.shared.log_uniform(3, max(40, d.rows / 6))
        pole = np.exp(angle * (1j - d.shared.log_uniform(0.004, 0.4))).astype(np.complex64)
        oscillation = d.filtered(1 / ((1 - pole * d.backshift) * (1 - pole.conj() * d.backshift)))
        total = total + standardised(oscillation) * (d.chance(0.35) * d.uniform() if mode else 1)
    return np.asarray(total + d.log_uniform(0.005, 0.7) * d.noise())


def seasons(d: Draws) -> Array:
    """One or two cycles of the calendar, whose size and timing vary, on a moving level."""
    period, irregular = d.period(), d.irregularity()
    phase = d.time / period + d.shared.uniform()
    phase = phase + irregular * d.chance(0.7) * d.log_uniform(0.003, 0.08) * d.red_noise(5, 100)
    cycle = d.waveform(phase)
    cycle = cycle - d.chance(0.5) * cycle.min(axis=-1, keepdims=True)
    cycle = cycle * np.exp(irregular * d.log_uniform(0.03, 0.5) * d.red_noise(10, d.rows))
    longer = d.calendar[..., 1:]
    second = d.waveform(d.time / np.where(longer > 0, longer, period * d.shared.uniform(2, 8)), 8)
    second = second * (d.shared.uniform() < 0.1 + 0.5 * (longer > 0)) * d.log_uniform(0.2, 3)
    level = d.log_uniform(0.05, 2) * d.red_noise(10, 2 * d.rows, 1 / d.shared.uniform(0.7, 1.8))
    weather = d.log_uniform(0.08, 1.5) * d.red_noise(0.5, 15, 1 / d.shared.uniform(0.7, 1.6))
    noise = d.log_uniform(0.02, 1.5) * d.noise()
    return np.asarray(cycle + second + irregular**2 * (level + weather) + noise)


def beats(d: Draws) -> Array:
    """A pacemaker: heartbeats, pulse waves, breaths or strides, whose tempo drifts or jumps."""
    shared = d.shared
    period = shared.log_uniform(6, max(30, min(d.rows / 5, 180)))
    breathing = np.sin(
        2 * np.pi * d.time / (period * shared.uniform(2.5, 7)) + shared.uniform(0, 7)
    )
    speed = shared.log_uniform(0.004, 0.25) * (
        shared.red_noise(2, 300) + shared.uniform() * breathing
    )
    speed = speed + shared.chance(0.15) * 0.3 * shared.random_steps(
        shared.log_uniform(1, 6) / d.rows
    )
    phase = np.cumsum(np.exp(speed) / period, axis=-1) + shared.uniform()
    size = d.log_uniform(0.02, 0.4) * (d.red_noise(10, 200) + d.uniform() * breathing)
    size = size + d.chance(0.4) * d.log_uniform(0.03, 0.3) * d.per_cycle(phase)
    baseline = d.log_uniform(0.03, 1) * d.red_noise(3, 300)
    wave = d.waveform(phase, 400) * np.exp(size)
    return np.asarray(wave + baseline + d.log_uniform(0.005, 0.4) * d.noise())


def pulses(d: Draws) -> Array:
    """Quick rises and slow falls, at random or on a schedule: meals, doses, calcium, hormones."""
    shared = d.shared
    period = np.where(shared.chance(0.5), shared.period(), shared.log_uniform(8, 300))
    phase = d.time / period + shared.uniform()
    gate = np.exp(shared.chance(0.5) * shared.waveform(phase).clip(-3, 2))
    scheduled = np.diff(np.floor(phase), prepend=0) > 0
    events = d.mixture(0.25, scheduled, d.events(shared.log_uniform(0.008, 0.2) * gate))
    drive = events * np.exp(d.uniform(0.1, 0.9) * d.normal(d.rows))
    fall = shared.log_uniform(1, 40)
    response = 1 / (1 - np.exp(-1 / fall) * d.backshift)
    for slowest in (1, 0.4):
        response = response / (
            1 - np.exp(-1 / (fall * shared.log_uniform(0.02, slowest))) * d.backshift
        )
    undershoot = 1 - shared.chance(0.3) * shared.uniform() * d.backshift ** (2 * fall).round()
    course = standardised(d.filtered(response * undershoot, drive))
    baseline = d.log_uniform(0.05, 1.2) * d.red_noise(3, d.rows)
    return np.asarray(course + baseline + d.log_uniform(0.01, 0.8) * d.noise())


def episodes(d: Draws) -> Array:
    """Switches between two states, each with its own level and variance: effort and rest, diets."""
    shared = d.shared
    period = shared.log_uniform(12, max(60, d.rows / 3))
    phase = np.cumsum(
        np.exp(shared.log_uniform(0.02, 0.8) * shared.red_noise(5, 100)) / period, axis=-1
    )
    phase = phase + shared.uniform()
    active = np.broadcast_to(phase % 1 < shared.uniform(0.2, 0.8), d.shape)
    level = active * np.exp(
        d.log_uniform(0.05, 0.5) * d.per_cycle(phase) + d.normal() * (phase % 1)
    )
    inertia = np.exp(-1 / shared.log_uniform(0.2, period / 6))
    level = d.filtered(((1 - inertia) / (1 - inertia * d.backshift)) ** shared.uniform(1, 2), level)
    volatility = d.log_uniform(0.02, 0.5) * (level + d.log_uniform(0.05, 1))
    return np.asarray(
        level + volatility * (d.red_noise(0.5, 30) + d.log_uniform(0.1, 1.5) * d.noise())
    )


def flows(d: Draws) -> Array:
    """Views of a nonlinear system of three variables: limit cycles and chaos."""
    shared, (tables, _, rows) = d.shared, d.shape
    kind = d.rng.integers(3, size=tables)
    tuning, speed = shared.uniform().ravel(), shared.log_uniform(0.15, 1).ravel()
    step = speed * np.array([0.04, 0.15, 0.15])[kind]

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
