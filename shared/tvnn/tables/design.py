"""Reads a plate map or a sample sheet, as a row for each well, sample or id."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from tvnn.errors import InputError
from tvnn.messages import option
from tvnn.schemas.experiment import GROUP, MOST_DESIGN_ROWS, cell_text
from tvnn.series.limits import check_limit
from tvnn.tables.formats.load import load
from tvnn.tables.layout.replicates import number_repeats
from tvnn.tables.options import ExperimentOptions, ReadOptions, items
from tvnn.tables.plates import SHAPES, is_plate, well_at, well_name

MOST_CELLS = 1_000_000
MISSING = {"NA", "N/A", "NaN", "nan"}

Cells = list[list[str]]
Rows = list[dict[str, str]]


def experiment_options(
    options: ReadOptions, design: object, by: Sequence[str] | None
) -> ExperimentOptions:
    names = items(by) if isinstance(by, str) else by or ()
    rows = None if design is None else read_design(design)
    return ExperimentOptions(**dict(options), design=rows, by=tuple(names))


def unpack_anndata(data: Any, design: object) -> tuple[Any, object]:
    """An AnnData as a table of genes by samples, with its `obs` as the design. Others stay."""
    if not (hasattr(data, "obs") and hasattr(data, "to_df")):
        return data, design
    return data.to_df().T.rename_axis("gene"), data.obs if design is None else design


def read_design(source: Any) -> Rows:
    """From a file, a DataFrame, a list of rows, or a mapping from each name to its group."""
    if isinstance(source, str | os.PathLike):
        tables = _file_cells(Path(source).expanduser())
    elif hasattr(source, "read"):
        tables = _file_cells(source)
    else:
        tables = {GROUP: _frame_cells(_as_frame(source))}
    wells: dict[str, dict[str, str]] = {}
    for title, cells in tables.items():
        _add_grids(wells, cells, title)
    rows = [{"well": well} | row for well, row in wells.items() if any(row.values())]
    rows = rows or _listed(next(iter(tables.values()), []))
    if not rows:
        raise InputError(
            option("design") + " must be a table whose first column names the wells, samples or "
            "ids and whose others say what they are, or a grid of rows A to H by columns 1 to 12.",
            code="invalid_design",
        )
    check_limit(len(rows), MOST_DESIGN_ROWS, "rows of design")
    return rows


def _file_cells(source: Path | BinaryIO) -> dict[str, Cells]:
    loaded = load(source, ReadOptions(decimal="point"))
    sheets = [] if isinstance(loaded, bytes) else loaded[0]
    check_limit(sum(sheet.kinds.size for sheet in sheets), MOST_CELLS, "cells of design")
    columns = ([s.column(at).to_pylist() for at in range(len(s.columns))] for s in sheets)
    titles = [sheet.name for sheet in sheets] if len(sheets) > 1 else [GROUP]
    return {
        t: [[*row] for row in zip(*c, strict=True)] for t, c in zip(titles, columns, strict=False)
    }


def _as_frame(source: Any) -> pd.DataFrame:
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if isinstance(source, Mapping) and not any(map(pd.api.types.is_list_like, source.values())):
        source = pd.Series(source, name=GROUP).rename_axis("name")
    elif isinstance(source, Mapping) and all(isinstance(v, Mapping) for v in source.values()):
        source = pd.DataFrame.from_dict(dict(source), orient="index").rename_axis("name")
    try:
        return pd.DataFrame(source if not isinstance(source, Sequence) else list(source))
    except (ValueError, TypeError):
        return pd.DataFrame()


def _frame_cells(frame: pd.DataFrame) -> Cells:
    named = frame.index.name is not None or frame.index.dtype.kind not in "iu"
    header = [frame.index.name or "", *frame.columns] if named else frame.columns
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=named)
    cells = [list(map(cell_text, row)) for row in (header, *rows)]
    return cells[1:] if isinstance(frame.columns, pd.RangeIndex) and not named else cells


def _add_grids(wells: dict[str, dict[str, str]], cells: Cells, title: str) -> None:
    """Each grid is one column of the design, named in its corner or in the line above it."""
    bare = (len(cells), len(cells[0]) if cells else 0) in SHAPES[-2:]
    if bare and not any(cells[1][0] == first for first in ("A", "A1", "A01")):
        header = ["", *map(str, range(1, len(cells[0]) + 1))]
        cells = [header, *([well_at(at, 0)[0], *row] for at, row in enumerate(cells))]
    for top, row in enumerate(cells[:-1]):
        left = next((at for at, cell in enumerate(row[1:]) if cell.isdigit()), None)
        if left is None or _is_row_letter(row[left]) or not _is_row_letter(cells[top + 1][left]):
            continue
        numbers = {at: int(c) for at, c in enumerate(row) if at > left and c.isdigit()}
        if len(numbers) < 2 or max(numbers.values()) > SHAPES[-1][1]:
            continue
        above = [cell for cell in cells[top - 1] if cell] if top else []
        name = row[left].strip("<> ") or (above[0] if len(above) == 1 else title)
        while any(name in each for each in wells.values()):
            name += "'"
        for below in cells[top + 1 :]:
            if not _is_row_letter(below[left]):
                break
            for at, number in numbers.items():
                wells.setdefault(f"{below[left].upper()}{number}", {})[name] = _cell(below[at])


def _is_row_letter(cell: str) -> bool:
    return len(cell) == 1 and "A" <= cell.upper() <= "P"


def _listed(cells: Cells) -> Rows:
    """Under the first row of two or more cells. `row` and `column` together name a well."""
    top = next((at for at, row in enumerate(cells) if any(row[1:])), len(cells))
    if top + 1 >= len(cells):
        return []
    if well_name(cells[top][0]) and is_plate([row[0] for row in cells[top:]]):  # No header.
        top, cells = 0, [["well", *[GROUP] * (len(cells[top]) - 1)], *cells[top:]]
    header = number_repeats([cells[top][0] or "name", *cells[top][1:]])
    kept = [at for at, name in enumerate(cells[top]) if name or at == 0]
    body = [row for row in cells[top + 1 :] if row[0]]
    if header[0].lower() == "row" and header[1].lower().startswith("col"):
        header[0], body = "well", [[row[0] + row[1], *row[1:]] for row in body]
        kept.remove(1)
    return [{header[at]: _cell(row[at]) if at else row[0] for at in kept} for row in body]


def _cell(text: str) -> str:
    return "" if text in MISSING else text
