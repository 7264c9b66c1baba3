"""For a file of several series: each gets its own result or error."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from tvnn.errors import TvnnError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn_cli.output import say

if TYPE_CHECKING:
    from tvnn.series.frame import Frame


class Result(Protocol):
    @property
    def notices(self) -> Sequence[Notice]: ...


def report_outcomes(
    frames: Sequence["Frame"], outcomes: Sequence[Result | TvnnError], printed: Sequence[Notice]
) -> None:
    """Prints one line for each kind of new notice, and each error. Raises if all series failed."""
    failures = []
    by_code: dict[str, dict[str | None, list[str]]] = {}
    for frame, outcome in zip(frames, outcomes, strict=True):
        if isinstance(outcome, TvnnError):
            failures.append((frame.id, outcome))
            continue
        for notice in outcome.notices:
            if notice not in printed:
                by_code.setdefault(notice.code, {}).setdefault(frame.id, []).append(notice.message)
    if len(failures) == len(frames):
        raise failures[0][1]
    for messages_of in by_code.values():
        (first, messages), *others = messages_of.items()
        text = " ".join(messages)
        if any(theirs != messages for _, theirs in others):
            text = f"{quote(first)}: {text} Likewise {quote_some(name for name, _ in others)}."
        elif len(messages_of) < len(frames) - len(failures):
            text = f"{quote_some(messages_of)}: {text}"
        say(f"note: {text}")
    for series_id, error in failures:
        say(f"error: No result for {quote(series_id)}. {error}")
