"""A series with versions: what a forecast may know of it, and its nowcast's uncertainty."""

from collections.abc import Collection
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from tvnn.series.frame import Frame
from tvnn.series.nowcast import Nowcast
from tvnn_forecast.inference.prediction import Prediction


def known_at(frame: Frame, origin: int | None, known: Collection[str]) -> Frame:
    """As of the first version that held the row before the origin. Drivers stay as they are."""
    if frame.versions is None or origin is None:
        return frame
    targets = frame.select([name for name in frame.columns if name not in known])
    assert targets.versions is not None
    then = frame.as_of(targets.versions.first_with(frame.axis.ticks[origin - 1]))
    drivers = [name in known for name in frame.columns]
    return replace(then, values=np.where(drivers, frame.values, then.values))


def widened(made: Prediction, nowcast: Nowcast, low: Prediction, high: Prediction) -> Prediction:
    """Adds the nowcast's variance to the model's own, on a square-root scale.

    `low` and `high` are the forecasts from one standard deviation below the nowcast, and above it.
    """
    grid, revised = made.grid.copy(), {*map(str.casefold, nowcast.columns)}
    scores = np.array([NormalDist().inv_cdf(level) for level in made.levels])[:, None]
    for place, name in enumerate(made.columns):
        if name.casefold() in revised:
            roots = np.sqrt(grid[..., place].clip(min=0))
            lower, upper = (np.sqrt(each.values[:, place].clip(min=0)) for each in (low, high))
            offsets = np.hypot(roots[1:] - roots[0], scores * (upper - lower) / 2)
            grid[1:, :, place] = (roots[0] + np.sign(scores) * offsets).clip(min=0) ** 2
    notices = [*nowcast.notices, *made.extra_notices]
    return replace(made, grid=grid, nowcast=nowcast, extra_notices=notices)
