"""FluSight's 2025-26 season: `tvnn/base`, or one model trained before the first forecast."""

import tempfile
from typing import Any

import httpx
import numpy as np
import pandas as pd

from benchmarks.product import SERVED_NAME, frame_of, served
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Array
from tests.processes import serving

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


def forecast_season(client: httpx.Client, model: str, admissions: pd.DataFrame) -> Array:
    """[levels, dates, locations, horizons]."""
    quantiles = []
    for date in REFERENCE_DATES:
        requests = [
            {"model": model, "series": series, "horizon": HORIZONS, "quantiles": LEVELS}
            for series in before(date, admissions)
        ]
        reply = client.post("/forecast/batch", json={"requests": requests})
        results = reply.raise_for_status().json()["results"]
        quantiles.append([[one["quantiles"][str(at)] for at in LEVELS] for one in results])
    return np.moveaxis(np.array(quantiles)[..., 0], 2, 0)


def weighted_interval_score(quantiles: Array, truth: Array) -> Array:
    """From the median and 11 central intervals (Bracher et al. 2021). Levels are the first axis."""
    total = np.abs(truth - quantiles[11]) / 2
    for index, level in enumerate(LEVELS[:11]):
        low, high = quantiles[index], quantiles[-1 - index]
        total += level * (high - low) + np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return total / 11.5


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--trained", action="store_true", help="train the default recipe first")
    parser.add_argument("--seed", type=int, default=0, help="of that training")
    options = parser.parse_args()
    path = options.data / "series" / "flusight_hospital_admissions.csv"
    table = pd.read_csv(path, dtype={"location": str})
    admissions = table.pivot(index="date", columns="location", values="value")
    if options.trained:
        frames = [frame_of(series) for series in before(REFERENCE_DATES[0], admissions)]
        with served(frames, horizon=HORIZONS, seed=options.seed) as (client, facts):
            print(facts["summary"])
            quantiles = forecast_season(client, SERVED_NAME, admissions)
    else:
        with tempfile.TemporaryDirectory() as empty, serving("forecast", empty) as server:
            quantiles = forecast_season(server.client, "tvnn/base", admissions)
    truth = np.stack([admissions.loc[date:].to_numpy()[:HORIZONS].T for date in REFERENCE_DATES])
    nation = admissions.columns == "US"
    medians, totals = quantiles[LEVELS.index(0.5)], admissions.US.loc[REFERENCE_DATES[0] :]
    rising = totals.index[: totals.argmax() + 1]
    ratios = (medians[:, nation].sum(axis=1) / medians[:, ~nation].sum(axis=1))[: len(rising)]
    quantiles, truth = quantiles[:, :, ~nation], truth[:, ~nation]
    scores = weighted_interval_score(quantiles, truth)
    inside = [
        (quantiles[index] <= truth) & (truth <= quantiles[-1 - index])
        for index in map(LEVELS.index, (0.25, 0.1, 0.025))
    ]
    parts = {**{str(horizon): horizon for horizon in range(HORIZONS)}, "All": slice(None)}
    print_table(
        f"FluSight: {truth.size:,} forecasts",
        ["Horizon", "WIS", "50% covers", "80% covers", "95% covers"],
        [
            [name, scores[..., part].mean(), *(f"{hits[..., part].mean():.1%}" for hits in inside)]
            for name, part in parts.items()
        ],
    )
    print_table(
        "The US median ÷ the sum of the others' medians, up to the season's peak",
        ["Reference date", *map(str, range(HORIZONS))],
        [
            [date, *row]
            for date, row in zip([*rising, "Mean"], [*ratios, ratios.mean(0)], strict=True)
        ],
    )


if __name__ == "__main__":
    main()
