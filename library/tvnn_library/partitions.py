"""Forecasts a table that is too large for memory, part by part: a Parquet folder or a Dask frame.

The layout is settled once, from the first rows. Every part then holds whole series, and is read
with the same options, beside a few series of that sample. Those show what no option can say, and
what a part alone may not: how times are spelled, and that the table is long or has versions.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

import numpy as np

from tvnn.errors import InputError, TvnnError, all_failed, quote
from tvnn.messages import count, option
from tvnn.progress import Progress, between
from tvnn.results import Dataset, Forecast
from tvnn.results.forecast import forecast_table
from tvnn.results.frames import Like
from tvnn.results.result import FAILURES_NAMED, Lazy, errors_in, failure_notices
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import DEFAULT_QUANTILES, ForecastOptions, level_key
from tvnn.series.arrays import Flags
from tvnn.series.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.wording import LEFT_OUT
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_library.forecasting import Answers, forecast_frames

if TYPE_CHECKING:
    import pyarrow as pa

SAMPLE_ROWS = 100_000
SORTING_SHARE = 0.05
"""Of a folder's time, about this much goes to sorting its rows into parts."""
LAYOUT_NOTICES = ("id_column", "text_columns", "key_columns")
"""Those of the sample's notices that no part gives, since its options leave nothing to find."""


def is_folder(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir()


def is_dask(data: object) -> bool:
    return type(data).__module__.startswith("dask.dataframe") and hasattr(data, "columns")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partitioned(Dataset):
    """A folder or a Dask frame. Only a sample has been read, and its frames are those of that."""

    source: Any
    options: ReadOptions
    """They name each column's role."""
    id_columns: tuple[str, ...]
    """With none, the table cannot be split."""
    examples: "pa.Table"
    """The rows of the series that every part is read beside."""

    @classmethod
    def sampled(cls, data: Any, options: ReadOptions) -> Self:
        from tvnn.tables.formats.folder import Folder

        if is_folder(data):
            source = Folder(Path(data).expanduser())
            rows = next(source.tables(SAMPLE_ROWS))
        else:
            unnamed = data.index.name is None and data.index.dtype.kind in "iu"
            source = data if unnamed else data.reset_index()
            parts = (part.compute().head(SAMPLE_ROWS) for part in source.partitions)
            rows = next((part for part in parts if len(part)), source._meta)
        sample = Dataset.read(rows, options.model_copy(update={"rename": None}), tolerance=1)
        layout, first = sample.layout, sample.frames[0]
        ids = () if layout.transposed else layout.id_columns
        if ids:
            values = {*first.columns, *first.left_out} - {*layout.known_columns}
            roles = {
                "id_column": ",".join(ids),
                "time_column": ",".join(layout.time_columns) or "none",
                # Where one column names the variables, another part may have other names.
                "columns": options.columns
                or tuple(n for n in layout.header if n in values)
                or None,
            }
            # A part with only small counts may not show this. A sample of totals proves nothing,
            # since increments that are cut short look the same.
            if any(notice.code == "increments" for notice in sample.notices):
                roles["versions"] = "increments"
            options = options.model_copy(update=roles)
        notices = [notice for notice in sample.notices if ids and notice.code in LAYOUT_NOTICES]
        like = sample.like._replace(library="pandas")
        table = _arrow(rows)
        return cls(
            sample.frames,
            notices,
            layout,
            like,
            source=source,
            options=options,
            id_columns=ids,
            examples=_examples(table, sample, options) if ids else table[:0],
        )


def _arrow(rows: Any) -> "pa.Table":
    import pyarrow as pa

    from tvnn.tables.formats.columnar import to_arrow

    return rows if isinstance(rows, pa.Table) else to_arrow(rows, ReadOptions())[0]


def _examples(table: "pa.Table", sample: Dataset, options: ReadOptions) -> "pa.Table":
    """For each column of times or text, the readable series in which it varies most."""
    from tvnn.tables.formats.folder import series_of

    layout = sample.layout
    series, ids = series_of(table, layout.id_columns, options)
    readable, chosen = _among(ids, sample.ids)[series], []
    for name in {*layout.time_columns, *layout.text_columns, *layout.id_columns} & {
        *table.schema.names
    }:
        codes = series_of(table, [name], options)[0]
        pairs = np.unique((series * len(table) + codes)[readable])
        chosen.append(np.bincount(pairs // len(table)).argmax())
    return table.filter(np.isin(series, chosen))


def _among(ids: Sequence[str | None], others: Iterable[str | None]) -> Flags:
    return np.fromiter(map({*others}.__contains__, ids), bool)


class Part(NamedTuple):
    frames: list[Frame]
    notices: list[Notice]
    """The reader's."""
    answers: Answers


@dataclass(frozen=True)
class PartForecaster:
    """All that a part needs. Dask sends it to the workers, with the model's files in it."""

    forecaster: Forecaster
    reading: ReadOptions
    id_columns: tuple[str, ...]
    examples: "pa.Table"
    options: ForecastOptions
    like: Like
    schema: "pa.Schema"
    """Every part's table has these types, whatever its own rows suggest."""

    @classmethod
    def of(cls, data: Partitioned, forecaster: Forecaster, options: ForecastOptions) -> Self:
        import pandas as pd
        import pyarrow as pa

        from tvnn.results.times import time_index

        types = {key: getattr(kind, "value_type", kind) for key, kind in data.like.types.items()}
        like, first = data.like._replace(types=types), data.frames[0]
        keys = {"id": pd.array([first.id], "str"), "time": time_index([first.axis.time(0)], like)}
        fields = [*like.arrow(pd.DataFrame(keys)).schema, ("column", pa.large_string())]
        levels = DEFAULT_QUANTILES if options.quantiles is None else sorted({*options.quantiles})
        fields += [(name, pa.float64()) for name in ("forecast", *map(level_key, levels))]
        schema = pa.schema([*fields, ("error", pa.large_string())])
        return cls(forecaster, data.options, data.id_columns, data.examples, options, like, schema)

    def run(self, rows: Any, threads: int | None = None) -> Part:
        """A series that the reader or the model refuses costs the others nothing."""
        unread, answers = dict[str | None, TvnnError](), Answers([], [], [])
        reads = [*self._read(rows, unread)] if len(rows) else []
        notices = [notice for read in reads for notice in read.notices]
        if frames := [frame for read in reads for frame in read.frames]:
            options = self.options.model_copy(update={"known": reads[0].layout.known_columns})
            answers = forecast_frames(self.forecaster, frames, options, notices, None, threads)
        outline = [
            # An error's traceback would keep the whole part in memory.
            (id, type(own)(own.message, code=own.code) if isinstance(own, TvnnError) else own)
            for id, own in (*answers.outline, *unread.items())
        ]
        return Part(frames, notices, answers._replace(outline=outline))

    def _read(self, rows: Any, unread: dict[str | None, TvnnError]) -> Iterator[Dataset]:
        """Where the reader refuses a part as a whole, it is halved until the cause stands alone."""
        import pyarrow as pa

        from tvnn.tables.formats.folder import series_of

        if not self.id_columns:
            yield Dataset.read(rows, self.reading)
            return
        table = _arrow(rows)
        added = table[:0]
        with suppress(pa.ArrowException):  # A Dask partition may have types of its own.
            added = self.examples.cast(table.schema)
        series, ids = series_of(table, self.id_columns, self.reading)
        theirs, examples = series_of(added, self.id_columns, self.reading)
        added = added.filter(~_among(examples, ids)[theirs])
        # On both sides, since rows with no time are skipped at the ends of a table.
        whole = pa.concat_tables([added[:1], table, added[1:]])
        try:
            read = Dataset.read(whole, self.reading, tolerance=1)
        except TvnnError as error:
            if len(ids) == 1 or error.by_series:
                unread |= {id: error.by_series.get(id, error) for id in ids}
            else:
                for half in (0, 1):
                    yield from self._read(table.filter(series % 2 == half), unread)
        else:
            others = {*examples} - {*ids}
            unread |= {id: error for id, error in read.unread.items() if id not in others}
            yield replace(read, frames=[each for each in read.frames if each.id not in others])

    def table(self, answers: Answers) -> "pa.Table":
        import pyarrow as pa

        own = forecast_table(answers.blocks, errors_in(answers.outline), self.like)
        nulls = pa.nulls(len(own))
        columns = [own[name] if name in own.column_names else nulls for name in self.schema.names]
        return pa.table(columns, names=self.schema.names).cast(self.schema)

    def dask_partition(self, rows: Any) -> Any:
        """On one thread, since Dask runs a task on each core."""
        return self.table(self.run(rows, threads=1).answers).to_pandas()


def forecast_dask(data: Partitioned, work: PartForecaster, frame: Any) -> Any:
    """A lazy Dask DataFrame, with the columns of `Forecast.to_arrow`."""
    if work.options.wanted:
        raise InputError("Paths, chances and peaks have no place in a long table. Leave them out.")
    if not data.id_columns:
        frame = frame.repartition(npartitions=1)
    elif not data.layout.time_columns:
        raise InputError(
            "Dask does not keep rows in order, so they need times. Name their column with "
            + option("time_column")
            + "."
        )
    else:
        frame = frame.shuffle(list(data.id_columns))
    meta = work.schema.empty_table().to_pandas()
    return frame.map_partitions(work.dask_partition, meta=meta, clear_divisions=True)


def _parts(data: Partitioned, progress: Progress) -> Sequence[Any]:
    from tvnn.tables.formats.folder import Parts

    if not data.id_columns:
        return [data.source.whole()]
    return Parts(data.source, data.id_columns, data.options, between(progress, 0, SORTING_SHARE))


def _each_part(parts: Sequence[Any], work: PartForecaster, progress: Progress) -> Iterator[Part]:
    series, report = 0, between(progress, SORTING_SHARE, 1)
    for at in range(len(parts)):
        part = work.run(parts[at])
        series += len(part.answers.outline)
        report((at + 1) / len(parts), f"with {series:,} series done")
        yield part


def forecast_folder(data: Partitioned, work: PartForecaster, progress: Progress) -> Forecast:
    """It keeps only the answers' numbers. For more of a series, its part is forecast again."""
    outline: list[Any] = []
    parts, blocks, starts, said = _parts(data, progress), [], [], []
    for part in _each_part(parts, work, progress):
        starts.append(len(outline))
        blocks += [b._replace(places=np.add(b.places, starts[-1])) for b in part.answers.blocks]
        outline += part.answers.outline
        said += part.notices
    again = lru_cache(maxsize=1)(lambda at: work.run(parts[at]))

    def find(place: int) -> tuple[Part, int]:
        at = int(np.searchsorted(starts, place, "right")) - 1
        return again(at), place - starts[at]

    def frame(place: int) -> Frame:
        part, at = find(place)
        return part.frames[at]

    def outcome(place: int) -> Any:
        part, at = find(place)
        return part.answers.outcomes[at]

    frames, outcomes = Lazy(len(outline), frame), Lazy(len(outline), outcome)
    notices = [*data.notices, *_once_each(said)]
    return Forecast(frames, outcomes, notices, work.like, outline, blocks, work.forecaster.ref)


def write_parquet(
    data: Partitioned,
    work: PartForecaster,
    file: BinaryIO,
    scheduler: str | None,
    progress: Progress,
) -> list[Notice]:
    """Writes each part's rows as they are made, and keeps nothing but counts for its notices."""
    import pyarrow.parquet as pq

    notices, failed, answered = list[Notice](), 0, False
    errors: dict[str | None, TvnnError] = {}
    if scheduler is None:
        tables = _local_tables(data, work, progress, notices)
    else:
        tables = _cluster_tables(data, work, scheduler, progress)
    with pq.ParquetWriter(file, work.schema) as writer:
        for table in tables:
            writer.write_table(table)
            rows = table.filter(table["error"].is_valid())
            failed, answered = failed + len(rows), answered or len(rows) < len(table)
            for row in rows.slice(0, FAILURES_NAMED - len(errors)).to_pylist():
                errors[None if row["id"] is None else str(row["id"])] = InputError(row["error"])
    if not answered:
        raise all_failed(errors)
    if failed > len(errors):
        message = f"{failed:,} series have no result. The output's `error` column says why."
        notices.append(Notice(code=LEFT_OUT, message=message))
    return [*failure_notices(errors), *notices]


def _local_tables(
    data: Partitioned, work: PartForecaster, progress: Progress, notices: list[Notice]
) -> Iterator["pa.Table"]:
    """Once they have all been given, it fills in `notices`."""
    said, examples, counts = list[Notice](), dict[str, tuple[str | None, Notice]](), Counter[str]()
    for part in _each_part(_parts(data, progress), work, progress):
        said += part.notices
        for id, own in part.answers.outline:
            for notice in () if isinstance(own, TvnnError) else own:
                examples.setdefault(notice.code, (id, notice))
                counts[notice.code] += 1
        yield work.table(part.answers)
    notices += _once_each(said)
    for code, (id, notice) in examples.items():
        message = f"In {counts[code]:,} series, such as {quote(id)}: " + notice.text
        notices.append(Notice(code=code, message=message))


def _cluster_tables(
    data: Partitioned, work: PartForecaster, scheduler: str, progress: Progress
) -> Iterator["pa.Table"]:
    """The workers read the folder themselves, and send their rows back."""
    import dask.dataframe as dd
    import pyarrow as pa
    from distributed import Client, as_completed

    with Client(scheduler) as client:
        frame = forecast_dask(data, work, dd.read_parquet(data.source.path.resolve(), index=False))
        done = as_completed(client.compute(frame.to_delayed()))
        for number, future in enumerate(done, 1):
            yield pa.Table.from_pandas(future.result(), work.schema, preserve_index=False)
            future.release()
            progress(number / frame.npartitions, f"of {count(frame.npartitions, 'partition')}")


def _once_each(notices: Sequence[Notice]) -> list[Notice]:
    """The reader counts its repairs within a part, so each part words them anew."""
    by_code: dict[str, list[Notice]] = {}
    for notice in notices:
        by_code.setdefault(notice.code, []).append(notice)
    return [
        first
        if all(each == first for each in rest)
        else Notice(
            code=code,
            message=first.text + f" Likewise in {count(len(rest), 'more part')} of the data.",
        )
        for code, (first, *rest) in by_code.items()
    ]
