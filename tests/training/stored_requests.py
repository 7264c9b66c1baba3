"""The requests whose answers are recorded, as `answers.json`, beside each stored forecaster."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_forecast.app import create_app

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


def series(rows, dated, columns="ab", wrong=None, gaps=(), driver=0):
    """Noisy seasons, with no random generator whose stream could change."""
    row = np.arange(rows)[:, None]
    noise = np.sin(row * row * [0.731, 1.917]) * 6
    values = np.round(150 + 45 * np.sin(2 * np.pi * row / 52.18 + [0, 1.1]) + noise, 1)
    if wrong:
        values[-7, 0] = wrong
    for gap in gaps:
        values[gap] = np.nan
    if driver:
        flag = (row * row % 11 < 2).astype(float)
        values = np.hstack([values + 25 * flag, flag])
        values[-driver:, :2] = np.nan
    cells = [[None if cell != cell else cell for cell in each] for each in values.tolist()]
    weeks = [str(date(2000, 1, 1) + timedelta(weeks=week)) for week in row[:, 0].tolist()]
    names = [*columns, *["holiday"] * bool(driver)]
    return {"columns": names, "values": cells, "time": weeks if dated else row[:, 0].tolist()}


def requests(dated):
    gaps = np.s_[-30:-28], np.s_[-12, 0], np.s_[40:70]
    events = {"samples": 3, "seed": 1, "thresholds": [{"column": "a", "above": 150}], "peaks": True}
    return {
        "1,500 rows": {"series": series(1500, dated), "horizon": 6, "quantiles": [0.001, 0.7]},
        "horizon 200": {"series": series(1500, dated), "horizon": 200},
        "short": {"series": series(30, dated), "horizon": 6},
        "other columns": {"series": series(40, dated, columns="cd"), "horizon": 6},
        "gaps": {"series": series(200, dated, gaps=gaps), "horizon": 6},
        "ragged end": {"series": series(200, dated, gaps=[np.s_[-2:, 1]]), "horizon": 6},
        "wrong cell": {"series": series(200, dated, wrong=9999), "horizon": 6},
        "negative cell": {"series": series(200, dated, wrong=-1), "horizon": 6},
        "drivers": {"series": series(208, dated, driver=8), "horizon": 8, "known": ["holiday"]},
        "sample paths": {"series": series(200, dated), "horizon": 6, **events},
    }


def answers(folder):
    """By model and request: the numbers, the times and the notices' codes, or the error's code."""
    store, found = Store(folder), {}
    with TestClient(create_app(store, ServerSettings(), page=False), "http://localhost") as client:
        for model in store.versions("forecaster"):
            dated, name = model.meta["step"]["kind"] == "calendar", str(model.ref)
            for case, request in requests(dated).items():
                reply = client.post("/forecast", json={"model": name, **request}).json()
                found[f"{name}: {case}"] = reply.get("code") or _with_codes(reply)
            reply = client.post("/dynamics", json={"model": name, "series": series(80, dated)})
            found[f"{name}: dynamics"] = reply.json()["matrices"][::3]
    return found


def recorded(folder):
    return json.loads((folder / "answers.json").read_text())


def _with_codes(reply):
    return reply | {"notices": sorted(notice["code"] for notice in reply["notices"])}
