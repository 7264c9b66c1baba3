"""Long runs of random nonlinear systems, each marked chaotic or periodic by its Lyapunov exponent.

Every family gives both kinds, so the classifier must learn the difference and not the family.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tvnn.simulators.draws import Array, standardised

ROWS = 3000
SETTLING = 600
NUDGE = 1e-6
CHAOTIC = 0.12  # The least growth of a perturbation's logarithm, in one cycle.
PERIODIC = 0.015

Step = Callable[[Array], Array]
"""From states [variables, 2, systems] to the next: each system, and its perturbed twin."""


@dataclass(frozen=True, eq=False)
class Run:
    values: Array  # [variables, ROWS], standardised.
    period: float  # Rows in a typical cycle.
    chaotic: bool
    is_map: bool
    """A map's run has no values between its rows, so it is never resampled."""


def families(rng: np.random.Generator, count: int) -> list[list[Run]]:
    """About `count` systems are tried in each family."""
    with np.errstate(all="ignore"):  # Many random systems blow up, and are dropped.
        return [
            _quadratic_flows(rng, count, 3, conserving=False),
            _quadratic_flows(rng, count, 3, conserving=True),
            _quadratic_flows(rng, count, 4, conserving=True),
            _neural_circuits(rng, count),
            _convection(rng, count // 4),
            _spirals(rng, count // 4),
            _forced_populations(rng, count),
            _forced_pendulums(rng, count // 2),
            _delayed_feedback(rng, count // 4),
            _population_maps(rng, count // 2),
            _quadratic_maps(rng, 4 * count),
        ]


def _iterate(step: Step, state: Array, rows: int, shown: int = 4) -> tuple[Array, Array]:
    """Paths [systems, variables, rows] after settling, and the largest Lyapunov exponent of each,
    from the growth of a perturbation that is scaled back at every row (Benettin et al. 1976)."""
    pair = np.stack([state, state + NUDGE], axis=1)
    path, growth = [], np.zeros(state.shape[1])
    for row in range(-SETTLING, rows):
        pair = step(pair)
        apart = pair[:, 1] - pair[:, 0]
        stretch = np.sqrt(np.square(apart).sum(axis=0)) / NUDGE + 1e-12
        pair[:, 1] = pair[:, 0] + apart / stretch
        if row >= 0:
            path.append(pair[:shown, 0].astype(np.float32))
            growth += np.log(stretch)
    return np.array(path).T, growth / rows


def _is_moving(paths: Array) -> Array:
    """Whether each path stays bounded, and swings as far at its end as at its start."""
    early, late = (part.std(axis=-1) for part in np.array_split(paths, 4, axis=-1)[::3])
    steady = (late > 0.6 * early) & (early > 0.6 * late) & (late > 1e-3) & (late < 1e3)
    return np.asarray(steady.all(axis=1))


def _runs(step: Step, state: Array, shown: int = 4, is_map: bool = False) -> list[Run]:
    paths, exponents = _iterate(step, state, ROWS, shown)
    found, moving = [], _is_moving(paths)
    for path, exponent in zip(standardised(paths[moving]), exponents[moving], strict=True):
        power = np.square(np.abs(np.fft.rfft(path))).sum(axis=0)
        period = float(power.sum() / (power @ np.fft.rfftfreq(ROWS)))
        growth = exponent * period
        resolved = is_map or 7 < period < ROWS / 25
        if resolved and (growth > CHAOTIC or growth < PERIODIC):
            found.append(Run(path, period, bool(growth > CHAOTIC), is_map))
    return found


def _flow(slope: Step, interval: Array | float) -> Step:
    """One row of the classical Runge–Kutta method."""

    def step(state: Array) -> Array:
        first = slope(state)
        second = slope(state + interval / 2 * first)
        third = slope(state + interval / 2 * second)
        fourth = slope(state + interval * third)
        return np.asarray(state + interval / 6 * (first + 2 * (second + third) + fourth))

    return step


def _quadratic_flows(
    rng: np.random.Generator, count: int, size: int, conserving: bool
) -> list[Run]:
    """Few random ones keep moving, so many are screened and the survivors are varied.

    With `conserving`, the quadratic terms keep the energy, as a fluid's do.
    """
    left, right = np.triu_indices(size)

    def flow(linear: Array, quadratic: Array, drive: Array) -> Step:
        weights = np.concatenate([linear, quadratic[:, left, right] * (left != right)[:, None]], 1)
        weights[:, size:] += quadratic[:, right, left]

        def slope(state: Array) -> Array:
            terms = np.concatenate([state, state[left] * state[right]])
            return np.asarray(np.einsum("ijn,jkn->ikn", weights, terms) + drive[:, None])

        return _flow(slope, 0.12)

    def varied(part: Array, parents: Array) -> Array:
        return np.asarray(part[..., parents] * rng.normal(1, 0.12, (*part.shape[:-1], count)))

    def balanced(quadratic: Array) -> Array:
        return quadratic - quadratic.swapaxes(0, 1) if conserving else quadratic

    tried = 12 * count
    linear, quadratic, drive = (
        rng.normal(size=shape) * (rng.random(shape) < density)
        for shape, density in (
            ((size, size, tried), 0.65),
            ((size, size, size, tried), 0.5 / size if conserving else 0.12),
            ((size, tried), 0.5),
        )
    )
    linear -= np.eye(size)[..., None] * (np.trace(linear) / size + rng.uniform(0.03, 0.4, tried))
    start = rng.normal(0, 0.3, (size, tried))
    paths, exponents = _iterate(flow(linear, balanced(quadratic), drive), start, SETTLING)
    odds = np.where(_is_moving(paths), np.where(exponents > 0.006, 10.0, 1.0), 0)
    parents = rng.choice(tried, count, p=odds / odds.sum())
    step = flow(varied(linear, parents), balanced(varied(quadratic, parents)), drive[:, parents])
    return _runs(step, paths[parents, :, -1].T.astype(np.float64))


def _neural_circuits(rng: np.random.Generator, count: int) -> list[Run]:
    """Saturating units with random connections."""
    raw = rng.normal(size=(10, 10, count))
    weights = (raw - 0.1 * raw.swapaxes(0, 1)) * rng.uniform(1, 2.5, count)

    def slope(state: Array) -> Array:
        return np.asarray(np.einsum("ijn,jkn->ikn", weights, np.tanh(state)) - state)

    return _runs(_flow(slope, 0.15), rng.normal(size=(10, count)))


def _convection(rng: np.random.Generator, count: int) -> list[Run]:
    """Lorenz's equations, in which a path switches between two lobes."""
    rho, sigma, beta = rng.uniform([26, 6, 0.5], [130, 16, 4], (count, 3)).T

    def slope(state: Array) -> Array:
        x, y, z = state
        return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])

    return _runs(_flow(slope, 0.16 / np.sqrt(rho)), rng.normal(1, 1, (3, count)))


def _spirals(rng: np.random.Generator, count: int) -> list[Run]:
    """Rössler's equations, in which a widening spiral is folded back."""
    a, b, c = rng.uniform([0.12, 0.15, 3], [0.38, 0.8, 8], (count, 3)).T

    def slope(state: Array) -> Array:
        x, y, z = state
        return np.array([-y - z, x + a * y, b + z * (x - c)])

    return _runs(_flow(slope, 0.14), rng.uniform(0.1, 1, (3, count)))


def _forced_populations(rng: np.random.Generator, count: int) -> list[Run]:
    """Prey and predators, in logarithms, where the prey's growth follows the seasons."""
    season, depth, half, death = rng.uniform(
        [0.3, 0.3, 0.15, 0.4], [1.2, 1.0, 0.5, 1.0], (count, 4)
    ).T

    def slope(state: Array) -> Array:
        (prey, predators), phase = np.exp(state[:2]), state[2]
        eaten = 1 / (half + prey)
        growth = 1 + depth * np.sin(phase) - prey - predators * eaten
        return np.array([growth, death * (2 * prey * eaten - 1), season + 0 * phase])

    return _runs(_flow(slope, 0.35), rng.normal(-1, 0.3, (3, count)), shown=2)


def _forced_pendulums(rng: np.random.Generator, count: int) -> list[Run]:
    """Seen by their speed and sideways reach. The drive keeps a sharp line in their spectrum."""
    friction, force, pace = rng.uniform([0.1, 0.8, 0.4], [0.6, 2.2, 1.0], (count, 3)).T

    def slope(state: Array) -> Array:
        speed, _, angle, phase = state
        pull = force * np.cos(phase) - friction * speed - np.sin(angle)
        return np.array([pull, 3 * (np.sin(angle) - state[1]), speed, pace + 0 * phase])

    return _runs(_flow(slope, 0.25), rng.normal(size=(4, count)), shown=2)


def _delayed_feedback(rng: np.random.Generator, count: int) -> list[Run]:
    """Mackey and Glass's production of blood cells, with a delay of 16 rows."""
    decay, gain, steepness = rng.uniform([0.08, 1.8, 7], [0.25, 2.4, 14], (count, 3)).T

    def step(state: Array) -> Array:
        made = gain * state[-1] / (1 + state[-1] ** steepness)
        return np.vstack([state[:1] + decay * (made - state[:1]), state[:-1]])

    return _runs(step, rng.uniform(0.8, 1.2, (16, count)), shown=1)


def _population_maps(rng: np.random.Generator, count: int) -> list[Run]:
    """The logistic map, and Ricker's."""
    logistic, rate = rng.random(count) < 0.5, rng.random(count) ** 0.5

    def step(x: Array) -> Array:
        ricker = x * np.exp((2.2 + 1.3 * rate) * (1 - x))
        return np.asarray(np.where(logistic, (3.3 + 0.699 * rate) * x * (1 - x), ricker))

    return _runs(step, rng.uniform(0.1, 0.9, (1, count)), is_map=True)


def _quadratic_maps(rng: np.random.Generator, count: int) -> list[Run]:
    """Second-order recurrences with every quadratic term, of which Hénon's map is one."""
    weights = rng.normal(size=(5, count)) * [[0.7], [0.4], [0.7], [0.3], [0.3]]

    def step(state: Array) -> Array:
        x, y = state
        return np.array([1 + (weights[:, None] * [x, y, x * x, x * y, y * y]).sum(axis=0), x])

    return _runs(step, rng.normal(0, 0.1, (2, count)), shown=1, is_map=True)
