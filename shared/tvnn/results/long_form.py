"""Wide blocks of numbers as one long table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tvnn.results.times import time_index
from tvnn.schemas.common import Time
from tvnn.series.arrays import Floats


class Block(NamedTuple):
    id: str | None
    times: Sequence[Time]
    columns: Sequence[str]
    measures: Mapping[str, Floats | Sequence[Sequence[float | None]]]
    """Each is [times, columns]."""


def long_form(blocks: Iterable[Block], like: pd.Index | None) -> pd.DataFrame:
    """A row for each id, column and time, in that order, and a column for each measure."""
    parts = []
    for id, times, columns, measures in blocks:
        keys = {
            "id": id,
            "time": time_index(times, like).take(np.tile(np.arange(len(times)), len(columns))),
            "column": np.repeat(np.array(columns, dtype=object), len(times)),
        }
        numbers = {name: np.asarray(each, float).ravel("F") for name, each in measures.items()}
        parts.append(pd.DataFrame(keys | numbers))
    return pd.concat(parts, ignore_index=True)
