"""New runs from their first rows, after training on the other runs of a panel."""

from pathlib import Path

import numpy as np
import pandas as pd

import tvnn
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Array

PANELS = ("tetracycline_growth_72", "biolector_48_gfp", "erk_egf_cells")
STARTS = (0.2, 0.35, 0.5)
DECILES = np.arange(1, 10) / 10


def split(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The complete runs as columns: those to train on, and every third one."""
    table = pd.read_csv(folder / "panels" / f"{name}.csv", dtype={"id": str})
    runs = table.pivot(index="time", columns="id", values="value").dropna(axis=1)
    held_out = sorted(runs)[2::3]
    return runs.drop(columns=held_out), runs[held_out]


def laid_out(runs: pd.DataFrame, as_ids: bool) -> dict[str, object]:
    if as_ids:
        return {"data": runs.reset_index().melt("time"), "id_column": "id"}
    return {"data": runs.rename_axis(columns=None).reset_index()}


def forecast(model: object, past: pd.DataFrame, horizon: int, as_ids: bool) -> Array:
    """[runs, steps, deciles]."""
    asked = {"horizon": horizon, "quantiles": DECILES.tolist(), "progress": False}
    table = tvnn.forecast(**laid_out(past, as_ids), model=model, **asked).to_frame()
    by_run = table.groupby("id" if as_ids else "column")
    return np.array([by_run.get_group(run).to_numpy()[:, -len(DECILES) :] for run in past], float)


def nearest(known: Array, past: Array, horizon: int) -> Array:
    """The last value, plus the mean later change of the three runs that are closest so far."""
    start = past.shape[1]
    closest = np.square(past[:, None] - known[:, :start]).sum(axis=2).argsort(axis=1)[:, :3]
    changes = known[:, start : start + horizon] - known[:, start - 1, None]
    return (past[:, -1:] + changes[closest].mean(axis=1))[..., None]


def main() -> None:
    folder, rows = command_line(__doc__).parse_args().data, []
    for name in PANELS:
        known, new = split(folder, name)
        horizon, starts = len(new) // 4, [int(share * len(new)) for share in STARTS]
        truth = np.array([new.to_numpy().T[:, at : at + horizon, None] for at in starts])
        pasts = [new.iloc[:at] for at in starts]
        made = {
            "Nearest": [nearest(known.to_numpy().T, p.to_numpy().T, horizon) for p in pasts],
            "`tvnn/base`": [forecast(None, past, horizon, True) for past in pasts],
        }
        for label, as_ids in ("Trained, runs as ids", True), ("Trained, runs as columns", False):
            model = tvnn.train(**laid_out(known, as_ids), horizon=horizon, progress=False)
            made[label] = [forecast(model, past, horizon, as_ids) for past in pasts]
        rows.append([name])
        for quantiles in map(np.array, made.values()):
            misses = (truth - quantiles) / np.ptp(known.to_numpy())
            inside = (misses[..., 0] >= 0) & (misses[..., -1] <= 0)
            band = f" ({inside.mean():.0%})" if quantiles.shape[-1] > 1 else ""
            rows[-1].append(f"{(misses * (DECILES - (misses < 0))).mean():.4f}{band}")
    print_table("Pinball loss (and what the 80% band covers)", ["Panel", *made], rows)


if __name__ == "__main__":
    main()
