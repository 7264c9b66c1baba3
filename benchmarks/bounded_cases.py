"""Requests of any size for each route, in the shapes that cost it most."""

import io
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import edfio
import numpy as np
import orjson
import pandas as pd

from benchmarks.growth import plate
from tvnn.schemas.common import MAX_BATCH
from tvnn.schemas.pattern import MAX_MATRICES

BASE = {"model": "tvnn/base"}
LEVELS = [level / 100 for level in range(1, 100)]


class Case(NamedTuple):
    pod: str
    path: str
    shape: str
    """In words, with a place for the size."""
    too_large: int
    make: Callable[[int], Any]
    """A JSON document, or the bytes of a file to upload."""
    form: dict[str, str] | None = None

    def request(self, size: int) -> dict[str, Any]:
        made = self.make(size)
        if isinstance(made, bytes):
            return {"files": {"file": ("data", made)}, "data": self.form}
        return {"content": orjson.dumps(made, option=orjson.OPT_SERIALIZE_NUMPY)}


def waves(rows: int, columns: int) -> np.ndarray:
    """Noisy, with a period that changes eight times. Whole numbers make the densest bodies."""
    random, time = np.random.default_rng(0), np.arange(rows)[:, None]
    phase = time / (3 + time * 8 // rows % 2 * 2) + random.uniform(0, 6, columns)
    return random.normal(50 + 20 * np.sin(phase), 3).astype(np.int16)


def names(columns: int) -> list[str]:
    return [f"c{number}" for number in range(columns)]


def series(rows: int, columns: int, gaps: bool = False) -> dict[str, Any]:
    time = np.resize([1] * 20 + [7] * 10, rows).cumsum() if gaps else None
    return {"columns": names(columns), "values": waves(rows, columns), "time": time}


def cultures(wells: int) -> dict[str, Any]:
    """With no blanks, so that every model is fitted on two backgrounds."""
    values = plate("Gompertz", wells, background=0.09)[0].to_numpy()[:, 1:].tolist()
    return {"series": {"columns": names(wells), "values": values}}


def csv(rows: int, number: str) -> bytes:
    lines = [",".join(number.format(each) for each in row) for row in waves(1000, 10) / 7]
    return "\n".join([",".join(names(10)), *lines * (rows // 1000)]).encode()


def edf(rows: int) -> bytes:
    signals = zip(names(8), waves(rows // 250 * 250, 8).T, strict=True)
    each = [edfio.EdfSignal(values.astype(float), 250, label=name) for name, values in signals]
    return edfio.Edf(each).to_bytes()


def parquet(rows: int) -> bytes:
    table = pd.DataFrame(waves(rows, 4) / 7, columns=names(4))
    table.insert(0, "time", pd.date_range("2020-01-01", periods=rows, freq="min"))
    return table.to_parquet()


def xlsx(rows: int) -> bytes:
    """A small workbook with rows added to its XML, since a library takes minutes to write them."""
    small, large = io.BytesIO(), io.BytesIO()
    pd.DataFrame(columns=names(10)).to_excel(small, index=False)
    cells = zip("ABCDEFGHIJ", waves(1, 10)[0], strict=True)
    row = "".join(f'<c r="{letter}#"><v>{value}</v></c>' for letter, value in cells)
    added = "".join(f"<row>{row.replace('#', str(n))}</row>" for n in range(2, rows + 2)).encode()
    with (
        zipfile.ZipFile(small) as source,
        zipfile.ZipFile(large, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            part = source.read(name).replace(b"</sheetData>", added + b"</sheetData>")
            target.writestr(name, part)
    return large.getvalue()


def cases(forecaster: str, columns: int, answer: dict[str, Any], matrix: dict) -> list[Case]:
    """With a forecaster that has a classifier, its width, a reply of /forecast, and a matrix."""

    def long(path: str, width: int, too_large: int, gaps: bool = False, **more: Any) -> Case:
        shape = f"{{:,}} rows × {width}" + ", with gaps" * gaps
        return Case("forecast", path, shape, too_large, lambda n: asking(n, width, gaps, **more))

    def wide(path: str, rows: int, too_large: int, what: str = "", **more: Any) -> Case:
        shape = f"{rows} rows × {{:,}}{what}"
        return Case("forecast", path, shape, too_large, lambda n: asking(rows, n, **more))

    def asking(rows: int, width: int, gaps: bool = False, **more: Any) -> dict[str, Any]:
        return {"series": series(rows, width, gaps), **more}

    def versioned(width: int) -> dict[str, Any]:
        row, delay = np.nonzero(np.add.outer(range(200), range(91)) < 200)
        totals = waves(200, width)[row] * 100 // (190 - delay[:, None])
        days = np.datetime_as_string(np.datetime64("2024-01-01") + np.arange(200))
        versions = {
            "time": days[row].tolist(),
            "as_of": days[row + delay].tolist(),
            "values": totals,
        }
        newest = totals[np.append(row[1:] != row[:-1], True)]
        rows = {"columns": names(width), "values": newest, "time": days.tolist()}
        return {"series": rows | {"versions": versions}, "horizon": 7}

    def batch(rows: int) -> dict[str, Any]:
        return {"requests": [asking(rows, 7, horizon=12, **BASE)] * MAX_BATCH}

    def backtest(rows: int, width: int) -> dict[str, Any]:
        return {"series": [series(rows, width)], "horizon": 8, **BASE}

    def regimes(rows: int) -> dict[str, Any]:
        named = {**series(rows, columns), "columns": [f"x{n}" for n in range(columns)]}
        return {"model": forecaster, "series": named}

    job = {"name": "large", "horizon": "24", "new_version": "true"}
    return [
        wide("/forecast", 4, 100_000, horizon=1, **BASE),
        wide("/forecast", 190, 21_000, horizon=24, **BASE),
        wide("/forecast", 64, 41, ", 99 quantiles", horizon=1000, quantiles=LEVELS, **BASE),
        wide("/forecast", 64, 41, ", 1,000 paths", horizon=100, samples=1000, peaks=True, **BASE),
        long("/forecast", 1, 2_010_000, horizon=1, **BASE),
        long("/forecast", 1, 1_300_000, gaps=True, horizon=1, **BASE),
        Case("forecast", "/forecast/batch", "1,024 of {:,} rows × 7", 500, batch),
        long("/dynamics", 3, 990_000, **BASE),
        long("/dynamics", 3, 400_000, gaps=True, **BASE),
        long("/dynamics", 30, 100_000, **BASE),
        wide("/dynamics", 190, 20_000, **BASE),
        Case("forecast", "/forecast", "{:,} columns in 200 versions", 300, versioned),
        long("/anomalies", 1, 14_000),
        wide("/anomalies", 9, 1_300),
        wide("/growth", 100, 12_000),
        Case("forecast", "/growth", "97 rows × {:,} curves", 500, cultures),
        long("/growth", 1, 1_100_000),
        wide("/rhythms", 24, 80_000),
        long("/rhythms", 1, 700_000),
        long("/regimes/find", 3, 400_000),
        Case(
            "forecast",
            "/regimes/find",
            "{:,} of 500 rows × 3",
            500,
            lambda n: {"series": [series(500, 3)] * n},
        ),
        Case("web", "/backtest", "190 rows × {:,}", 20_000, lambda n: backtest(190, n)),
        Case("web", "/backtest", "{:,} rows × 1", 2_010_000, lambda n: backtest(n, 1)),
        Case("web", "/regimes", f"{{:,}} rows × {columns}", 1_340_000, regimes),
        Case(
            "web",
            "/export",
            "{:,} forecasts of 100 rows × 7",
            900,
            lambda n: {"forecasts": [answer] * n},
        ),
        Case("web", "/inspect", "CSV of {:,} rows × 10", 1_260_000, lambda n: csv(n, "{:.7f}")),
        Case("web", "/inspect", "Parquet of {:,} rows × 5", 2_510_000, parquet),
        Case("web", "/inspect", "xlsx of {:,} rows × 10", 1_000_000, xlsx),
        Case("web", "/jobs", "EDF of {:,} rows × 8", 1_570_000, edf, job),
        Case(
            "gateway",
            "/classify-pattern",
            "{:,} matrices",
            MAX_MATRICES + 1,
            lambda n: {"matrices": [matrix] * n},
        ),
    ]
