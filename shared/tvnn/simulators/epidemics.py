"""The incidence of infections, before anyone counts it."""

import numpy as np

from tvnn.simulators.draws import Array, Draws, standardised


def yearly_waves(d: Draws) -> Array:
    """A wave or two each season, of varying size and timing, above an endemic level."""
    shared, period, irregular = d.shared, d.period(), d.irregularity()
    phase = d.time / period + shared.uniform() + d.uniform(0, 0.1)
    width, fall = d.uniform(0.03, 0.16), d.uniform(0.8, 2)
    timing_sd, sizes = irregular * d.uniform(0.01, 0.11), irregular * d.uniform(0.15, 0.9)
    alternation, second = (d.chance(0.15) * d.uniform(0, 1.2), d.chance(0.4) * d.uniform(0, 0.7))
    year = np.broadcast_to(phase, d.shape).astype(np.intp)
    total = np.zeros(d.shape, np.float32)
    for weight, delay in ((1, 0), (second, d.uniform(-0.25, 0.25))):
        draws = [d.normal(int(year.max()) + 3) for _ in range(3)]
        for neighbour in range(3):
            late, wide, size = (np.take_along_axis(each, year + neighbour, -1) for each in draws)
            away = (phase % 1 + 0.5 - neighbour - delay - timing_sd * late) / width
            away = np.exp(0.2 * irregular * wide) * np.where(away > 0, away / fall, away)
            size = sizes * size + alternation * ((year + neighbour) % 2)
            total += weight * np.exp(size + 2.5 - 2.5 * np.sqrt(1 + away * away / 2.5))
    endemic = d.log_uniform(0.005, 1) * np.exp(-d.uniform(0, 0.8) * np.cos(2 * np.pi * phase))
    level = d.uniform(0, 0.5) * d.red_noise(50, 1000) + d.uniform(0.02, 0.25) * d.red_noise(1, 10)
    trend = d.chance(0.3) * (0.5 + d.normal()) * d.time / d.rows
    return np.asarray((total + endemic) * np.exp(irregular * level + trend))


def transmission(d: Draws) -> Array:
    """SIRS, with seasonal and wandering contact, waning immunity and imported cases."""
    period = d.period()
    recovery = d.log_uniform(0.08, 1)[..., 0]
    reproduction = d.log_uniform(1.3, 12)[..., 0]
    waning = (d.log_uniform(0.03, 2) / period)[..., 0].clip(max=0.2)
    imported = d.log_uniform(1e-6, 3e-4)[..., 0]
    season = np.cos(2 * np.pi * d.time / period + d.shared.uniform(0, 7))
    contact = d.chance(0.7) * d.uniform(0, 0.4) * season
    contact = np.exp(contact + d.log_uniform(0.02, 0.3) * d.red_noise(2, 60)).transpose(2, 0, 1)
    susceptible = np.where(d.shared.chance(0.25)[..., 0], 1, 1.1 / reproduction)
    infected = waning / recovery * d.log_uniform(0.005, 0.5)[..., 0]
    cases = np.empty(contact.shape, np.float32)
    for row, rate in enumerate(contact * reproduction * recovery):
        cases[row] = new = -susceptible * np.expm1(-rate * (infected + imported))
        susceptible = susceptible - new + waning * (1 - susceptible)
        infected = infected * (1 - recovery) + new
    return cases.transpose(1, 2, 0)


def surges(d: Draws) -> Array:
    """Waves in which high incidence lowers the growth rate, as behaviour responds to risk."""
    shared = d.shared
    angle = 2 * np.pi / shared.log_uniform(20, 400)
    pole = np.exp(angle * (1j - shared.log_uniform(0.15, 2))).astype(np.complex64)
    inertia = np.exp(-1 / shared.log_uniform(0.2, 5))
    response = 1 / (
        (1 - pole * d.backshift) * (1 - pole.conj() * d.backshift) * (1 - inertia * d.backshift)
    )
    level = standardised(d.filtered(response)) + d.uniform(0, 0.7) * d.red_noise(30, 1000)
    return np.asarray(np.exp(d.uniform(0.2, 1.5) * level) + d.chance(0.4) * d.log_uniform(0.02, 1))


def outbreak(d: Draws) -> Array:
    """From a few cases: exponential or slower growth, a peak and a decline."""
    peak = d.log_uniform(8, 0.9 * d.rows)
    rise = (d.uniform(3, 12) / peak).clip(max=1)
    time = np.cumsum(np.exp(d.uniform(0, 0.3) * d.red_noise(2, 30)), axis=-1)
    time = peak * (time / peak) ** d.mixture(0.6, 1, d.uniform(0.5, 1))
    away, roundness = rise * (time - peak), d.log_uniform(0.4, 2)
    log = away - (1 + d.uniform(0.2, 1)) / roundness * np.logaddexp(0, roundness * away)
    return np.asarray(np.exp(log) + d.log_uniform(1e-6, 1e-2) * np.exp(0.5 * d.red_noise(5, 100)))


def sporadic(d: Draws) -> Array:
    """Cases as they are counted: a steady rate, often far below one a row, and short outbreaks."""
    season = d.chance(0.25) * d.uniform(0, 1) * d.waveform(d.time / d.period() + d.uniform(), 4)
    wander = d.chance(0.25) * d.uniform(0, 0.7) * d.red_noise(5, d.rows)
    rate = d.mixture(0.5, d.log_uniform(0.004, 0.5), d.log_uniform(0.3, 60))
    starts = d.rng.random(d.shape) < d.chance(0.55) * d.log_uniform(0.003, 0.06)
    sizes = d.log_uniform(3, 50) * (rate + 0.3) * np.exp(d.uniform(0.1, 0.7) * d.normal(d.rows))
    lasting = d.shared.chance(0.4) * d.uniform(0, 0.6)
    outbreaks = d.filtered(1 / (1 - lasting * d.backshift), starts * sizes).clip(min=0)
    return np.asarray(d.rng.poisson(rate * np.exp(season + wander) + outbreaks), np.float32)
