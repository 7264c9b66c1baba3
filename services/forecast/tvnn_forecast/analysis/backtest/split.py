"""What a backtest may train on: a panel's rows up to one time, or some of its subjects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError
from tvnn.series.frame import Frame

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


def columns_as_subjects(frame: Frame, known: Sequence[str]) -> list[Frame]:
    """A plate's wells, each as a series of its own, with the drivers."""
    return [
        replace(frame.select([name, *known]), columns=("value", *known), id=name)
        for name in frame.columns
        if name not in known
    ]


def split_subjects(
    frames: Sequence[Frame], chosen: Sequence[Frame] | None
) -> tuple[list[Frame], list[Frame]]:
    """Those to train on, and those to score: the chosen ones, or else every third by id."""
    if len(frames) < 2:
        raise InputError(
            "--hold-out needs several subjects, and the data is one series. Name their column "
            "with --id-column."
        )
    if chosen is None:
        ordered = sorted(frames, key=lambda frame: frame.id or "")
        chosen = ordered[2::3] or ordered[-1:]
    held_out = set(chosen)
    if len(held_out) == len(frames):
        raise InputError("--id holds out every subject. Leave some to train on.")
    return [frame for frame in frames if frame not in held_out], list(chosen)
