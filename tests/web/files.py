"""Small files for uploads, and a job as this release stores it."""

import shutil
from pathlib import Path

from tvnn.tables.write import csv_text

(STORED_JOB,) = (Path(__file__).parent / "stored_job").iterdir()


def copy_stored_job(jobs, job_id, name="stored"):
    """A job in format 1 that was running when its service died."""
    path = shutil.copytree(STORED_JOB, jobs / job_id)
    record = path / "job.json"
    text = record.read_text().replace(STORED_JOB.name, job_id)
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
