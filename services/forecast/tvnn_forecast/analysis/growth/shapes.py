"""The classic growth curves. One that fits sees a rate through noise that would hide it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.special import expit

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.growth.newest import scatter

Shape = Callable[[Floats, Floats], Floats]
"""The logarithm at some times, from its ceiling, the steepness, the midpoint and perhaps a rise."""

SHAPES: dict[str, Shape] = {
    "logistic": lambda p, t: p[0] - np.logaddexp(0, p[1] * (p[2] - t)),
    "Gompertz": lambda p, t: p[0] - np.exp(p[1] * (p[2] - t)),
    # The same two as shapes of the logarithm, which gives them a lag (Zwietering et al. 1990).
    "logistic with lag": lambda p, t: p[0] - p[3] * expit(p[1] * (p[2] - t)),
    "Gompertz with lag": lambda p, t: p[0] + p[3] * np.expm1(-np.exp(p[1] * (p[2] - t))),
}
MOST_CALLS = 200
EXACT = 1e-5
NUDGE = 1e-6


class Fitted(NamedTuple):
    method: str
    logs: Floats  # [places]
    doubt: Floats  # [places, k]: `logs + doubt @ z`, with z standard normal, is another likely fit.
    explained: float  # A share of the variance.


def best_shape(times: Floats, values: Floats, grid: Floats) -> Fitted | None:
    """By the Bayesian information criterion. None if its residuals show a pattern.

    `times` run from 0 to 1, and the highest value is 1.
    """
    rows = len(values)
    in_logs = values.min() > 0 and _noise_is_proportional(times, values)
    seen = np.log(values) if in_logs else values

    def misfit(shape: Shape, parameters: Floats) -> Floats:
        logs = shape(parameters, times)
        return np.asarray(np.nan_to_num((logs if in_logs else np.exp(logs)) - seen).clip(-1e3, 1e3))

    fits = []
    with np.errstate(all="ignore"):
        for name, shape in SHAPES.items():
            start = _start(times, values, lagging=name.endswith("lag"))
            found, *_ = leastsq(partial(misfit, shape), start, full_output=True, maxfev=MOST_CALLS)
            error = np.square(misfit(shape, found)).mean() + EXACT**2
            fits.append((rows * np.log(error) + len(found) * np.log(rows), name, found))
        _, name, found = min(fits, key=lambda fit: fit[0])
        shape, residuals = SHAPES[name], misfit(SHAPES[name], found)
        logs, nudged = shape(found, grid), found + NUDGE * np.eye(len(found))
        effects = np.array([shape(each, grid) - logs for each in nudged]).T / NUDGE
        jacobian = np.array([misfit(shape, each) - residuals for each in nudged]).T / NUDGE
    squares = float(residuals @ residuals)
    patterned = residuals[1:] @ residuals[:-1] > 2.5 / np.sqrt(rows) * squares + rows * EXACT**2
    if patterned or not np.isfinite(effects).all():
        return None
    root = np.linalg.pinv(np.linalg.qr(jacobian, "r"), 1e-6) * np.sqrt(
        squares / (rows - len(found))
    )
    if not in_logs:  # Far below the noise, the shape's rate is all extrapolation.
        floor = np.log(np.sqrt(squares / rows) / 10 + 1e-300)
        logs, effects = logs.clip(floor), effects * (logs > floor)[:, None]
    return Fitted(name, logs, effects @ root, 1 - squares / rows / float(seen.var()))


def _noise_is_proportional(times: Floats, values: Floats) -> bool:
    """Whether noise in proportion to the values is likelier than noise of one size."""
    logs = np.log(values)
    plain, relative = (np.abs(scatter(times, each)).mean() for each in (values, logs))
    return bool(relative * np.exp(logs.mean()) <= plain)


def _start(times: Floats, values: Floats, lagging: bool) -> Floats:
    first = max(float(values[:3].mean()), 1e-6)
    halfway = np.sqrt(first) if lagging else (1 + first) / 2
    middle = max(float(times[(values >= halfway).argmax()]), 0.02)
    return np.array([0.0, 3 / middle, middle, *[-np.log(first)] * lagging])
