"""The benchmarks' shared command line, and their tables as Markdown."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def command_line(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    """Also pins every library to one thread, so that CPU times compare and results repeat."""
    if any(os.environ.get(name) != "1" for name in THREAD_VARIABLES):
        # The libraries read these when they load, which they already have.
        os.execve(sys.executable, sys.orig_argv, os.environ | dict.fromkeys(THREAD_VARIABLES, "1"))
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder that holds benchmark/ and series/")
    return parser


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    print(f"{title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def cell(value: object) -> str:
    """Three significant digits."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:#.3g}"
