"""Small files for uploads, and jobs as releases have stored them."""

import shutil
from pathlib import Path

import numpy as np

from tvnn.tables.write import csv_text

STORED_JOBS = {1: "stored_job", 2: "stored_job_2"}


def copy_stored_job(jobs, job_id, name="stored", format=1):
    """A job that was running when its service died: training in format 1, tuning in format 2."""
    (stored,) = (Path(__file__).parent / STORED_JOBS[format]).iterdir()
    path = shutil.copytree(stored, jobs / job_id)
    record = path / "job.json"
    text = record.read_text().replace(stored.name, job_id)
    record.write_text(text.replace('"stored"', f'"{name}"'))
    path.touch()  # Its age counts from now, and not from the checkout.
    return path


def series_csv(series, columns=None):
    rows = ([time, *row] for time, row in zip(series["time"], series["values"], strict=True))
    header = ",".join('"' + name.replace('"', '""') + '"' for name in columns or series["columns"])
    return f"date,{header}\n{csv_text(rows)}".encode()


def panel_csv(series, ids=("01", "US")):
    """The series once for each id, and a subject with a single row."""
    pairs = list(zip(series["time"], series["values"], strict=True))
    rows = [[time, id, round(row[0]) + 10 * n] for n, id in enumerate(ids) for time, row in pairs]
    return csv_text([["date", "location", "value"], *rows, [pairs[-1][0], "72", 5]]).encode()


def labelled_csv(seed=0, rows=600, labels=("rest", "run")):
    """A quiet state and a lively one, in turns of 100 rows."""
    time = np.arange(rows)
    lively = time // 100 % 2
    pulse = 60 + lively * (60 + 15 * np.sin(time)) + np.random.default_rng(seed).normal(size=rows)
    cells = zip(time.tolist(), pulse.round(2).tolist(), np.take(labels, lively), strict=True)
    return csv_text([["time_s", "pulse", "state"], *cells]).encode()
