"""What every command prints and saves. Results go to stdout, and notices to stderr."""

import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
import typer
from pydantic import BaseModel
from rich.cells import cell_len

from tvnn.errors import InputError, quote
from tvnn.results.per_series import LEFT_OUT
from tvnn.schemas.common import Notice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ResultOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .csv, .json or .png file.")
]
RESULT_SUFFIXES = (".csv", ".json", ".png")
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]


def printable(text: object) -> str:
    """A user's text on one line, with no character that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def say(message: str) -> None:
    """One line on stderr."""
    print(printable(message), file=sys.stderr, flush=True)


def print_notices(notices: Iterable[Notice], printed: Collection[Notice] = ()) -> None:
    """Each once, unless it has been `printed`."""
    for notice in dict.fromkeys(notices):
        if notice not in printed:
            say(f"{'error' if notice.code == LEFT_OUT else 'note'}: {notice.message}")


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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, numbers to the right. Nothing is cut, whatever the terminal's width."""
    body = list(rows)
    numeric = [
        any(isinstance(row[index], int | float) for row in body) for index in range(len(header))
    ]
    lines = [[_cell(value) for value in row] for row in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for text, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if right else text + padding)
        print("  ".join(cells).rstrip())


def print_records(records: Sequence[Mapping[str, object]]) -> None:
    """A table under the records' own keys, less any that is None in all of them."""
    names = [name for name in records[0] if any(each[name] is not None for each in records)]
    header = [name.replace("_", " ") for name in names]
    print_table(header, ([each[name] for name in names] for each in records))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value:.4g}"
    return "-" if value is None else printable(value)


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
    if not folder.is_dir():
        raise InputError(f"The folder of the output {name} does not exist. Create it first.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"The output {name} cannot be written. Choose another place.")


def save_result(
    path: Path | None,
    document: object,
    csv: Callable[[], str] | None = None,
    figure: "Callable[[], Figure] | None" = None,
) -> None:
    """In the form that the suffix names, which `check_output` has allowed."""
    if path is None:
        return
    if figure and path.suffix.lower() == ".png":
        from tvnn.plots.canvas import png

        write_output(path, png(figure()))
    else:
        write_output(path, csv() if csv and path.suffix.lower() == ".csv" else json_bytes(document))


def write_output(path: Path, content: bytes | str) -> None:
    """Replaces the file in one step, so that a failure leaves what was there."""
    target = path.resolve()
    draft = target.with_name(f".tvnn-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    say(f"Wrote {path}")
