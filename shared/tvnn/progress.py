"""How long work says how far it has come, with no knowledge of who shows it."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done and a few words on the stage."""


def between(progress: Progress | None, start: float, stop: float) -> Progress:
    """For a part of the work, which takes the whole from `start` to `stop`."""

    def report(done: float, stage: str) -> None:
        if progress is not None:
            progress(start + done * (stop - start), stage)

    return report
