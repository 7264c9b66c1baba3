"""Fits the error model that gives the paper recipe its quantiles. The paper has none.

It is fitted to the held-out errors, and its form is chosen by pinball loss.
"""

from dataclasses import replace

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.inference.runners.point_arrays import (
    LOGITS,
    PAST_ROWS,
    ErrorModel,
    ErrorScale,
    Scaling,
)
from tvnn_forecast.paper.corpus import Corpus, HeldOut

Exponents = tuple[float, float, float, float, float]

SCORED_LEVELS = (0.025, 0.1, 0.25, 0.75, 0.9, 0.975)
SCORED_CELLS = 40_000
PRIOR_WINDOWS = 8
"""A column's own errors count as much as those of all columns once it has this many windows."""


def calibrate(
    corpus: Corpus, held: HeldOut, forecast: Floats, scaling: Scaling, context: int
) -> ErrorModel:
    length = min(PAST_ROWS, context)
    past = corpus.past(held.origins, length) / scaling.scale
    seen = corpus.observed[corpus.rows_before(held.origins, length)]
    forecast, truth = forecast / scaling.scale, held.truth / scaling.scale
    disagreement = np.zeros(forecast.shape)  # One network, so there is no ensemble spread.
    measured, known = held.measured, corpus.known[held.origins].astype(float)

    columns = slice(None, None, -(-len(scaling.scale) // 32))
    rows = slice(None, None, -(-truth[..., columns].size // SCORED_CELLS))
    some = forecast[rows, :, columns], truth[rows, :, columns]
    weight = (measured * scaling.scale / held.spread)[rows, :, columns]

    def pinball(exponents: Exponents) -> float:
        scale = ErrorScale(scaling.fades[columns], np.array(exponents), np.empty(0))
        before = past[rows, :, columns], seen[rows, :, columns]
        error_scales = scale.error_scales(
            *before, known[rows], some[0], disagreement[rows, :, columns]
        )
        model = _fit(scale, error_scales, *some, weight > 0, held.windows)
        miss = some[1][:, None] - model.quantiles(error_scales, some[0], SCORED_LEVELS)
        return float(
            (miss * (np.reshape(SCORED_LEVELS, (-1, 1, 1)) - (miss < 0)) * weight[:, None]).sum()
        )

    # The exponents after the root's add up to 1, so a series twice as large has bands twice as
    # wide, whether or not the held-out rows were varied enough to show it.
    has_floor = bool(scaling.fades.any())
    forms = [
        (root, newest, 1 - newest - level, 0.0, level)
        for root in ((1.0, 0.5, 0.25) if has_floor else (1.0,))
        for newest in (0.0, 0.25, 0.5)
        for level in ((0.0, 0.25, 0.5) if has_floor else (0.0,))
    ]
    scale = ErrorScale(scaling.fades, np.array(min(forms, key=pinball)), np.empty(0))
    error_scales = scale.error_scales(past, seen, known, forecast, disagreement)
    return _fit(scale, error_scales, forecast, truth, measured, held.windows)


def _fit(
    scale: ErrorScale,
    error_scales: Floats,
    forecast: Floats,
    truth: Floats,
    measured: Flags,
    windows: int,
) -> ErrorModel:
    roots = scale.root(forecast)
    typical = 0.2 * np.median(error_scales, axis=0) + 0.03 * error_scales.mean(axis=0)
    floors = np.vstack([typical[[1, 1, 2]], 0.02 * np.abs(roots).mean(axis=(0, 1))])
    scale = replace(scale, floors=floors + 1e-9)
    errors = (scale.root(truth) - roots) / scale.factor(error_scales, roots) * measured
    widths = _widths(np.abs(errors), measured, windows)
    pooled = (errors / np.maximum(widths, 1e-300))[measured & (widths > 0)]
    samples = 2 * windows * min(4, max(1, int(measured.any(axis=(0, 1)).sum())))
    return ErrorModel(scale, widths, _distribution(pooled, samples), np.array([float(samples)]))


def _widths(sizes: Floats, measured: Flags, windows: int) -> Floats:
    """The mean error by step and column, shrunk towards what all columns share."""
    count = measured.sum(axis=0)
    own = sizes.sum(axis=0) / np.maximum(count, 1)
    by_column = sizes.sum(axis=(0, 1)) / np.maximum(count.sum(axis=0), 1)
    relative = own / np.maximum(by_column, 1e-300)
    by_step = (relative * count).sum(axis=1) / np.maximum(count.sum(axis=1), 1)
    own_weight = windows / (windows + PRIOR_WINDOWS) * (count > 0)
    widths = by_column * (own_weight * relative + (1 - own_weight) * by_step[:, None])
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
