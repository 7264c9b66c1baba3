"""What the data's length, noise and seasons say about the model's sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tvnn.series.arrays import Floats
from tvnn_forecast.dynamics.seasons import autocorrelation, strongest_season
from tvnn_forecast.inference.scaling import Scaling
from tvnn_forecast.training.corpus import Corpus

MOST_ROWS = 1024
"""No model reads more of a request."""
MOST_STEPS = 128
"""The longest horizon of one graph run. A longer one feeds forecasts back in."""
FEW_SEASONS = 5


@dataclass(frozen=True)
class Shape:
    """The sizes that every fold and member of one training run share."""

    segment: int
    steps: int
    lag: int
    """How far back the local module's trial forecast starts."""
    contexts: tuple[int, ...]
    calendars: tuple[float, ...]
    """The day, the year or the week in rows, if the data covers it twice; and 0 for none."""
    period: float
    """The strongest season that fits in a context, calendar or not; 0 if none."""
    cycles: tuple[int, ...]
    reach: int
    """The most rows that any candidate reads."""

    @property
    def few_seasons(self) -> bool:
        return 0 not in self.calendars


def choose_shape(
    corpus: Corpus, horizon: int, segment: int | None, calendar: Sequence[float]
) -> Shape:
    longest, columns = corpus.longest_run, corpus.values.shape[1]
    correlation = _autocorrelation(corpus, min(MOST_ROWS, longest // 2))
    segment = segment or _segment(corpus, correlation)
    steps = max(2, min(horizon, MOST_STEPS, longest // 4))
    # Very wide tables read less far back, so that memory follows the table's size.
    widest = min(MOST_ROWS - 8, max(16, 200_000 // columns))
    room = min(widest, max(4, int(longest * 0.45)))
    span = len(np.unique(corpus.position.round()))  # A panel's series may share their seasons.
    covered = [period for period in calendar if 2 * period <= span]
    # Rows within a day follow the day. Daily rows follow the year, and lags see their week.
    phase = 0 if not covered else covered[0] if len(calendar) == 3 else covered[-1]
    lead = min(steps, 32)
    period = strongest_season(correlation[: max(0, widest - lead) + 1], covered)
    phases: tuple[float, ...] = (phase, 0) if phase else (0,)
    if phase and period == phase and span < FEW_SEASONS * phase:
        # The season is plain to see, but held-out rows hold too few to judge its uses by. A member
        # that looked back a whole season would learn those few by heart, so it gets the phase only.
        room, phases = max(4, int(phase / 2)), (phase,)
    contexts = tuple(rows for rows in (4, 8, 16, 32, 64, 128, 256) if rows <= room)
    most = max(1, int((room - lead) // period)) if period and 0 in phases else 0
    cycles = tuple(sorted({min(most, count) for count in (2, 4, 7)} - {0}))
    seasons = round(cycles[-1] * period) + lead if cycles else 0
    lag = min(steps, 4)
    reach = max(contexts[-1], seasons, 4 * segment + 8) + lag
    return Shape(segment, steps, lag, contexts, phases, period if cycles else 0, cycles, reach)


def _segment(corpus: Corpus, correlation: Floats) -> int:
    """The paper's 8 rows. Fewer for a short series; more where single rows are mostly noise."""
    if corpus.longest_run < 64:
        return 4
    if correlation[1] < 0.5 and corpus.longest_run >= 1000:
        return 32 if len(corpus.values) >= 8000 else 16
    return 8


def _autocorrelation(corpus: Corpus, lags: int) -> Floats:
    scaling = Scaling.fit(corpus.values)
    longest = sorted(corpus.runs(), key=lambda rows: rows.start - rows.stop)[:64]
    return autocorrelation((scaling.apply(corpus.values[rows]) for rows in longest), lags)
