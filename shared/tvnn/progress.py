"""How long work reports its progress, and how that is shown on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
LONGEST_SILENCE = 60.0
LINES = 5

Progress = Callable[[float, str], None]
"""Called with the fraction done and a few words on the stage."""


def between(progress: Progress | None, start: float, stop: float) -> Progress:
    """For a part of the work, which takes the whole from `start` to `stop`."""

    def report(done: float, stage: str) -> None:
        if progress is not None:
            progress(start + done * (stop - start), stage)

    return report


@contextmanager
def showing(title: str, choice: bool | Progress = True) -> Iterator[Progress]:
    """A bar on a terminal, and a few plain lines in a log or a notebook.

    `choice` is the caller's own callback, or whether to show anything.
    """
    if callable(choice):
        yield choice
    elif not choice:
        yield lambda done, stage: None
    elif sys.stderr.isatty():
        yield from _bar(title)
    else:
        yield _lines(title)


def _lines(title: str) -> Progress:
    last_line, reported = time.monotonic(), -1

    def report(done: float, stage: str) -> None:
        nonlocal last_line, reported
        waited = time.monotonic() - last_line
        if waited > QUIET_SECONDS and (int(done * LINES) > reported or waited > LONGEST_SILENCE):
            last_line, reported = time.monotonic(), int(done * LINES)
            print(f"{title}: {done:.0%} {stage}", file=sys.stderr, flush=True)

    return report


def _bar(title: str) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[stage]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1.0, stage="")
        yield lambda done, stage: bar.update(task, completed=done, stage=stage)
