"""The steps that commands share: reading the file, and printing and saving the result.

Results go to stdout, and notices to stderr.
"""

import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import orjson
import typer
from pydantic import BaseModel

from tvnn.arguments import dataset_of, read_for_model
from tvnn.errors import InputError, quote
from tvnn.messages import command, option
from tvnn.results import Dataset, Forecast
from tvnn.results.result import Experiment, Names, Report, choose_names
from tvnn.results.text import printable
from tvnn.schemas.common import Notice
from tvnn.tables.options import ReadOptions
from tvnn.wording import LEFT_OUT

SUFFIXES = (".csv", ".json", ".png")
ROUTINE = {
    "id_column": "took ids from a column",
    "long_table": "read a long table",
    "old_versions": "read versions as totals",
    "rows_skipped": "skipped rows that are not data",
    "events_skipped": "skipped rows that are not data",
    "text_columns": "left out columns that are not variables",
    "key_columns": "left out columns that are not variables",
    "empty_column": "left out empty columns",
    "rows_sorted": "sorted the rows",
    "repeats_merged": "merged identical rows",
    "times_snapped": "evened out the times",
    "missing_marks": "found missing values",
    "missing_values": "found missing values",
    "rows_missing": "found missing values",
    "gap_filled": "found missing values",
    "series_split": "found long gaps",
}
"""The notices that seldom call for anything, each in a few words."""
_routine: list[Notice] = []


def read_file(
    file: Path,
    reading: ReadOptions,
    out: Path | None = None,
    show: Names = None,
    suffixes: Sequence[str] = SUFFIXES,
    tolerance: float = 0,
    drivers: Sequence[str] = (),
) -> Dataset:
    """Refuses a bad -o or --show before any long work, and prints the reader's notices.

    `drivers` are those of the model that it is read for.
    """
    check_output(out, suffixes, file)
    if drivers:
        read = partial(dataset_of, tolerance=tolerance)
        data = read_for_model(read, file, {"options": reading}, drivers)
    else:  # The options may be an experiment's, which the library's keywords cannot hold.
        data = Dataset.read(file, reading, tolerance)
    choose_names(option("show"), data.columns, show)
    print_notices(data.notices)
    return data


def report(result: Report, data: Dataset, out: Path | None, show: Names, as_json: bool) -> None:
    """Saves the result, and prints it as JSON if that is asked for, or else as text if unsaved."""
    save(result, data, out, show)
    if as_json:
        print_json(result.to_payload())
    elif out is None:
        print_text(result, show)


def save(
    result: Report,
    data: Dataset,
    out: Path | None,
    show: Names,
    csv: Callable[[], str] | None = None,
) -> None:
    """Prints the notices that the reader did not, and writes the form that the suffix names."""
    print_notices(result.notices, data.notices)
    if out is None:
        return
    if out.suffix.lower() == ".png":
        from tvnn.plots.canvas import png

        write_output(out, png(result.plot(show)))
    elif isinstance(result, Forecast) and out.suffix.lower() == ".parquet":
        import pyarrow.parquet as pq

        with replacing(out) as file:
            pq.write_table(result.to_arrow(), file)
    elif out.suffix.lower() == ".csv":
        write_output(out, (csv or result.to_csv)())
        if isinstance(result, Experiment) and result.by:
            for name, text in result.csv_tables().items():
                write_output(out.with_stem(f"{out.stem}.{name}"), text)
    else:
        write_output(out, json_bytes(result.to_payload()))


def print_text(result: Report, show: Names) -> None:
    print(result.to_text(show))
    for note in result.footnotes(show):
        say("note: " + note)


def say(message: str) -> None:
    """One line on stderr."""
    print(printable(message), file=sys.stderr, flush=True)


def print_notices(notices: Iterable[Notice], printed: Collection[Notice] = ()) -> None:
    """Each once, unless it has been `printed`. The routine ones wait for the command's end."""
    for notice in dict.fromkeys(notices):
        if notice in printed:
            continue
        if notice.code in ROUTINE:
            _routine.append(notice)
        else:
            say(("error: " if notice.code == LEFT_OUT else "note: ") + notice.text)


def print_routine_notices() -> None:
    """In one line."""
    if len(_routine) == 1:
        say("note: " + _routine[0].text)
    elif _routine:
        done = ", ".join(dict.fromkeys(ROUTINE[notice.code] for notice in _routine))
        say(f"routine: {done}. " + command("inspect") + " has the details.")
    _routine.clear()


def json_bytes(document: object) -> bytes:
    """Payloads, NumPy arrays and plain containers, in any nesting."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(document, default=_plain, option=options)


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(f"{type(value).__name__} has no JSON form")


def print_json(document: object) -> None:
    typer.echo(json_bytes(document), nl=False)


def print_csv(text: str) -> None:
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    typer.echo(text.encode(), nl=False)


def check_output(path: Path | None, suffixes: Sequence[str], source: Path | None = None) -> None:
    """Refuses a bad `-o` before any work is done. `source` is the file that the command reads."""
    if path is None:
        return
    name = quote(path, 200)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The output {name} must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"The output {name} is a folder. Name a file.")
    if source is not None and path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"The output {name} is the input file. Choose another name.")
    folder = path.resolve().parent
    if source is not None and folder.is_relative_to(source.resolve()):
        raise InputError(f"The output {name} is inside the input folder. Choose another place.")
    if not folder.is_dir():
        raise InputError(f"The folder of the output {name} does not exist. Create it first.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"The output {name} cannot be written. Choose another place.")


def write_output(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replaces the file in one step at the end, so that a failure leaves what was there."""
    target = path.resolve()
    draft = target.with_name(f".tvnn-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None:  # Not the file's: a scheduler that does not answer, for one.
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    say(f"Wrote {path}")
