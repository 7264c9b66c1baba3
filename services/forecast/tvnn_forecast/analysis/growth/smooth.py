"""A penalised spline through a curve's logarithm (Eilers and Marx 1996). It assumes no shape."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import eigh
from scipy.ndimage import uniform_filter1d
from scipy.sparse import diags_array

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.growth.newest import scatter
from tvnn_forecast.analysis.growth.shapes import Fitted

MOST_PIECES = 48
PENALTIES = np.logspace(-4, 8, 37)
NOISE_FLOOR = 1e-4


def smooth(times: Floats, logs: Floats, grid: Floats) -> Fitted:
    """Rows are weighted by the noise near them, which in logarithms is greatest at low values.

    The penalty is the one of greatest restricted likelihood.
    """
    near = np.pad(np.square(scatter(times, logs)), 1, mode="edge")
    variances = uniform_filter1d(near, max(9, len(logs) // 6), mode="reflect")
    weights = 1 / (variances + 0.1 * np.median(variances) + NOISE_FLOOR**2)
    pieces = min(MOST_PIECES, len(logs) // 2)
    knots = times[0] + np.ptp(times) * np.arange(-3, pieces + 4) / pieces
    design = BSpline.design_matrix(times, knots, 3, extrapolate=True)
    weighted = design.T @ diags_array(weights)
    gram, centred = (weighted @ design).toarray(), logs - logs.mean()
    bends = np.diff(np.eye(pieces + 3), 3, axis=0) * np.sqrt(gram.diagonal().mean())
    # In these coordinates the penalty is diag(rough), and the Gram matrix diag(1 − rough).
    rough, axes = eigh(bends.T @ bends, gram + bends.T @ bends)
    rough[:3] = 0
    seen = axes.T @ (weighted @ centred)
    precisions = 1 - rough + PENALTIES[:, None] * rough
    misfits = (weights @ centred**2 - (seen**2 / precisions).sum(axis=1)).clip(1e-9)
    freedom = len(logs) - 3
    costs = freedom * np.log(misfits) + np.log(precisions).sum(axis=1) - pieces * np.log(PENALTIES)
    best = costs.argmin()
    coefficients = axes @ (seen / precisions[best])
    root = axes * np.sqrt(misfits[best] / freedom / precisions[best])
    explained = 1 - np.var(centred - design @ coefficients) / (np.var(centred) + 1e-300)
    basis = BSpline(knots, np.eye(pieces + 3), 3)(grid)
    return Fitted("spline", basis @ coefficients + logs.mean(), basis @ root, float(explained))
