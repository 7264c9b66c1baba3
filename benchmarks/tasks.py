"""What a forecaster is asked. Inputs and truth come from different methods, so leaks are hard."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]
Forecasts = dict[str, Any]
"""`values` [origins, horizon, columns]; perhaps `quantiles`, with LEVELS last, and costs."""
LEVELS = (0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975)

TABLE_2_STEPS = {
    "proteomics": (16, 32, 48),
    "gene": (8, 16, 24),
    "solar": (32, 64, 96),
    "emg": (16, 32, 48),
    "climate": (16, 32, 48),
    "ili": (8, 12, 16),
}


@dataclass(frozen=True)
class Dataset:
    name: str
    columns: list[str]
    values: Array
    times: list[Any]

    @classmethod
    def read(cls, folder: Path, name: str, group: str = "benchmark") -> "Dataset":
        """A clean wide CSV whose first column is time."""
        table = pd.read_csv(folder / group / f"{name}.csv", index_col=0)
        times = [at.replace(" ", "T") if isinstance(at, str) else at for at in table.index.tolist()]
        return cls(name, list(table.columns), table.to_numpy(float), times)

    @classmethod
    def simulated(cls, name: Any, rows: int, **options: Any) -> "Dataset":
        from tvnn_forecast.examples.simulate import simulate

        frame = simulate(name, rows, **options)
        return cls(name, list(frame.columns), frame.values, list(range(rows)))

    def series(self, start: int, stop: int) -> dict[str, Any]:
        """Those rows, as the Series of a request."""
        rows = slice(max(start, 0), stop)
        return {
            "columns": self.columns,
            "values": self.values[rows].tolist(),
            "time": self.times[rows],
        }


@dataclass(frozen=True)
class Task:
    """Train on the first rows, then forecast `horizon` rows from each origin with no refitting."""

    data: Dataset
    training_rows: int
    origins: tuple[int, ...]
    horizon: int

    def training(self) -> Array:
        return self.data.values[: self.training_rows]

    def histories(self, rows: int) -> list[Array]:
        return [self.data.values[max(origin - rows, 0) : origin] for origin in self.origins]

    def truth(self) -> Array:
        return np.stack([self.data.values[at : at + self.horizon] for at in self.origins])

    def fingerprint(self) -> str:
        layout = repr((self.data.times, self.training_rows, self.origins, self.horizon))
        return hashlib.sha256(self.data.values.tobytes() + layout.encode()).hexdigest()


def rolling_task(data: Dataset, horizon: int) -> Task:
    """Our protocol: train on 80% of the rows, and spread 30 origins over the rest."""
    rows = len(data.values)
    origins = np.unique(np.linspace(int(0.8 * rows), rows - horizon, 30).round().astype(int))
    return Task(data, int(0.8 * rows), tuple(origins.tolist()), horizon)


def rolling_rmse(task: Task, forecasts: Forecasts) -> float:
    """Over all cells, with each column divided by its range in the first 70% of the rows."""
    return float(np.sqrt(np.mean(((forecasts["values"] - task.truth()) / _ranges(task)) ** 2)))


def rolling_pinball(task: Task, forecasts: Forecasts) -> float:
    """On that same scale, over all cells and the nine deciles."""
    misses = (task.truth()[..., None] - forecasts["quantiles"]) / _ranges(task)[:, None]
    return float(np.mean((misses * (LEVELS - 1.0 * (misses < 0)))[..., 1:-1]))


def _ranges(task: Task) -> Array:
    return np.ptp(task.data.values[: int(0.7 * len(task.data.values))], axis=0)


def coverage(task: Task, forecasts: Forecasts, lowest: float = 0.1) -> float:
    """The share of cells inside the central band that starts at the level `lowest`."""
    truth, at = task.truth(), LEVELS.index(lowest)
    low, high = forecasts["quantiles"][..., at], forecasts["quantiles"][..., -1 - at]
    return float(np.mean((low <= truth) & (truth <= high)))


def paper_task(data: Dataset, training_rows: int, horizon: int) -> Task:
    """The paper forecasts once, from the end of training. We add 59 evenly spaced later origins."""
    stride = (len(data.values) - horizon - training_rows) // 59
    origins = range(training_rows, training_rows + 60 * stride, stride)
    return Task(data, training_rows, tuple(origins), horizon)


def table_2_task(folder: Path, name: str) -> Task:
    """4,000 training rows, as the paper has, or 80% of a shorter set."""
    simulated = name in ("proteomics", "gene")
    data = Dataset.simulated(name, 9000) if simulated else Dataset.read(folder, name)
    return paper_task(data, min(4000, int(0.8 * len(data.values))), TABLE_2_STEPS[name][-1])


def paper_rmse(task: Task, forecasts: Forecasts, steps: int) -> Array:
    """Eq. 29 at each origin: one scale to [−1, 1] for all columns, and squares summed over them."""
    errors = (forecasts["values"] - task.truth())[:, :steps] * 2 / np.ptp(task.training())
    scores = np.sqrt(np.square(errors).sum(axis=2).mean(axis=1))
    return np.where(np.isfinite(scores), scores, np.inf)
