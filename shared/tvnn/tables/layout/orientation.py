"""Whether time runs down the rows or across the columns."""

import re
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.series.timestamps import LABELLED
from tvnn.tables.formats.cells import NUMBER, TEXT, TIME, Kinds, is_value
from tvnn.tables.layout.blocks import Block
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import TIME_HINTS, Hint, hint, words_of
from tvnn.tables.layout.ids import combine
from tvnn.tables.layout.replicates import number_repeats, repeated_names
from tvnn.tables.layout.row_filters import without_total_columns
from tvnn.tables.layout.time_columns import find_time_columns, is_time_label, rises_evenly
from tvnn.tables.options import ExperimentOptions, ReadOptions, fold

FEWEST_TIMES = 4  # Columns, for a table to be taken for one with variables in rows.
MOST_NAME_COLUMNS = 24
MOST_HEADER_ROWS = 8
TRANSPOSED = Notice(
    code="transposed",
    message="The header holds times, so each row was read as a variable.",
)


def orient(block: Block, options: ReadOptions) -> tuple[Body, list[Notice]]:
    """The table with its time running down, and no totals among variables that were rows."""
    body, notices = _with_time_in_rows(
        block if options.header_row is not None else _under_times(block), options
    )
    repeated = repeated_names(body.names)
    slip = len(set(body.names)) == len(body.names) - 1 and not body.sheet.transposed
    if repeated and (not slip or isinstance(options, ExperimentOptions)):
        message = f"Numbered the repeated names {quote_some(repeated)}."
        notices.append(Notice(code="names_numbered", message=message))
        body = replace(body, names=tuple(number_repeats(body.names)))
    if body.sheet.transposed and not options.columns:
        whole, body = body, without_total_columns(body)
        if totals := whole.names[len(body.names) :]:
            message = (
                f"Skipped the totals in {quote_some(totals)}; "
                + option("columns")
                + " can name them."
            )
            notices.append(Notice(code="rows_skipped", message=message))
    return body, notices


def _under_times(block: Block) -> Block:
    """Of several header rows (cycle, plate, seconds), the one that is named as the time."""
    sheet, top = block.sheet, block.top
    for row in range(top, min(top + MOST_HEADER_ROWS, block.stop - 1)):
        kinds = sheet.kinds[row]
        numbers, labels = (
            sheet.numbers[row][kinds == NUMBER],
            np.flatnonzero(kinds == TEXT).tolist(),
        )
        if max(len(numbers), (kinds == TIME).sum()) < FEWEST_TIMES or len(labels) > 3:
            break
        if any(hint(sheet.cell(row, column)) is Hint.TIME for column in labels):
            return replace(block, header=row, start=row + 1) if row > top else block
        if len(numbers) < FEWEST_TIMES or np.ptp(np.diff(numbers)):
            break  # Neither a constant nor a counter, so a variable.
    return block


def _with_time_in_rows(block: Block, options: ReadOptions) -> tuple[Body, list[Notice]]:
    """A header of times settles it. Named rows under any other header could be either."""
    body = Body.of_block(block)
    if options.transpose:
        return _transpose(block), []
    numeric = np.flatnonzero(body.numeric[1:]) + 1
    time = fold(options.time_column or "")
    if time == "none" or time in map(fold, body.names[1:]) or len(numeric) < FEWEST_TIMES:
        return body, []
    header, times = [body.names[column] for column in numeric], list[int]()
    if block.header is not None:
        kinds = block.sheet.kinds[block.header, body.sheet.columns[numeric]]
        labels = np.array([*map(is_time_label, header)]) | is_value(kinds)
        times = numeric[labels].tolist() if labels.mean() >= 0.75 else []
    elif _has_time_row(body):
        return _transpose(block), [TRANSPOSED]
    if not _rows_are_named(body, times):
        return body, []
    if times:
        return _transpose(block), [TRANSPOSED]
    if time or (_is_sequence(body.sheet.column(0)[:200].to_pylist()) and not _is_sequence(header)):
        return body, []
    if isinstance(options, ExperimentOptions) and options.design:
        names = [next(iter(row.values())) for row in options.design]
        raise InputError(
            "Neither the table nor the design gives the samples' times. The design's first column "
            f"({quote_some(names, 3)}) must name the table's samples ({quote_some(header, 3)}), "
            "and another, such as 'ZT' or 'time', must hold 3 or more times. "
            + option("time_column")
            + " names that column. If the table's columns are in time order, use "
            + option("transpose", True)
            + ".",
            code="invalid_design",
        )
    raise InputError(
        "The table has no time column, and each row has a name of its own. If the rows are "
        f"variables and the columns ({quote_some(header, 3)}) are in time order, use "
        + option("transpose", True)
        + ". If the rows are in time order, use "
        + option("time_column", "none")
        + ".",
        code="ambiguous_orientation",
    )


def _has_time_row(body: Body) -> bool:
    """Whether one of the top rows is named as the time, whichever side the names are on."""
    top = range(min(len(body), FEWEST_TIMES))
    names = (body.sheet.cell(row, c) for c in _name_columns(body.sheet.kinds) for row in top)
    return sum(hint(name) is Hint.TIME for name in names if name) == 1


def _rows_are_named(body: Body, headed_by_times: list[int]) -> bool:
    """By distinct words, or by gene numbers in the first column, and with no time beside them."""
    header_has_times = bool(headed_by_times)
    naming = _name_columns(body.sheet.kinds)
    if body.numeric[0]:
        numbers = body.sheet.numbers[:, 0]
        ids = body.hints[0] is Hint.SUBJECT and not rises_evenly(numbers)
        if ids or body.hints[0] is Hint.VARIABLE or words_of(body.names[0]) == ("id", "ref"):
            naming = [0]
        elif body.hints[0] in TIME_HINTS or not header_has_times:
            return False
    if not naming:
        return False
    # In "Time [s], 0, 600, 1200" the corner names the header, and not the wells below it.
    passed = [
        column
        for column in naming
        if body.numeric[column]
        or (header_has_times and not is_time_label(body.sheet.cell(0, column)))
    ]
    taken = {*headed_by_times, *(column for column in passed if not body.counts[TIME][column])}
    times = find_time_columns(body, taken, ())
    if any(body.hints[column] is not Hint.NONE or not body.numeric[column] for column in times):
        return False
    rows = combine([body.sheet.codes(column)[0] for column in naming], len(body))
    # Rows with one name are replicate traces, unless the header is a few sensors: T1, T2, T3, T4.
    timed = [c for c in headed_by_times if not re.fullmatch(r"[A-Za-z]?\d", body.names[c])]
    certain = len(headed_by_times) >= 2 * FEWEST_TIMES or bool(timed)
    return certain or bool(rows.max() + 1 > 0.75 * len(body))


def _name_columns(kinds: Kinds) -> list[int]:
    """Those with words and no numbers. The first may have some, as gene names do."""
    words = (kinds == TEXT).sum(axis=0)
    naming = (4 * words > len(kinds)) & ~(kinds == NUMBER).any(axis=0)
    naming[0] = 4 * words[0] > len(kinds)
    return list(np.flatnonzero(naming)[:MOST_NAME_COLUMNS].tolist())


def _is_sequence(names: list[str]) -> bool:
    """sample1, sample2, ..."""
    found = [LABELLED.fullmatch(name) for name in names]
    return len({match and (match[1], match[4]) for match in found}) == 1 and found[0] is not None


def _transpose(block: Block) -> Body:
    """The first column that names every row apart becomes the header, and the header a column."""
    top = [] if block.header is None else [block.header]
    sheet = block.sheet.take(np.append(np.array(top, dtype=np.int64), block.rows()))
    sheet = sheet.take(columns=sheet.filled_columns())
    sheet = sheet.take(np.flatnonzero(sheet.filled_rows()))
    if len(sheet.columns) < 2:
        raise InputError(
            "With "
            + option("transpose", True)
            + ", the file must hold a table with names in its first column and values beside them."
        )
    headed = block.header is not None
    # Words under a time are readings, such as "96 p" for a provisional one.
    candidates = _name_columns(sheet.kinds[headed:])
    candidates = [
        c for c in candidates if not (headed and c and sheet.kinds[0, c] in (NUMBER, TIME))
    ]
    if not candidates and not headed:
        return Body.named([""] * len(sheet), sheet.transpose(), headed=False)
    rows = sheet.take(slice(headed, None))
    full = (column for column in candidates if rows.kinds[:, column].all())
    naming = [column for column in full if len(rows.codes(column)[1]) == len(rows)][:1]
    naming = naming or candidates or [0]
    parts = zip(*(sheet.column(column).to_pylist() for column in naming), strict=True)
    header = [" / ".join(filter(None, cells)) for cells in parts]
    labels = [*naming, *candidates]
    if headed:  # A corner such as "gene" names the rows, and says nothing of the times beside it.
        lone = np.flatnonzero((sheet.kinds[0, :3] == TEXT) & ~rows.kinds[:, :3].any(axis=0))
        labels += [column for column in lone.tolist() if hint(sheet.cell(0, column)) is Hint.TIME]
        corners = (sheet.cell(0, column) for column in labels)
        header[0] = next((corner for corner in corners if hint(corner) in TIME_HINTS), "")
    rest = np.setdiff1d(np.arange(len(sheet.columns)), labels)
    body = Body.named(header, sheet.take(columns=rest).transpose(), headed=headed)
    if headed and not header[0]:
        numbered = 2 * is_value(body.sheet.kinds[:, 0]).sum() > len(body)
        hints = (Hint.TIME if numbered else Hint.CODE, *body.hints[1:])
        return Body(("header", *body.names[1:]), hints, body.sheet)
    return body
