"""A job's own process: `python -m tvnn_library.worker STORE JOB_FOLDER`.

It reports on stdout. Its stdin is a pipe from the service, which closes however the service ends.
"""

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tvnn.errors import TvnnError, UnavailableError
from tvnn.problems import problem_of
from tvnn.progress import Progress, between
from tvnn.schemas.backtest import BacktestPlan
from tvnn.schemas.training import TrainSettings
from tvnn.store import Store
from tvnn.tables.read import Table, read_table
from tvnn_forecast.jobs.folder import JobFolder, JobRecord, Tuning
from tvnn_forecast.jobs.run import Report
from tvnn_pattern.tuning.settings import COMPACT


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
            send(Work(store, folder, record, send, may_publish).run())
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


@dataclass(frozen=True)
class Work:
    store: Store
    folder: JobFolder
    record: JobRecord
    send: Callable[[Report], None]
    may_publish: threading.Event

    def run(self) -> Report:
        job, settings = self.record.job, self.record.settings
        self._progress(0.01, "Reading the file")
        table = read_table(self.folder.upload(job), self.record.options)
        # Importing torch takes seconds, by which time the job is tied to its service.
        self._progress(0.03, "Starting to train")
        progress = between(self._progress, 0.05, 0.95)
        if isinstance(settings, Tuning):
            return self._finetune(table.without_drivers(), settings, progress)
        if job.task == "backtest":
            return self._backtest(table, settings, progress)
        return self._train(table, settings, progress)

    def _train(self, table: Table, settings: TrainSettings, progress: Progress) -> Report:
        from tvnn_forecast.training.train import train

        targets, job = table.without_drivers().frames, self.record.job
        trained = train(targets, settings, progress, table.layout.known_columns)
        self._wait_for_leave()
        stored = trained.publish(
            self.store, job.name, new_name_only=not self.record.new_version, source=job.file
        )
        notices = list(dict.fromkeys([*table.notices, *trained.notices]))
        return Report(kind="succeeded", model=stored.ref, notices=notices)

    def _backtest(self, table: Table, settings: TrainSettings, progress: Progress) -> Report:
        from tvnn_forecast.training.backtest import train_and_backtest

        plan = BacktestPlan(known=[*table.layout.known_columns])
        scores = train_and_backtest(
            table.frames, settings, plan, shown_columns=self.record.shown_columns, progress=progress
        )
        self.folder.scores_file.parent.mkdir(exist_ok=True)
        self.folder.scores_file.write_text(scores.model_dump_json(), encoding="utf-8")
        return Report(kind="succeeded", notices=table.notices)

    def _finetune(self, table: Table, settings: Tuning, progress: Progress) -> Report:
        """In a store inside the job's folder, so that a job that is stopped leaves no model."""
        from tvnn_library.tuning import finetune

        job, scratch = self.record.job, Store(self.folder.data / "store")
        tuned = finetune(
            table,
            name=job.name,
            base=COMPACT,
            seed=settings.seed,
            steps=settings.steps,
            store=scratch.root,
            progress=progress,
        )
        self._wait_for_leave()
        new_name_only = not self.record.new_version
        self.store.check_can_publish("classifier", job.name, new_name_only=new_name_only)
        ref = self.store.publish_copy(tuned.stored).ref
        return Report(kind="succeeded", model=ref, notices=tuned.notices)

    def _progress(self, done: float, stage: str) -> None:
        self.send(Report(kind="progress", progress=done, stage=stage))

    def _wait_for_leave(self) -> None:
        self.send(Report(kind="ready", progress=0.95, stage="Saving the model"))
        self.may_publish.wait()


if __name__ == "__main__":
    main(Store(Path(sys.argv[1])), JobFolder(Path(sys.argv[2])))
