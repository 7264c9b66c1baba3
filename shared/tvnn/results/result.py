"""How every result prints, in a terminal and in a notebook."""

import html
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from tvnn.schemas.common import Notice

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN = 12


class Result(ABC):
    """A sentence, the start and end of a table, and the notices."""

    notices: list[Notice]

    @abstractmethod
    def summary(self) -> str:
        """The result in a sentence or two."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The result as a tidy table."""

    def _preview(self) -> "pd.DataFrame":
        return self.to_frame()

    def _shown(self) -> "pd.DataFrame":
        return self._preview().dropna(axis="columns", how="all")

    def __repr__(self) -> str:
        table = self._shown()
        lines = [] if table.empty else [table.to_string(index=False, max_rows=ROWS_SHOWN)]
        return "\n".join([self.summary(), *lines, *(f"note: {n.message}" for n in self.notices)])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        table = self._shown()
        cells = "" if table.empty else table.to_html(index=False, max_rows=ROWS_SHOWN, max_cols=20)
        notes = "".join(f"<li>{html.escape(notice.message)}</li>" for notice in self.notices)
        return f"<p>{html.escape(self.summary())}</p>{cells}{notes and f'<ul>{notes}</ul>'}"
