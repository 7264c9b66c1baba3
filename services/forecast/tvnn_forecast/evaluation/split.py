"""Where training ends and scoring begins. For training, a panel is cut at one time."""

from collections.abc import Sequence

import numpy as np

from tvnn.series.arrays import Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import runs
from tvnn_forecast.inference.card import ModelCard

TRAINING_SHARE = 0.8


def training_part(frames: Sequence[Frame], horizon: int) -> list[Frame]:
    """The oldest 80% of the rows, or fewer if that would not leave a whole horizon."""
    cut = usual_cut(frames, horizon)
    heads = (frame.head(rows_until(frame, cut)) for frame in frames)
    return [head for head in heads if len(head)]


def usual_cut(frames: Sequence[Frame], horizon: int) -> float:
    """The axis position of the last training row."""
    positions = np.sort(np.concatenate([frame.axis.positions() for frame in frames]))
    share = positions[max(0, int(TRAINING_SHARE * len(positions)) - 1)]
    return float(min(share, positions[-1] - horizon))


def rows_until(frame: Frame, position: float) -> int:
    # Half a step of slack: the same time can round differently, or sit on a shifted grid.
    earlier = np.flatnonzero(frame.axis.positions() < position + 0.5)
    return int(earlier[-1]) + 1 if len(earlier) else 0


def choose_cuts(
    card: ModelCard | None, frames: Sequence[Frame], horizon: int
) -> tuple[list[float], bool]:
    """For each series, the position after which it is scored; and whether those rows are unseen.

    They are where a whole forecast fits after the model's training data. Dates cannot be compared
    with row numbers, so then no row is known to be unseen.
    """
    if card is None:
        return [usual_cut([frame], horizon) for frame in frames], True
    unseen = frames[0].axis.step.kind == card.step.kind and any(
        len(choose_origins(frame, card.last_position, horizon, card.min_rows, 1))
        for frame in frames
    )
    return [card.last_position if unseen else usual_cut(frames, horizon)] * len(frames), unseen


def choose_origins(frame: Frame, cut: float, horizon: int, min_rows: int, count: int) -> Integers:
    """Evenly spread first rows of forecasts after `cut`, none of them across a long gap."""
    first = rows_until(frame, cut)
    spans = [
        np.arange(max(first, run.start + min_rows), run.stop - horizon + 1) for run in runs(frame)
    ]
    possible = np.concatenate([np.zeros(0, dtype=np.int64), *spans])
    if len(possible) <= count:
        return possible
    return possible[np.linspace(0, len(possible) - 1, count).round().astype(np.int64)]
