"""Simulates windows of each regime that `tvnn/patterns` names, as instruments record them.

Each process returns its clean or noisy course, and each window's label. Where the label depends
on how a random course turned out, the unclear ones are dropped.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from tvnn.descriptor import MIN_ROWS, NAMES, describe
from tvnn.series.arrays import Floats, Integers
from tvnn.simulators import measurement
from tvnn.simulators.draws import Array, Draws, standardised
from tvnn_pattern.pretraining.attractors import ROWS, Run

LABELS = (
    *("steady", "rising", "falling", "oscillating", "damped"),
    *("chaotic", "shifted", "spiking", "wandering"),
)
STEADY, RISING, FALLING, OSCILLATING, DAMPED, CHAOTIC, SHIFTED, SPIKING, WANDERING = range(9)
DROPPED = -1
LEAST_CYCLES = 2.2
LEAST_CHAOTIC_CYCLES = 7

Simulated = tuple[Array, Array | int]


def simulate(
    rng: np.random.Generator, rows: int, each: int, attractors: Sequence[Sequence[Run]]
) -> tuple[Floats, Integers]:
    """Windows [n, rows] and their places in LABELS. A process makes `each` times its share."""
    # In a short window, chance makes many patterns, so noise needs more examples.
    short_weight = 1 + 48 / rows
    processes: list[tuple[Callable[[Draws], Simulated], float]] = [
        (_noise, 1.4 * short_weight),
        (_counts, 0.6 * short_weight),
        (_constant, 0.1),
        (_random_walks, 1.2 * short_weight),
        (_smooth_courses, 1.2),
        (_trends, 1.8),
        (_steps, 1.1),
        (_spikes, 1.3),
        (_beats, 1.3),
        (_pulse_waves, 1.8),
        (_seasons, 1.0),
        (_resonances, 0.5),
        (_damped, 1.1),
        (partial(_attractors, families=attractors, chaotic=True), 3.0),
        (partial(_attractors, families=attractors, chaotic=False), 0.4),
    ]
    windows, labels = [], []
    for process, share in processes:
        d = Draws.start(rng, np.zeros((int(np.ceil(share * each)), 2)), 1, rows)
        values, label = process(d)
        windows.append(np.broadcast_to(values, d.shape))
        labels.append(np.broadcast_to(label, (*d.shape[:2], 1)).ravel())
    return _record(rng, np.concatenate(windows), np.concatenate(labels))


def _record(rng: np.random.Generator, values: Array, labels: Integers) -> tuple[Floats, Integers]:
    """Bends and rounds some windows, and gives some gaps and wrong cells."""
    d = Draws.start(rng, np.zeros((len(values), 2)), 1, values.shape[-1])
    values = standardised(values.astype(np.float64))
    bend = d.chance(0.2) * d.uniform(-0.15, 0.45) + 1e-6
    values = np.expm1(bend * values.clip(-8, 8)) / bend + (values - values.clip(-8, 8))
    resolution = np.where(d.chance(0.15), d.log_uniform(0.01, 0.4), 1e-7)
    values = np.round(values / resolution) * resolution
    values += d.log_uniform(0.1, 10) - values.min(axis=-1, keepdims=True)
    recorded = measurement.corrupt(rng, values)[:, 0]
    # In a steady window, a wrong cell that stands far out is a spike.
    errors = np.nan_to_num(np.abs(recorded - values[:, 0])).max(axis=1)
    spoiled = np.where(errors > 7, SPIKING, np.where(errors > 3, DROPPED, STEADY))
    labels = np.where(labels == STEADY, spoiled, labels)
    present = (recorded == recorded).sum(axis=1)
    kept = (labels != DROPPED) & (present >= max(0.6 * d.rows, 0.75 * MIN_ROWS))
    return recorded[kept], labels[kept]


def _progress(d: Draws) -> Array:
    return np.linspace(0, 1, d.rows, dtype=np.float32)


def _sign(d: Draws) -> Array:
    return np.where(d.chance(0.5), 1.0, -1.0)


def _error(d: Draws, most: float, least: float = 0.003) -> Array:
    """Noise of a short memory, up to `most` times the size of a standardised signal, or none."""
    noise = d.mixture(0.65, d.noise(), d.red_noise(0.3, max(0.5, d.rows / 40), np.ones(1)))
    size = d.mixture(0.5, d.log_uniform(least, most), most * d.uniform() ** 1.5)
    return np.asarray(d.chance(0.95) * size * standardised(noise))


def _smooth_noise(d: Draws, fastest: Array | float, slowest: Array | float) -> Array:
    """Noise with no roughness at all, as an instrument's filter leaves it."""
    return standardised(d.filtered(_low_pass(d, d.log_uniform(fastest, slowest))))


def _low_pass(d: Draws, width: Array) -> Array:
    """The frequency response of a Gaussian blur of so many rows."""
    return np.asarray(np.exp(-2 * np.square(np.pi * width * np.fft.rfftfreq(2 * d.rows))))


def _drift(d: Draws, most: float) -> Array:
    """In some windows, a slow baseline or a slope that is too weak to name the regime."""
    slope = standardised(_progress(d)) * _sign(d)
    baseline = d.mixture(0.7, d.red_noise(d.rows / 12, 2 * d.rows), slope)
    return np.asarray(d.chance(0.5) * d.uniform(0, most) * baseline)


def _maybe_counted(d: Draws, course: Array, chance: float) -> Array:
    """Some courses become the mean of counts, which are high enough to show them."""
    lifted = course - course.min(axis=-1, keepdims=True) + d.log_uniform(0.01, 3)
    mean = lifted * d.log_uniform(4, 3000) / lifted.std(axis=-1, keepdims=True).clip(0.1)
    return d.mixture(chance, d.rng.poisson(mean.clip(0, 1e7)), course)


def _by_course(values: Array, course: Array) -> Simulated:
    """Labels a random course: rising or falling if it keeps one way, and else wandering."""
    order = course.argsort(axis=-1).argsort(axis=-1)
    line = standardised(np.arange(course.shape[-1], dtype=np.float64))
    trend = (standardised(order) * line).mean(axis=-1, keepdims=True)
    strong, weak = np.abs(trend) > 0.88, np.abs(trend) < 0.72
    direction = np.where(trend > 0, RISING, FALLING)
    return values, np.where(strong, direction, np.where(weak, WANDERING, DROPPED))


def _noise(d: Draws) -> Simulated:
    """White or briefly correlated, with any tails, and perhaps a faint drift or cycle."""
    white = d.mixture(0.15, d.rng.random(d.shape), d.mixture(0.4, d.normal(d.rows), d.noise()))
    red = d.red_noise(0.3, max(0.6, min(3, d.rows / 40)), 1 / d.uniform(0.6, 1.2))
    values = standardised(d.mixture(0.7, white, red))
    faint = d.chance(0.15) * d.uniform(0, 0.3) * d.waveform(d.time / d.log_uniform(3, d.rows))
    spiky = np.abs(values).max(axis=-1, keepdims=True) > 5.5
    return values + _drift(d, 0.55) + faint, np.where(spiky, DROPPED, STEADY)


def _counts(d: Draws) -> Simulated:
    """At a constant rate. Rare events are spikes."""
    rate = d.mixture(0.7, d.log_uniform(0.25, 30), d.log_uniform(0.01, 3000))
    dispersion = np.exp(d.chance(0.4) * d.uniform(0, 0.5) * d.normal(d.rows))
    counts = d.rng.poisson(rate * dispersion)
    counts = d.mixture(0.06, counts > np.median(counts, axis=-1, keepdims=True), counts)
    busy = (counts > 0).mean(axis=-1, keepdims=True)
    rare = np.where(busy == 0, STEADY, np.where(busy < 0.12, SPIKING, DROPPED))
    return counts, np.where(busy > 0.2, STEADY, rare)


def _constant(d: Draws) -> Simulated:
    return np.zeros(d.shape), STEADY


def _random_walks(d: Draws) -> Simulated:
    """With or without drift, inertia or a weak pull back."""
    steps = d.mixture(0.7, d.shocks(), d.red_noise(0.3, max(0.5, d.rows / 30), np.ones(1)))
    walk = np.cumsum(steps + d.chance(0.2) * d.normal() * 3 / d.rows**0.5, axis=-1)
    course = standardised(d.mixture(0.7, walk, d.red_noise(d.rows / 12, d.rows, np.ones(1))))
    return _by_course(_maybe_counted(d, course + d.chance(0.6) * _error(d, 0.8), 0.1), course)


def _smooth_courses(d: Draws) -> Simulated:
    """Slow swings with no period, and one broad wave that rises and falls."""
    swings = d.red_noise(max(1.2, d.rows / 40), d.rows / 2, 1 / d.uniform(1.2, 2.6))
    swings = swings + d.chance(0.3) * d.uniform(0, 0.6) * _smooth_noise(d, 1, max(2, d.rows / 30))
    away = (_progress(d) - d.uniform(0.2, 0.8)) / d.log_uniform(0.07, 0.35)
    wave = np.exp(-np.square(away * np.where(away > 0, d.log_uniform(0.4, 1.5), 1)))
    wave = standardised(wave) * np.where(d.chance(0.75), 1, -1) + _drift(d, 0.4)
    course = standardised(d.mixture(0.75, swings, wave))
    return _by_course(_maybe_counted(d, course + _error(d, 0.7), 0.15), course)


def _trends(d: Draws) -> Simulated:
    """Lines, exponentials, sigmoids and uneven climbs, some with a small cycle on them."""
    time = _progress(d)
    exponential = np.expm1((rate := d.uniform(-7, 7)) * time) / rate
    sigmoid = np.tanh(d.log_uniform(1.5, 8) * (time - d.uniform(0.1, 0.9)))
    pace = d.log_uniform(0.2, 1.5) * d.red_noise(d.rows / 30, d.rows)
    uneven = np.cumsum(d.mixture(0.6, np.exp(pace), 1 + pace.clip(-1.5)), axis=-1)
    curved = d.mixture(0.4, exponential, d.mixture(0.5, sigmoid, uneven))
    course = standardised(d.mixture(0.15, time + 0 * rate, curved))
    cycle = d.waveform(d.time / d.log_uniform(3, max(4, d.rows / 3)))
    course = course + d.chance(0.2) * d.log_uniform(0.02, 0.45) * cycle + _drift(d, 0.2)
    rising = d.chance(0.5)
    values = _maybe_counted(d, np.where(rising, course, -course) + _error(d, 0.9), 0.2)
    return values, np.where(rising, RISING, FALLING)


def _steps(d: Draws) -> Simulated:
    """One or two quick, lasting changes of level, which may change the noise too."""

    def step(at: Array) -> Array:
        width = d.mixture(0.6, 0.01, d.log_uniform(0.2, max(0.3, d.rows / 50)))
        return np.asarray(np.tanh((d.time - np.round(at * d.rows) + 0.5) / width))

    first = step(d.uniform(0.1, 0.9))
    second = d.chance(0.2) * d.uniform(-1, 1) * step(d.uniform(0.1, 0.9))
    course = standardised(first + second) * _sign(d)
    noise = _error(d, 0.9) * np.exp(d.chance(0.3) * d.uniform(-0.5, 0.5) * first)
    cycle = d.chance(0.1) * d.uniform(0, 0.5) * d.waveform(d.time / d.log_uniform(3, d.rows / 4))
    return _maybe_counted(d, course + noise + cycle + _drift(d, 0.25), 0.2), SHIFTED


def _spikes(d: Draws) -> Simulated:
    """Brief pulses or bursts at random times, on a quiet baseline."""
    events = d.events(d.log_uniform(0.3, max(1.5, d.rows / 14)) / d.rows)
    events = events | (d.time == np.floor(d.uniform(0.02, 0.98) * d.rows))
    drive = events * np.exp(d.uniform(0, 0.8) * d.normal(d.rows))
    longest = (d.rows / 14 / events.sum(axis=-1, keepdims=True)).clip(0.3, d.rows / 30)
    fall = np.exp(-1 / d.log_uniform(0.15, longest))
    pulses = d.filtered((1 - fall * d.backshift) ** -d.mixture(0.6, 1, d.uniform(1, 3)), drive)
    blurred = d.filtered(_low_pass(d, d.uniform(0.3, 1) * longest), drive)
    pulses = d.mixture(0.7, pulses, blurred)
    bursts = pulses * d.mixture(0.12, d.normal(d.rows), 1) * np.where(d.chance(0.85), 1, -1)
    values = bursts / np.abs(bursts).max(axis=-1, keepdims=True)
    baseline = d.chance(0.3) * d.uniform(0, 0.08) * _smooth_noise(d, 1, 6) + _drift(d, 0.06)
    return _maybe_counted(d, 9 * (values + _error(d, 0.12) + baseline), 0.15), SPIKING


def _phase(d: Draws, cycles: Array, most_jitter: float) -> Array:
    """Counts cycles, at a tempo that wanders and that differs a little from one to the next."""
    even = cycles * _progress(d) + d.uniform()
    slow = d.red_noise(d.rows / cycles / 2, 4 * d.rows / cycles)
    tempo = (
        d.chance(0.85) * d.log_uniform(0.004, most_jitter) * d.mixture(0.6, slow, d.per_cycle(even))
    )
    return np.asarray(np.cumsum(np.exp(tempo), axis=-1) * cycles / d.rows + d.uniform())


def _cycles(d: Draws, shortest: float) -> Array:
    return d.log_uniform(LEAST_CYCLES, max(LEAST_CYCLES + 0.5, min(d.rows / shortest, 100)))


def _beats(d: Draws) -> Simulated:
    """Pulses, breaths, strides and switches: beats of any shape, which differ a little."""
    cycles = _cycles(d, 3)
    phase, period = _phase(d, cycles, 0.2), d.rows / cycles
    switch = np.tanh(d.log_uniform(2, 50) * (np.sin(2 * np.pi * phase) + d.uniform(-0.6, 0.6)))
    plain = d.mixture(0.6, np.sin(2 * np.pi * phase), d.mixture(0.6, switch, phase % 1))
    shape = standardised(
        d.mixture(0.25, plain, d.waveform(phase, np.square(period).clip(9, 4000) / 6))
    )
    changed = d.chance(0.4) * d.log_uniform(0.03, 0.35) * d.red_noise(period / 4, 3 * period)
    shape = shape + changed * d.waveform(phase)
    slow = d.mixture(0.7, d.red_noise(period / 2, 6 * period), np.sin(phase * d.uniform(0.6, 2.4)))
    size = d.chance(0.85) * d.log_uniform(0.01, 0.35) * slow + d.chance(0.1) * d.uniform(
        0, 2
    ) * _progress(d)
    other = (
        d.chance(0.12) * d.uniform(0.1, 1.2) * np.sin(2 * np.pi * _phase(d, _cycles(d, 3), 0.01))
    )
    baseline = d.chance(0.6) * d.log_uniform(0.02, 0.5) * d.red_noise(period / 6, 3 * period)
    values = standardised(shape * np.exp(size)) * np.where(d.chance(0.8), 1, -1) + other + baseline
    return values + _drift(d, 1.1) + _error(d, min(1.0, d.rows / 80)), OSCILLATING


def _pulse_waves(d: Draws) -> Simulated:
    """Well-measured beats of several bumps, broad or sharp, as of a pulse, a stride or a heart.

    They are as smooth as chaos and never repeat exactly, since breathing and chance sway each
    beat's timing and size. But each has the same shape.
    """
    cycles = np.maximum(_cycles(d, 6), _cycles(d, 6))
    period = d.rows / cycles
    breathing = np.sin(2 * np.pi * (_phase(d, cycles / d.uniform(2.5, 8), 0.2)))
    phase = _phase(d, cycles, 0.2) + d.chance(0.7) * d.uniform(0, 0.12) * breathing
    # A slow beat is either stretched, or of the usual length with a longer rest after it.
    stretch = d.mixture(0.5, 1, (1 / (period * np.gradient(phase, axis=-1))).clip(0.6, 1.6))
    sharp, values = d.chance(0.25), np.zeros(d.shape)
    for bump in range(4):
        width = d.log_uniform(0.03, 0.18)
        height = (bump == 0) + (bump > 0) * d.chance(0.75) * d.uniform(-0.8, 0.8)
        narrow = d.log_uniform(0.5, 1.5) / period
        width = np.where(sharp & (bump < 2), narrow, np.maximum(width, 0.7 / period))
        height = height * np.where(sharp & (bump > 0), 0.3, 1)
        place = bump and np.where(sharp & (bump == 1), 2 * narrow, d.uniform(0.1, 0.9))
        away = ((phase - place / stretch + 0.5) % 1 - 0.5) * stretch
        sway = d.mixture(0.5, breathing, d.per_cycle(phase - place + 0.5))
        values += height * np.exp(d.log_uniform(0.01, 0.2) * sway - np.square(away / width) / 2)
    values = standardised(values) * np.exp(
        d.log_uniform(0.01, 0.25) * _smooth_noise(d, period / 2, 3 * period)
    )
    baseline = d.mixture(0.3, breathing, _smooth_noise(d, period / 8, 2 * period))
    values = values + d.log_uniform(0.02, 0.6) * baseline + _error(d, 0.1, 0.001)
    ceiling = d.mixture(0.2, d.uniform(0.7, 1) * values.max(axis=-1, keepdims=True), np.inf)
    values = np.minimum(values, ceiling)  # The sensor's range.
    return values * np.where(d.chance(0.8), 1, -1), OSCILLATING


def _seasons(d: Draws) -> Simulated:
    """Outbreaks and population cycles: positive waves whose height varies from one to the next."""
    cycles = _cycles(d, 6)
    phase, period = _phase(d, cycles, 0.15), d.rows / cycles
    wave = d.waveform(phase, 6) + d.log_uniform(0.05, 0.5) * d.red_noise(period / 20, period)
    wave = np.exp(d.uniform(0.1, 1.2) * standardised(wave).clip(-3, 3))
    trough = wave.min(axis=-1, keepdims=True)
    heights = np.exp(d.uniform(0, 0.4) * d.red_noise(period / 3, 3 * period, np.full(1, 0.5)))
    amount = (wave - trough) * heights + trough
    amount = amount * np.exp(d.log_uniform(0.01, 0.25) * d.noise().clip(-3, 3))
    return _maybe_counted(d, standardised(amount) + _drift(d, 0.5), 0.5), OSCILLATING


def _resonances(d: Draws) -> Simulated:
    """Noise that rings at one frequency for many cycles, as brain waves and tremor do."""
    cycles = d.log_uniform(3, max(4, d.rows / 4))
    pole = np.exp(2 * np.pi * cycles / d.rows * (1j - d.log_uniform(0.005, 0.08)))
    ringing = standardised(
        d.filtered(1 / ((1 - pole * d.backshift) * (1 - pole.conj() * d.backshift)))
    )
    blurred = standardised(
        d.filtered(_low_pass(d, d.rows / cycles * d.uniform(0.03, 0.15)), ringing)
    )
    ringing = d.mixture(
        0.5,
        ringing,
        blurred + d.uniform(0, 0.8) * _smooth_noise(d, d.rows / cycles / 4, d.rows / cycles * 2),
    )
    early, late = (part.std(axis=-1, keepdims=True) for part in np.array_split(ringing, 2, axis=-1))
    label = np.where(early > 1.5 * late, DROPPED, OSCILLATING)
    return ringing + _error(d, min(0.5, d.rows / 100)) + _drift(d, 0.4), label


def _damped(d: Draws) -> Simulated:
    """A cycle that dies away, about a level that may itself settle."""
    cycles, time = _cycles(d, 4).clip(2.5, 40), _progress(d)
    phase = _phase(d, cycles, 0.08)
    shape = d.mixture(0.6, np.sin(2 * np.pi * phase), d.waveform(phase, 5))
    envelope = np.exp(-d.log_uniform(1.3, (1.2 * cycles).clip(max=9)) * time)
    floor = d.chance(0.2) * d.uniform(0, 0.1)
    settling = d.chance(0.4) * d.normal() * np.exp(-d.log_uniform(1, 8) * time)
    values = standardised(shape * (envelope + floor)) + 1.5 * settling + _drift(d, 1.3)
    return _maybe_counted(d, values + _error(d, 0.35), 0.1), DAMPED


def _attractors(d: Draws, families: Sequence[Sequence[Run]], chaotic: bool) -> Simulated:
    """One variable of a run, or a mix of them, sampled at any rate that shows enough cycles."""
    kinds = [kind for runs in families if (kind := [r for r in runs if r.chaotic == chaotic])]
    least = LEAST_CHAOTIC_CYCLES if chaotic else LEAST_CYCLES
    values, labels = np.zeros(d.shape), np.full((*d.shape[:2], 1), DROPPED)
    for table in range(len(values)):
        kind = kinds[d.rng.integers(len(kinds))]
        run = kind[d.rng.integers(len(kind))]
        weights = d.rng.normal(size=len(run.values))
        if d.rng.random() < 0.75:
            weights *= np.arange(len(weights)) == d.rng.integers(len(weights))
        if run.is_map and (d.rows >= 2 * MIN_ROWS or not chaotic):
            interval, first = 1.0, float(d.rng.integers(ROWS - d.rows))
        elif not run.is_map and (most := min(d.rows / least, 40)) > 4:
            per_cycle = np.exp(d.rng.uniform(np.log(4), np.log(most)))
            interval = min(run.period / per_cycle, (ROWS - 4) / d.rows)
            first = d.rng.uniform(1, ROWS - 2 - interval * d.rows)
        else:
            continue
        values[table, 0] = _resample(weights @ run.values, first + interval * np.arange(d.rows))
        labels[table] = CHAOTIC if chaotic else OSCILLATING
    values = standardised(values)
    if chaotic:  # Not where this stretch of the run is all but periodic, or a few lone spikes.
        repeats = describe(values[:, 0])[:, NAMES.index("best repeat"), None, None]
        plain = (repeats < 0.98) & ((values**4).mean(axis=-1, keepdims=True) < 12)
        labels = np.where(plain, labels, DROPPED)
    noise = _error(d, 0.15 if chaotic else min(0.5, d.rows / 100), 0.001)
    return values + d.chance(0.55) * noise, labels


def _resample(values: Array, places: Floats) -> Array:
    """By cubic interpolation, since straight lines would add noise of their own."""
    rows, part = places.astype(np.int64), places % 1
    a, b, c, e = (values.take(rows + offset, mode="clip") for offset in range(-1, 3))
    bend = (2 - part) * (a - 2 * b + c) + (1 + part) * (b - 2 * c + e)
    return np.asarray(b + part * (c - b) - part * (1 - part) * bend / 6)
