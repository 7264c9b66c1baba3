"""Small files for uploads, and jobs as releases have stored them."""

import csv
import io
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


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode())))


def cells_of(content):
    """Of a CSV file, with numbers as numbers."""

    def cell(text):
        try:
            return float(text)
        except ValueError:
            return text

    return [list(map(cell, row)) for row in rows_of(content)]


def weekly_csv(values, columns, first="2019-01-05"):
    time = (np.datetime64(first) + 7 * np.arange(len(values))).astype(str).tolist()
    rows = np.round(np.asarray(values, float), 2).reshape(len(values), -1).tolist()
    rows = [[None if np.isnan(cell) else cell for cell in row] for row in rows]
    return series_csv({"columns": columns, "time": time, "values": rows})


def seasons(rows, level, seed):
    noise = np.random.default_rng(seed).normal(0, 0.03, rows)
    return level * (1 + 0.4 * np.sin(2 * np.pi * np.arange(rows) / 26) + noise)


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


def plate_csv(row, seed, reads, time="time_h"):
    random, hours = np.random.default_rng(seed), np.arange(reads)
    rates, tops = random.uniform(0.15, 0.3, 24), random.uniform(0.9, 1.1, 24)
    density = tops / (1 + 99 * np.exp(-rates * hours[:, None]))
    density += random.normal(0, 0.002, density.shape)
    rows = np.column_stack([hours, density.round(4)]).tolist()
    return csv_text([[time, *(f"{row}{well}" for well in range(24))], *rows]).encode()
