"""A folder of Parquet files as one table, which may be far larger than memory."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from tvnn.errors import InputError
from tvnn.progress import Progress
from tvnn.series.arrays import Integers
from tvnn.series.limits import FRAME_SHARE, check_shape, sharing
from tvnn.tables.formats.cells import Markers
from tvnn.tables.formats.columnar import typed_sheet
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.ids import group_rows
from tvnn.tables.options import ReadOptions

SUFFIXES = (".parquet", ".parq", ".pq")
CELLS_IN_PART = 3_000_000
"""A folder is read, and forecast, this much at a time."""
BATCH_ROWS = 65_536


class Folder:
    """Subfolders named `key=value` give a column. Names that start with _ or . are passed over."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files = [
            str(file)
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in SUFFIXES
            and file.is_file()
            and not any(part.startswith(("_", ".")) for part in file.relative_to(path).parts)
        ]
        if not files:
            raise InputError(
                f"The folder {path} holds no .parquet file. Name a file, or a folder of those.",
                code="unreadable_file",
            )
        with self._reading():
            dataset = ds.dataset(files, partitioning="hive", partition_base_dir=str(path))
            self._files = list(dataset.get_fragments())
            schemas = [dataset.schema, *(file.physical_schema for file in self._files)]
            self.schema = pa.unify_schemas([*map(_plain, schemas)], promote_options="permissive")
            self.rows: int = sum(file.metadata.num_rows for file in self._files)

    def tables(self, rows: int) -> Iterator[pa.Table]:
        """The rows in their order, at least this many at a time until the last."""
        batches, held = list[pa.RecordBatch](), 0
        options = ds.ParquetFragmentScanOptions(pre_buffer=False, use_buffered_stream=True)
        with self._reading():
            for file in self._files:
                for batch in file.to_batches(
                    schema=self.schema,
                    batch_size=min(rows, BATCH_ROWS),
                    batch_readahead=1,
                    fragment_scan_options=options,
                    use_threads=False,
                ):
                    if held >= rows:
                        yield pa.Table.from_batches(batches)
                        batches, held = [], 0
                    batches.append(batch)
                    held += len(batch)
        yield pa.Table.from_batches(batches, self.schema)

    def whole(self) -> pa.Table:
        check_shape(self.rows, len(self.schema))
        return next(self.tables(self.rows + 1))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"The files in {self.path} do not make one Parquet table: {str(error)[:300]}",
                code="unreadable_file",
            ) from error


class Parts(Sequence[pa.Table]):
    """A folder's rows in parts of bounded size, each of which holds whole series.

    An id's rows may be in any files, so they are first sorted into parts by its hash. The parts
    are in one temporary file, which has no name, and so cannot outlive the process.
    """

    def __init__(
        self, folder: Folder, id_columns: Sequence[str], options: ReadOptions, progress: Progress
    ) -> None:
        size = max(1, CELLS_IN_PART // len(folder.schema))
        self._batches: list[list[int]] = [[] for _ in range(-(-folder.rows // size) or 1)]
        self._schema, file = folder.schema, tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        packed, written, rows = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False), 0, 0
        with pa.ipc.new_file(file, folder.schema, options=packed) as writer:
            for table in folder.tables(size):
                series, ids = series_of(table, id_columns, options)
                hashes = pd.util.hash_array(np.array([id or "" for id in ids], dtype=object))
                parts = (hashes % len(self)).astype(np.min_scalar_type(len(self)))[series]
                sizes = np.bincount(parts)
                table = table.take(np.argsort(parts, kind="stable"))
                for part, start in enumerate(sizes.cumsum() - sizes):
                    for batch in table.slice(start, sizes[part]).to_batches():
                        writer.write_batch(batch)
                        self._batches[part].append(written)
                        written += 1
                rows += len(table)
                progress(rows / max(1, folder.rows), f"of {folder.rows:,} rows")
        self._reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, part: Any) -> pa.Table:
        batches = [self._reader.get_batch(at) for at in self._batches[part]]
        return pa.Table.from_batches(batches, self._schema)


def series_of(
    table: pa.Table, id_columns: Sequence[str], options: ReadOptions
) -> tuple[Integers, list[str | None]]:
    """Each row's series, and their ids as the reader gives them."""
    if not len(table):
        return np.zeros(0, dtype=np.int64), []
    with sharing(FRAME_SHARE):
        sheet = typed_sheet(table.select(id_columns), Markers.of(options)).take(slice(1, None))
    return group_rows(Body(tuple(id_columns), (), sheet), range(len(id_columns)))


def _plain(schema: pa.Schema) -> pa.Schema:
    """Categories as their values, and without the row labels that pandas and Dask store."""
    return pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in schema
        if not (field.name.startswith(("__index", "__null")) and pa.types.is_integer(field.type))
    )
