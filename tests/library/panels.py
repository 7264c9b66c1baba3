"""Long tables of many series, as a data pipeline holds them."""

import numpy as np
import pandas as pd

COLUMNS = ["id", "time", "column", "forecast", "0.1", "0.9"]


def counts(series: int, rows: int = 30, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    values = random.poisson(random.uniform(5, 200, (series, 1)), (series, rows))
    weeks = pd.date_range("2024-01-06", periods=rows, freq="7D")
    keys = {"unique_id": np.repeat(np.arange(series) + 100, rows), "ds": np.tile(weeks, series)}
    return pd.DataFrame(keys | {"y": values.ravel().astype(float)})


def with_short_series(table: pd.DataFrame) -> pd.DataFrame:
    """The series 7 has one row, which is too few."""
    return pd.concat([table, table.head(1).assign(unique_id=7)], ignore_index=True)


def assert_same_rows(found: pd.DataFrame, expected: pd.DataFrame) -> None:
    first, second = (
        each[COLUMNS].sort_values(COLUMNS[:3], ignore_index=True) for each in (found, expected)
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-4)
