"""The one reader behind every command and upload."""

from pathlib import Path

import numpy as np
import pandas as pd

from tvnn.tables.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.tables.repairs import Repairs
from tvnn.tables.stamps import parse_times
from tvnn.tables.table import Layout, Table

__all__ = ["Layout", "Table", "read_table"]


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    options = options or ReadOptions()
    data = pd.read_csv(path, dtype={options.id_column: str, options.label_column: str})
    header = tuple(map(str, data.columns))
    time = options.time_column or next(name for name in header if name != options.id_column)
    roles = (time, options.id_column, options.label_column)
    numeric = tuple(str(name) for name in data.select_dtypes("number") if name not in roles)
    columns = tuple(",".join(options.columns).split(",")) if options.columns else numeric
    repairs, frames = Repairs(), []
    groups = data.groupby(options.id_column) if options.id_column else [(None, data)]
    for name, rows in groups:
        cells = rows[list(columns)].to_numpy(dtype=np.float64)
        values, axis, source = repairs.arrange(cells, parse_times(rows[time].tolist()))
        labels = None
        if options.label_column:
            labels = np.append(rows[options.label_column].to_numpy(object), [None])[source]
        frames.append(Frame(columns, values, axis, name, labels))
    layout = Layout(header=header, time_columns=(time,), value_columns=columns)
    return Table(frames, repairs.notices(), layout)
