"""Change points beside those of the ruptures library, on series whose regimes are known.

python -m benchmarks.regimes DATA_FOLDER
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import ruptures

import tvnn
from benchmarks.change_points import TOLERANCE, hits
from benchmarks.report import command_line, print_table
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_forecast.examples.catalogue import example
from tvnn_forecast.inference.components import principal_components

GESTURE_TOLERANCE = 200  # One second: the labels are the cues, which a hand follows late.


def switches(frame: Frame) -> list[int]:
    return (np.flatnonzero(frame.labels[1:] != frame.labels[:-1]) + 1).tolist()


def series(folder: Path) -> Iterator[tuple[str, Frame, Sequence[int], int]]:
    path = folder / "series" / "emg_myo_gestures.csv"
    for frame in tvnn.read(path, id_column="recording", label_column="label").frames:
        yield f"Gestures, recording {frame.id}", frame, switches(frame), GESTURE_TOLERANCE
    yield "The demo's Gene", example("gene"), switches(example("gene")), TOLERANCE
    for name, truth in (("drift", range(300, 3000, 300)), ("proteomics", [])):
        yield (
            f"{name}.csv",
            tvnn.read(folder / "benchmark" / f"{name}.csv").frames[0],
            truth,
            TOLERANCE,
        )


def peer(frame: Frame, cost: str, known: int | None) -> list[int]:
    """Bottom-up search. Unless the count is `known`, it stops at the BIC's penalty."""
    values = (frame.values - frame.values.mean(axis=0)) / frame.values.std(axis=0)
    values = principal_components(values, 8, 1e-6)
    rows, width = values.shape
    if cost == "ar":  # It takes one column, and its cost is a sum of squares.
        values = values[:, 0]
    search = ruptures.BottomUp(cost, min_size=24, jump=8).fit(values)
    if known is not None:
        return search.predict(n_bkps=known)[:-1]
    size = 5 * search.cost.error(0, rows) / rows if cost == "ar" else width * (width + 3) / 2
    return search.predict(pen=size * np.log(rows))[:-1]


def main() -> None:
    rows = []
    for name, frame, truth, tolerance in series(command_line(__doc__).parse_args().data):
        started = time.process_time()
        found = describe_regimes([frame]).response
        seconds, times = time.process_time() - started, frame.axis.times()
        answers = [[times.index(span.start) for span in found.spans[1:]]]
        answers += [peer(frame, cost, n) for cost in ("normal", "ar") for n in (None, len(truth))]
        cells = ["{} + {}".format(*hits(each, truth, tolerance)) for each in answers]
        rows.append([name, len(truth), len(found.regimes), seconds, *cells])
    peers = [f"{cost}, {way}" for cost in ("Normal", "AR") for way in ("BIC", "told the count")]
    header = ["Series", "Changes", "Regimes", "CPU seconds", "tvnn", *peers]
    print_table("Change points found + false", header, rows)


if __name__ == "__main__":
    main()
