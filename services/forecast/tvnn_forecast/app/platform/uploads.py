"""Uploads, and `/inspect`, which says how one reads and keeps nothing of it.

The framework keeps an upload in a temporary file with no name, which goes with the process however
that ends. Read it there: a named copy would outlive a crash.
"""

import hashlib
import re
from bisect import bisect_right
from io import BufferedIOBase
from typing import Annotated, cast

import numpy as np
from fastapi import Form, Response, UploadFile
from pydantic import Field

from tvnn.schemas.common import ModelRef, Notice
from tvnn.schemas.experiment import GROUP
from tvnn.schemas.platform import ExperimentInspection, Inspection, Sampling
from tvnn.series.clock import in_one_unit
from tvnn.series.frame import Frame, targets_of
from tvnn.server import ServerSettings, Service, json_response
from tvnn.store import Store, StoredModel
from tvnn.tables.options import ReadOptions, as_sampled
from tvnn.tables.table import Layout
from tvnn_forecast.app.platform.fitting import able_to_read, was_trained_on
from tvnn_forecast.jobs.folder import OWN_SUFFIX, data_id

BYTES_PER_VALUE = 25  # The longest float in JSON, and its comma.
VALUES_PER_TIME = 2
MULTIPART = Form(media_type="multipart/form-data")


class UploadForm(ReadOptions):
    """A file, with what the reader cannot tell from it. A clean file needs no option."""

    file: UploadFile = Field(description="CSV, TSV, xlsx, Parquet or EDF.")

    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    def file_name(self) -> str:
        """The user's name for it, cut down to what is safe on any disk."""
        name = re.split(r"[/\\]", self.file.filename or "")[-1]
        return re.sub(r"[^\w. -]", "_", name)[-60:].strip(". ") or "upload"

    def sha256(self) -> str:
        self.file.file.seek(0)
        return hashlib.file_digest(cast(BufferedIOBase, self.file.file), "sha256").hexdigest()


class ExperimentForm(UploadForm):
    """A file, with its design if it has one."""

    design: UploadFile | None = Field(default=None, description="A plate map or sample sheet.")
    by: list[str] = Field(default=[], description="The columns that make the groups.")


def install(app: Service, store: Store) -> None:
    app.allow_uploads("/inspect", "/inspect/layout", "/inspect/experiment")

    @app.post("/inspect", response_model=Inspection, summary="Read a file")
    async def inspect(form: Annotated[UploadForm, MULTIPART]) -> Response:
        return await app.workers.run(lambda: json_response(_inspect(form, store, app.settings)))

    @app.post("/inspect/layout", summary="List a file's columns, even if its cells cannot be read")
    async def inspect_layout(form: Annotated[UploadForm, MULTIPART]) -> Layout:
        return await app.workers.run(_layout, form)

    @app.post(
        "/inspect/experiment",
        response_model=ExperimentInspection,
        summary="Read a file as it was sampled, with its design, for /growth and /rhythms",
    )
    async def inspect_experiment(form: Annotated[ExperimentForm, MULTIPART]) -> Response:
        return await app.workers.run(lambda: json_response(_experiment(form, app.settings)))


def _experiment(form: ExperimentForm, settings: ServerSettings) -> ExperimentInspection:
    from tvnn.tables.design import experiment_options
    from tvnn.tables.read import read_table

    design = form.design.file if form.design else None
    options = experiment_options(form.read_options(), design, form.by)
    table = read_table(form.file.file, options)
    values = min(settings.max_cells, settings.max_body_bytes // BYTES_PER_VALUE)
    frames, notices = newest_that_fit(table.frames, values)
    layout, step = table.layout, frames[0].axis.step
    own = [*layout.id_columns, *layout.text_columns] or [GROUP]
    return ExperimentInspection(
        series=[frame.to_series() for frame in frames],
        time_unit=step.unit if step.kind == "number" and step.seconds else None,
        times=[(f.axis.positions() * f.axis.step.size).tolist() for f in in_one_unit(frames)],
        dated=step.kind == "calendar",
        design=layout.design,
        by=layout.by,
        factors=list(options.design[0])[1:] if options.design else own,
        notices=[*table.notices, *notices],
    )


def _layout(form: UploadForm) -> Layout:
    from tvnn.tables.read import read_layout  # Forecasting alone never loads pandas.

    return read_layout(form.file.file, form.read_options())


def _inspect(form: UploadForm, store: Store, settings: ServerSettings) -> Inspection:
    from tvnn.tables.read import read_table

    table = read_table(form.file.file, as_sampled(form.read_options()))
    values = min(settings.max_cells, settings.max_body_bytes // BYTES_PER_VALUE)
    frames, notices = newest_that_fit(table.frames, values)
    targets = table.without_drivers().frames
    longest = max(targets, key=len)
    sha256 = form.sha256()
    # Tuning stores a forecaster for the classifier's sake, which nobody chose to forecast with.
    auxiliary = {f"{name}{OWN_SUFFIX}" for name in store.names("classifier")}
    current = [
        store.resolve("forecaster", name)[0] for name in {*store.names("forecaster")} - auxiliary
    ]
    fitting = [
        model for model in able_to_read(store, longest, or_related=True) if model.ref in current
    ]
    return Inspection(
        series=[frame.to_series() for frame in frames],
        labels=[frame.labels.tolist() for frame in frames if frame.labels is not None] or None,
        notices=[*table.notices, *notices],
        layout=table.layout,
        step=longest.axis.step,
        sampling=[_sampling(frame, table.layout.known_columns) for frame in frames],
        rows=sum(map(len, table.frames)),
        sha256=sha256,
        data_id=data_id(sha256, form.read_options()),
        models=[model.ref for model in fitting],
        own_model=_own_model(fitting, targets),
    )


def _sampling(frame: Frame, known: tuple[str, ...]) -> Sampling:
    past, uneven = frame.head(len(targets_of(frame, known))), frame.axis.uneven is not None
    absent = 0 if uneven else (int(np.ptp(past.axis.ticks)) + 1 - len(past)) * len(past.columns)
    missing = absent + int(np.isnan(past.values).sum())
    return Sampling(step=frame.axis.step, uneven=uneven, missing=missing, in_long_gaps=absent)


def newest_that_fit(frames: list[Frame], values: int) -> tuple[list[Frame], list[Notice]]:
    """The most rows of each frame that let all of them go back in one JSON request."""
    lengths = [len(frame) for frame in frames]
    budget: float = values // (len(frames[0].columns) + VALUES_PER_TIME)
    # An entry of a row's versions has two times, and costs as much as two rows at most.
    sizes = [1 + 2 * len(f.versions.ticks) / len(f) if f.versions else 1 for f in frames]

    def size(rows: int) -> float:
        return sum(min(rows, length) * each for length, each in zip(lengths, sizes, strict=True))

    if size(max(lengths)) <= budget:
        return frames, []
    choices = range(1, max(lengths))
    rows = max(1, bisect_right(choices, budget, key=size))
    each = " of each subject" if len(frames) > 1 else ""
    message = f"Only the newest {rows:,} rows{each} are shown. Training still reads the whole file."
    kept = [frame.slice(max(0, len(frame) - rows), len(frame)) for frame in frames]
    return kept, [Notice(code="newest_rows_only", message=message)]


def _own_model(fitting: list[StoredModel], frames: list[Frame]) -> ModelRef | None:
    for model in fitting:
        whole = {*model.meta["columns"]} == {*frames[0].columns} - {*model.meta.get("known", ())}
        if whole and was_trained_on(model, frames):
            return model.ref
    return None
