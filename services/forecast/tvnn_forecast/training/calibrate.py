"""Fits the error model to the held-out errors. Its form is chosen by pinball loss."""

from itertools import product

import numpy as np

from tvnn.tables.arrays import Flags, Floats
from tvnn_forecast.quantiles import LOGITS, RECENT_ROWS, ErrorModel, ErrorScale
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.fitted import Fitted

JUDGED_LEVELS = np.array([0.025, 0.1, 0.25, 0.75, 0.9, 0.975])
JUDGED_CELLS = 40_000
PRIOR_WINDOWS = 8
"""A column's own errors count as much as those of all columns once it has this many windows."""


def calibrate(fitted: Fitted, corpus: Corpus) -> ErrorModel:
    held, scaling = fitted.held, fitted.scaling
    past = corpus.past(held.origins, min(RECENT_ROWS, fitted.config.context)) / scaling.scale
    forecast, truth = fitted.held_forecast / scaling.scale, held.truth / scaling.scale
    measured = held.measured & ~scaling.constant

    columns = slice(None, None, -(-len(scaling.scale) // 32))
    rows = slice(None, None, -(-truth[..., columns].size // JUDGED_CELLS))
    some = past[rows, :, columns], forecast[rows, :, columns], truth[rows, :, columns]
    weight = (measured * scaling.scale / held.spread)[rows, :, columns]

    def pinball(exponents: tuple[float, ...]) -> float:
        model = _fit(*some, weight > 0, scaling.fades[columns], exponents, held.windows)
        miss = some[2][:, None] - model.quantiles(some[0], some[1], JUDGED_LEVELS)
        return float((miss * (JUDGED_LEVELS[:, None, None] - (miss < 0)) * weight[:, None]).sum())

    has_floor = scaling.fades.any()
    forms = product(
        (1.0, 0.5, 0.25) if has_floor else (1.0,),
        (0.0, 0.5, 1.0),
        (0.0, 0.5) if has_floor else (0.0,),
    )
    best = min(forms, key=pinball)
    return _fit(past, forecast, truth, measured, scaling.fades, best, held.windows)


def _fit(
    past: Floats,
    forecast: Floats,
    truth: Floats,
    measured: Flags,
    rooted: Flags,
    exponents: tuple[float, ...],
    windows: int,
) -> ErrorModel:
    scale = ErrorScale(rooted, np.array(exponents), np.zeros((2, len(rooted))))
    roots = scale.root(forecast)
    scale.floors[0] = 0.3 * np.median(scale.changes(past), axis=(0, 1))
    scale.floors[0] += 0.03 * scale.changes(past).mean(axis=(0, 1)) + 1e-9
    scale.floors[1] = 0.02 * np.abs(roots).mean(axis=(0, 1)) + 1e-9
    errors = (scale.root(truth) - roots) / scale.factor(past, roots) * measured
    widths = _widths(np.abs(errors), measured, windows)
    pooled = (errors / np.maximum(widths, 1e-300))[measured & (widths > 0)]
    samples = windows * min(4, max(1, int(measured.any(axis=(0, 1)).sum())))
    return ErrorModel(scale, widths, _distribution(pooled, samples), np.array([float(samples)]))


def _widths(sizes: Floats, measured: Flags, windows: int) -> Floats:
    """The mean error by step and column, drawn towards what all columns share."""
    count = measured.sum(axis=0)
    own = sizes.sum(axis=0) / np.maximum(count, 1)
    by_column = sizes.sum(axis=(0, 1)) / np.maximum(count.sum(axis=0), 1)
    relative = own / np.maximum(by_column, 1e-300)
    by_step = (relative * count).sum(axis=1) / np.maximum(count.sum(axis=1), 1)
    trust = windows / (windows + PRIOR_WINDOWS) * (count > 0)
    widths = by_column * (trust * relative + (1 - trust) * by_step[:, None])
    # Halfway between the least rising curve above the widths and the greatest below.
    above = np.maximum.accumulate(widths, axis=0)
    below = np.minimum.accumulate(np.where(count > 0, widths, above)[::-1], axis=0)[::-1]
    rising: Floats = (above + below) / 2
    return rising


def _distribution(errors: Floats, samples: int) -> Floats:
    """Empirical where the errors reach, and with exponential tails beyond."""
    if len(errors) < 8:
        return 0.72 * LOGITS  # The logistic distribution whose mean size is 1.
    edge = float(np.clip(np.log(samples / 2), 1.5, 5.0))
    inner = LOGITS.clip(-edge, edge)
    found = np.quantile(errors - np.median(errors), 1 / (1 + np.exp(-inner)))
    tail = np.where(LOGITS < 0, -found[0], found[-1]) / edge
    # Few errors, of a model that was chosen on them, understate the next ones.
    widened: Floats = (found + tail * (LOGITS - inner)) * (1 + 1 / np.sqrt(samples))
    return widened
