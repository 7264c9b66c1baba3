"""A job's own process: `python -m tvnn_forecast.jobs.worker STORE JOB_FOLDER`.

It reports on stdout. Its stdin is a pipe from the service, which closes however the service ends.
"""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from tvnn.errors import TvnnError, UnavailableError
from tvnn.problems import problem_of
from tvnn.progress import between
from tvnn.store import Store
from tvnn.tables.read import read_table
from tvnn_forecast.jobs.folder import JobFolder, JobRecord
from tvnn_forecast.jobs.reports import Report

Send = Callable[[Report], None]


def main(store: Store, folder: JobFolder) -> None:
    may_publish = threading.Event()
    # On Windows, a library that loads while a thread waits on stdin itself can hang.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=(pipe, may_publish), daemon=True).start()
    # Whatever a library prints goes to stderr, and cannot be taken for a report.
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as reports:
        os.dup2(2, 1)

        def send(report: Report) -> None:
            print(report.model_dump_json(), file=reports, flush=True)

        record = JobRecord.model_validate_json(folder.record_file.read_bytes())
        try:
            send(_work(store, folder, record, send, may_publish))
        except TvnnError as error:
            send(Report(kind="failed", error=problem_of(error)))
        except OSError as error:
            message = f"The store could not be used: {error.strerror}. Mend that and train again."
            failure = UnavailableError(message, code="store_failed")
            send(Report(kind="failed", error=problem_of(failure)))


def _listen(pipe: int, may_publish: threading.Event) -> None:
    while os.read(pipe, 1):
        may_publish.set()
    os._exit(1)


def _work(
    store: Store, folder: JobFolder, record: JobRecord, send: Send, may_publish: threading.Event
) -> Report:
    def progress(done: float, stage: str) -> None:
        send(Report(kind="progress", progress=done, stage=stage))

    progress(0.01, "Reading the file")
    table = read_table(folder.upload(record.job), record.options)
    progress(0.03, "Starting to train")
    # Importing torch takes seconds, by which time the job is tied to its service.
    from tvnn_forecast.training.backtest import train_and_backtest
    from tvnn_forecast.training.train import train

    if record.job.task == "backtest":
        scores = train_and_backtest(
            table.frames,
            record.settings,
            shown_columns=record.shown_columns,
            progress=between(progress, 0.05, 1),
        )
        folder.scores_file.parent.mkdir(exist_ok=True)
        folder.scores_file.write_text(scores.model_dump_json(), encoding="utf-8")
        return Report(kind="succeeded", notices=table.notices)

    trained = train(table.frames, record.settings, between(progress, 0.05, 0.95))
    send(Report(kind="ready", progress=0.95, stage="Saving the model"))
    may_publish.wait()
    stored = trained.publish(store, record.job.name, new_name_only=not record.new_version)
    notices = list(dict.fromkeys([*table.notices, *trained.notices]))
    return Report(kind="succeeded", model=stored.ref, notices=notices)


if __name__ == "__main__":
    main(Store(Path(sys.argv[1])), JobFolder(Path(sys.argv[2])))
