"""FluSight's 2025-26 season: one model for all locations, trained before the first forecast."""

import hashlib
import importlib.metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cache import cached, source_hash
from benchmarks.product import LIBRARIES, SOURCES, frame_of, served
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Array, Forecasts

REFERENCE_DATES = pd.date_range("2025-11-22", "2026-05-30", freq="7D").strftime("%Y-%m-%d")
HORIZONS = 4
"""The hub's horizons 0 to 3. Horizon 0 is the reference date's week, which is not yet reported."""
LEVELS = [0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99]


def before(date: str, admissions: pd.DataFrame) -> list[dict[str, Any]]:
    """A Series for each location."""
    past = admissions[admissions.index < date]
    return [
        {
            "id": location,
            "columns": ["value"],
            "time": past.index.tolist(),
            "values": [[None if np.isnan(value) else value] for value in past[location]],
        }
        for location in past
    ]


def forecast_season(admissions: pd.DataFrame) -> Forecasts:
    """`quantiles` is [dates, locations, levels, horizons]."""
    frames = [frame_of(series) for series in before(REFERENCE_DATES[0], admissions)]
    quantiles = []
    with served(frames, horizon=HORIZONS) as (client, facts):
        for date in REFERENCE_DATES:
            requests = [
                {"series": series, "horizon": HORIZONS, "quantiles": LEVELS}
                for series in before(date, admissions)
            ]
            reply = client.post("/forecast/batch", json={"requests": requests})
            results = reply.raise_for_status().json()["results"]
            quantiles.append([[one["quantiles"][str(at)] for at in LEVELS] for one in results])
    return {"quantiles": np.array(quantiles)[..., 0], **facts}


def weighted_interval_score(quantiles: Array, truth: Array) -> Array:
    """From the median and 11 central intervals (Bracher et al. 2021). Levels are the first axis."""
    total = np.abs(truth - quantiles[11]) / 2
    for index, level in enumerate(LEVELS[:11]):
        low, high = quantiles[index], quantiles[-1 - index]
        total += level * (high - low) + np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return total / 11.5


def main() -> None:
    path = command_line(__doc__).parse_args().data / "series" / "flusight_hospital_admissions.csv"
    table = pd.read_csv(path, dtype={"location": str})
    admissions = table.pivot(index="date", columns="location", values="value").drop(columns="US")
    key = (
        hashlib.sha256(path.read_bytes()).hexdigest(),
        source_hash([Path(__file__), *SOURCES]),
        [importlib.metadata.version(library) for library in LIBRARIES],
    )
    run = cached("flusight", key, lambda: forecast_season(admissions))
    quantiles = np.moveaxis(run["quantiles"], 2, 0)
    truth = np.stack([admissions.loc[date:].to_numpy()[:HORIZONS].T for date in REFERENCE_DATES])
    scores = weighted_interval_score(quantiles, truth)
    inside = [
        (quantiles[index] <= truth) & (truth <= quantiles[-1 - index])
        for index in map(LEVELS.index, (0.25, 0.1, 0.025))
    ]
    parts = {**{str(horizon): horizon for horizon in range(HORIZONS)}, "All": slice(None)}
    print_table(
        f"FluSight: {truth.size:,} forecasts; training took {run['training_seconds']:.0f} CPU s",
        ["Horizon", "WIS", "50% covers", "80% covers", "95% covers"],
        [
            [name, scores[..., part].mean(), *(f"{hits[..., part].mean():.1%}" for hits in inside)]
            for name, part in parts.items()
        ],
    )


if __name__ == "__main__":
    main()
