"""A job's own process: `python -m tvnn_forecast.jobs.worker STORE JOB_FOLDER`.

It reports on stdout. Its stdin is a pipe from the service, which closes however the service ends.
"""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from tvnn.errors import InputError, TvnnError, UnavailableError
from tvnn.problems import problem_of
from tvnn.progress import Progress
from tvnn.schemas.backtest import BacktestResponse
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn.tables.read import read_table
from tvnn_forecast.jobs.folder import JobFolder, JobRecord
from tvnn_forecast.jobs.reports import Report

Send = Callable[[Report], None]


def main(store: Store, folder: JobFolder) -> None:
    may_publish = threading.Event()
    threading.Thread(target=_listen, args=(may_publish,), daemon=True).start()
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


def _listen(may_publish: threading.Event) -> None:
    while os.read(0, 1):
        may_publish.set()
    os._exit(1)


def _work(
    store: Store, folder: JobFolder, record: JobRecord, send: Send, may_publish: threading.Event
) -> Report:
    send(Report(kind="progress", progress=0.01, stage="Reading the file"))
    table = read_table(folder.upload(record.job), record.options)
    send(Report(kind="progress", progress=0.03, stage="Starting to train"))
    if record.job.task == "backtest":
        scores = _backtest(table.frames, record, send)
        folder.scores_file.parent.mkdir(exist_ok=True)
        folder.scores_file.write_text(scores.model_dump_json(), encoding="utf-8")
        return Report(kind="succeeded", notices=table.notices)

    # Importing torch takes seconds, by which time the job is tied to its service.
    from tvnn_forecast.training.train import train

    trained = train(table.frames, record.settings, _between(0.05, 0.95, send))
    send(Report(kind="ready", progress=0.95, stage="Saving the model"))
    may_publish.wait()
    stored = trained.publish(store, record.job.name, new_name_only=not record.new_version)
    notices = list(dict.fromkeys([*table.notices, *trained.notices]))
    return Report(kind="succeeded", model=stored.ref, notices=notices)


def _backtest(frames: list[Frame], record: JobRecord, send: Send) -> BacktestResponse:
    from tvnn_forecast.evaluation.backtest import backtest
    from tvnn_forecast.evaluation.shown import columns_to_show
    from tvnn_forecast.evaluation.split import training_part
    from tvnn_forecast.training.train import train

    horizon = record.settings.horizon
    older = training_part(frames, horizon)
    left = f"Holding out the newest rows leaves {sum(map(len, older)):,} to train on."
    if not older:
        raise InputError(f"{left} Use a shorter horizon.", code="too_few_rows")
    try:
        forecaster = train(older, record.settings, _between(0.05, 0.9, send)).forecaster()
    except InputError as error:
        raise InputError(f"{left} {error}", code=error.code) from error
    shown = columns_to_show(record.shown_columns, forecaster.card.columns, horizon, len(frames))
    return backtest(forecaster, frames, shown_columns=shown, progress=_between(0.9, 1, send))


def _between(start: float, stop: float, send: Send) -> Progress:
    return lambda done, stage: send(
        Report(kind="progress", progress=start + done * (stop - start), stage=stage)
    )


if __name__ == "__main__":
    main(Store(Path(sys.argv[1])), JobFolder(Path(sys.argv[2])))
