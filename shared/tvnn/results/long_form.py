"""Wide blocks of numbers as one long table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tvnn.results.times import time_index
from tvnn.schemas.common import Time
from tvnn.series.arrays import Floats


class Block(NamedTuple):
    id: str | None
    times: Sequence[Time]
    columns: Sequence[str]
    measures: Mapping[Any, Floats | Sequence[Sequence[float | None]]]
    """Each is [times, columns]."""


def long_form(blocks: Sequence[Block], like: pd.Index | None) -> pd.DataFrame:
    """A row for each id, column and time, in that order, and a column for each measure."""
    sizes = [len(block.times) * len(block.columns) for block in blocks]
    times = [time for block in blocks for time in [*block.times] * len(block.columns)]
    keys = {
        "id": np.repeat(np.array([block.id for block in blocks], dtype=object), sizes),
        "time": time_index(times, like),
        "column": [name for block in blocks for name in block.columns for _ in block.times],
    }
    numbers = {
        name: np.concatenate([np.asarray(each.measures[name], float).ravel("F") for each in blocks])
        for name in blocks[0].measures
    }
    return pd.DataFrame(keys | numbers)
