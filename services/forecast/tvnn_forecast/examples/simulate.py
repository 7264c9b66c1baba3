"""The paper's two simulated sets: a pendulum (Proteomics) and the Lorenz system (Gene)."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tvnn.errors import InputError, TooLargeError, quote
from tvnn.series.frame import Frame

SystemName = Literal["proteomics", "gene"]

ROWS = 2000
LABELLED_ROWS = 3600
"""The paper classifies 450 segments of 8 rows."""
MAX_ROWS = 200_000
MAX_NOISE = 1000.0
NOISE = 0.1
THETA = 2.4
GRAVITY_OVER_LENGTH = 9.81
PROTEINS = 32
STABLE_RHO, CHAOTIC_RHO = 15.0, 28.0
REGIME_ROWS = 400


def simulate(
    name: SystemName,
    rows: int | None = None,
    seed: int = 0,
    labels: bool = False,
    theta: float | None = None,
    noise: float | None = None,
) -> Frame:
    """One simulated series, with numbered rows and columns x0, x1, ...

    `theta` is the pendulum's starting angle. `noise` is the standard deviation of the measurement
    noise (Eq. 2): 0.1 by default, except that Gene without labels has none.
    """
    if rows is None:
        rows = LABELLED_ROWS if labels else ROWS
    _check(name, rows, seed, theta, noise)
    random = np.random.default_rng(seed)
    if name == "proteomics":
        basis = np.linalg.qr(random.normal(size=(PROTEINS, 2)))[0]
        states = pendulum(rows, THETA if theta is None else theta)
        regimes = np.where(states[:, 1] > 0, "Increase", "Reduce")
        default_noise = NOISE
    else:
        basis = np.eye(3)
        stable = (np.arange(rows) // REGIME_ROWS % 2 == 0) & labels
        # Near the attractor, so that the first rows are no transient.
        start = np.array([5.0, 7.0, 22.0]) + random.normal(size=3)
        states = lorenz(np.where(stable, STABLE_RHO, CHAOTIC_RHO), start)
        regimes = np.where(stable, "Stable", "Chaos")
        default_noise = NOISE if labels else 0.0
    measured = states + random.normal(0, default_noise if noise is None else noise, states.shape)
    columns = tuple(f"x{index}" for index in range(len(basis)))
    frame = Frame.from_values(columns, measured @ basis.T)
    return replace(frame, labels=regimes.astype(object)) if labels else frame


def pendulum(rows: int, theta: float) -> NDArray[np.float64]:
    """Eq. 1, released from rest: angle and angular velocity every 0.1 s.

    Yoshida's fourth-order scheme is symplectic, so the energy does not drift however long the run.
    """
    substeps = 10
    outer = 1 / (2 - 2 ** (1 / 3))
    steps = [weight * 0.1 / substeps for weight in (outer, 1 - 2 * outer, outer)] * substeps
    angle, velocity = theta, 0.0
    states = np.empty((rows, 2))
    for row in range(rows):
        states[row] = angle, velocity
        for step in steps:
            angle += step / 2 * velocity
            velocity -= step * GRAVITY_OVER_LENGTH * math.sin(angle)
            angle += step / 2 * velocity
    return states


def lorenz(rhos: NDArray[np.float64], start: NDArray[np.float64]) -> NDArray[np.float64]:
    """Euler steps of 0.01, one row for each ρ. Eq. 3 has misprints; this is the standard system."""
    x, y, z = start.tolist()
    states = np.empty((len(rhos), 3))
    for row, rho in enumerate(rhos.tolist()):
        states[row] = x, y, z
        x, y, z = (
            x + 0.01 * 10 * (y - x),
            y + 0.01 * (x * (rho - z) - y),
            z + 0.01 * (x * y - 8 / 3 * z),
        )
    return states


def _check(name: str, rows: int, seed: int, theta: float | None, noise: float | None) -> None:
    if name not in ("proteomics", "gene"):
        raise InputError(f"No simulated set is named {quote(name)}. Use proteomics or gene.")
    if rows < 1:
        raise InputError(f"rows is {rows}. Ask for at least 1.")
    if rows > MAX_ROWS:
        raise TooLargeError(f"rows is {rows:,}. Ask for at most {MAX_ROWS:,}.")
    if seed < 0:
        raise InputError(f"seed is {seed}. Use a whole number from 0 up.")
    if theta is not None and name == "gene":
        raise InputError("theta is the pendulum's starting angle. Leave it out for gene.")
    if theta is not None and not abs(theta) < math.pi:
        raise InputError(f"theta is {theta}. Give an angle in radians between -3.14 and 3.14.")
    if noise is not None and not 0 <= noise <= MAX_NOISE:
        raise InputError(f"noise is {noise}. Give a standard deviation from 0 to {MAX_NOISE:g}.")
