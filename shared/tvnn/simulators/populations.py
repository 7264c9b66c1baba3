"""Amounts that cannot be negative: cells, animals, microbes, light and activity."""

import numpy as np

from tvnn.simulators import signals
from tvnn.simulators.draws import Array, Draws, standardised


def abundance(d: Draws) -> Array:
    """A level that varies by factors, with blooms and crashes."""
    log = d.log_uniform(0.1, 1.8) * standardised(signals.fluctuation(d))
    return np.asarray(np.exp(log.clip(-9, 6)))


def seasonal_abundance(d: Draws) -> Array:
    log = d.log_uniform(0.08, 1.8) * standardised(signals.seasons(d))
    return np.asarray(np.exp(log.clip(-9, 6)))


def blooms(d: Draws) -> Array:
    """Scarce for most of the time, with short blooms that keep to a season, but skip some years."""
    phase = d.time / d.period() + d.uniform() + d.uniform(0.01, 0.1) * d.red_noise(2, 30)
    season = d.uniform(0, 3.5) * d.waveform(phase, 6) + d.uniform(0, 1) * d.per_cycle(phase)
    log = season + d.red_noise(0.5, 5, 1 / d.shared.uniform(0.7, 2)) + d.uniform(0, 1) * d.noise()
    log = d.uniform(1, 3) * standardised(log)
    return np.asarray(1 / (np.exp(-log.clip(-20, 20)) + d.log_uniform(1e-3, 0.2)))


def community(d: Draws) -> Array:
    """Shares of a whole, as sequencing gives them: one taxon's bloom is the others' loss."""
    log = d.red_noise(2, d.rows, 1 / d.shared.uniform(0.6, 1.6))
    log = log + d.shared.chance(0.4) * d.uniform(0, 1.5) * d.waveform(d.time / d.period(), 6)
    upsets = d.shared.chance(0.3) * d.random_steps(d.shared.log_uniform(1, 8) / d.rows)
    log = log + upsets * d.rng.standard_normal((*d.shape[:2], 1))
    log = d.log_uniform(0.2, 1.5) * (log + d.log_uniform(0.1, 1.2) * d.noise()) + d.normal()
    amounts = np.exp(log.clip(-9, 6))
    others = d.shared.log_uniform(0.05, 5) * amounts.mean(axis=(1, 2), keepdims=True) * d.columns
    return np.asarray(amounts / (amounts.sum(axis=1, keepdims=True) + others))


def growth(d: Draws) -> Array:
    """A culture: a lag, growth that slows or stops short, a second phase, then a drift."""
    span = d.shared.log_uniform(0.2, 2) * d.rows * np.exp(d.uniform(-0.3, 0.3))
    time = np.cumsum(np.exp(d.log_uniform(0.01, 0.3) * d.red_noise(5, 200)), axis=-1) / span
    total = np.zeros(d.shape, np.float32)
    for stage in range(2):
        away = (time - d.uniform(0.1 + 0.3 * stage, 0.7 + 0.5 * stage)) * d.log_uniform(4, 25)
        abruptness = d.log_uniform(0.2, 12)  # Richards: near 0 is Gompertz, and 1 logistic.
        curve = np.exp(-np.logaddexp(0, np.log(abruptness) - away * abruptness**0.7) / abruptness)
        total += curve * (d.chance(0.6) * (0.15 + 0.35 * d.normal()) if stage else 1)
    ageing = d.chance(0.7) * 0.25 * d.normal() * time ** d.uniform(0.5, 1.2)
    total = total * np.exp(ageing + d.log_uniform(0.002, 0.08) * d.red_noise(3, d.rows))
    settling = d.chance(0.3) * 0.03 * d.normal() * np.exp(-time * d.log_uniform(10, 100))
    error = d.log_uniform(2e-4, 0.02) * (d.uniform(0.1, 1) + d.uniform(0, 2) * total) * d.noise()
    total = d.mixture(0.12, total.max(axis=-1, keepdims=True) - total, total)
    return np.asarray(total + settling + error + d.chance(0.8) * d.log_uniform(0.01, 0.6))


def exponential(d: Draws) -> Array:
    """Growth or decay for the whole record, at a rate that may wander, and above a background."""
    rate = d.log_uniform(1, 120) / d.rows * d.mixture(0.7, 1, -1)
    rate = rate * (1 + d.chance(0.6) * d.log_uniform(0.02, 0.6) * d.red_noise(5, d.rows))
    log = np.cumsum(rate, axis=-1)
    log = log - log[..., d.rows // 3, None]
    log = np.where(d.shared.chance(0.5), np.logaddexp(log, d.uniform(-2, 2)), log)
    return np.asarray(np.exp((log + d.log_uniform(1e-4, 0.2) * d.noise()).clip(-80, 80)))


def relaxation(d: Draws) -> Array:
    """A response that rises and then fades to a baseline: a drug, a titre, a bleaching dye."""
    fall = d.log_uniform(0.04, 2) * d.rows
    time = np.maximum(d.time - d.shared.chance(0.4) * d.shared.uniform(0, 0.4) * d.rows, 0) / fall
    slow = d.chance(0.6) * d.uniform(0, 0.6)
    course = (1 - slow) * np.exp(-time) + slow * np.exp(-time / d.log_uniform(3, 30))
    course = course - d.shared.chance(0.6) * np.exp(-time * d.log_uniform(1.5, 40))
    error = d.log_uniform(0.003, 0.2) * (d.noise() + d.uniform(0, 2) * d.red_noise(1, 50))
    return np.asarray((course + d.log_uniform(0.01, 3)) * np.exp(error / 2))


def reporter(d: Draws) -> Array:
    """A clock gene's light: a rhythm that fades as cells drift apart, on a bending baseline."""
    period = d.shared.log_uniform(6, max(40, d.rows / 4)) * np.exp(d.uniform(-0.1, 0.1))
    speed = np.exp(d.log_uniform(0.005, 0.1) * d.red_noise(10, 200)) / period
    angle = 2 * np.pi * (np.cumsum(speed, axis=-1) + d.uniform())
    wave = np.cos(angle) + d.uniform(0, 0.25) * np.cos(2 * angle + d.uniform(0, 7))
    wave = wave * d.log_uniform(0.08, 1) * np.exp(-d.time / (period * d.log_uniform(1.5, 40)))
    baseline = (d.normal() - 0.4) * (d.time / d.rows) ** d.uniform(0.4, 1.2)
    baseline = baseline + d.log_uniform(0.01, 0.3) * d.red_noise(
        20, 400, 1 / d.shared.uniform(0.8, 3)
    )
    return np.asarray(np.exp(wave + baseline + d.log_uniform(3e-4, 0.25) * d.noise()))


def activity(d: Draws) -> Array:
    """Bouts of movement between rests, most of them in one part of the day."""
    phase = d.time / d.period() + d.shared.uniform() + d.uniform(0, 0.04) * d.red_noise(10, 100)
    day = np.tanh(d.log_uniform(0.5, 4) * d.waveform(phase, 4))
    drive = d.chance(0.8) * d.uniform(0.5, 3) * day + d.uniform(-1, 1.5)
    drive = drive + d.uniform(0.4, 1.2) * d.red_noise(0.5, 15, 1 / d.shared.uniform(0.6, 1.4))
    sharpness = d.log_uniform(1, 8)
    level = d.mixture(0.6, np.logaddexp(0, sharpness * drive) / sharpness, np.maximum(drive, 0))
    return np.asarray(level * np.exp(d.uniform(0.1, 0.8) * d.noise().clip(-4, 3)))


def daylight(d: Draws) -> Array:
    """A strict cycle that rests at exactly zero, and is dimmed at times, as light is by cloud."""
    phase = d.time / d.period() + d.shared.uniform()
    height = d.shared.uniform(-0.5, 0.6) + 0.1 * d.shared.normal() * d.time / d.rows
    cycle = d.mixture(0.6, np.cos(2 * np.pi * phase), d.waveform(phase, 4) / 1.4)
    level = np.maximum(cycle + height, 0) ** d.uniform(0.5, 1.5)
    cloud = d.red_noise(2, 60, 1 / d.shared.uniform(0.7, 1.5)) + d.uniform(0, 1.5) * d.per_cycle(
        phase + 0.5
    )
    return np.asarray(level / (1 + np.exp(d.log_uniform(0.3, 2) * cloud - d.uniform(-1, 2))))


def generations(d: Draws) -> Array:
    """Delayed density dependence: from a steady state through cycles to chaos."""
    shared, (tables, columns, rows) = d.shared, d.shape
    delay = shared.log_uniform(1, 25).astype(np.intp).ravel()
    deaths, fertility = d.log_uniform(0.06, 0.9)[..., 0], d.log_uniform(3, 50)[..., 0]
    saturating = shared.chance(0.3)[..., 0]
    process_noise = np.exp(d.log_uniform(0.01, 0.6) * d.shocks(rows + 75).clip(-4, 4)).transpose(
        2, 0, 1
    )
    path = np.ones((rows + 100, tables, columns), np.float32) * d.uniform(0.3, 2)[..., 0]
    for row in range(25, len(path)):
        parents = path[row - delay, np.arange(tables)]
        births = np.where(saturating, 2 / (1 + parents**10), fertility * np.exp(-parents)) * parents
        path[row] = (1 - deaths) * path[row - 1] + deaths * births * process_noise[row - 25] + 1e-3
    error = d.log_uniform(0.005, 0.3) * d.noise().clip(-4, 4)
    return np.asarray(path[100:].transpose(1, 2, 0) * np.exp(error))


def food_web(d: Draws) -> Array:
    """Prey and their predators in pairs of columns, with a type II response and process noise."""
    shared = d.shared
    speed, richness = shared.log_uniform(0.1, 1.2)[..., 0], shared.uniform(1.5, 6)[..., 0]
    deaths = shared.uniform(0.2, 0.55)[..., 0]
    process_noise = (d.log_uniform(0.02, 0.35) * d.shocks(d.rows + 40).clip(-4, 4)).transpose(
        2, 0, 1
    )
    path = np.ones(process_noise.shape, np.float32)
    for row in range(1, len(path)):
        prey, predators = path[row - 1, :, ::2], path[row - 1, :, 1::2]
        shocks = np.sqrt(speed) * process_noise[row]
        rate = 1 - prey / richness - predators / (1 + prey)
        path[row, :, ::2] = prey = prey * np.exp(speed * rate + shocks[:, ::2]) + 2e-3
        rate = prey / (1 + prey) - deaths
        path[row, :, 1::2] = predators * np.exp(speed * rate + shocks[:, 1::2]) + 2e-3
    error = d.log_uniform(0.02, 0.4) * d.noise().clip(-4, 4)
    return np.asarray(path[40:].transpose(1, 2, 0) * np.exp(error))
