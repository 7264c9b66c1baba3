"""For a file of several series: each gets its own result or error."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from tvnn.errors import TvnnError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn_cli.output import say

if TYPE_CHECKING:
    from tvnn.tables.frame import Frame


class Result(Protocol):
    @property
    def notices(self) -> Sequence[Notice]: ...


def report_outcomes(frames: Sequence["Frame"], outcomes: Sequence[Result | TvnnError]) -> None:
    """Prints each distinct notice once, with whom it concerns. Raises if every series failed."""
    failures = []
    concerned: dict[str, list[str | None]] = {}
    for frame, outcome in zip(frames, outcomes, strict=True):
        if isinstance(outcome, TvnnError):
            failures.append((frame.id, outcome))
            continue
        for message in dict.fromkeys(notice.message for notice in outcome.notices):
            concerned.setdefault(message, []).append(frame.id)
    if len(failures) == len(frames):
        raise failures[0][1]
    for message, ids in concerned.items():
        everyone = len(ids) == len(frames) - len(failures)
        say(f"note: {message}" if everyone else f"note: {quote_some(ids)}: {message}")
    for series_id, error in failures:
        say(f"error: No result for {quote(series_id)}. {error}")
