"""A Koopman matrix as text. Tuning and serving both write their prompts here."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from tvnn.errors import InputError
from tvnn.schemas.common import KoopmanMatrix, Payload
from tvnn.series.arrays import Floats

Form = Literal["default", "paper"]

# Section 2.4.2 of the paper.
ROLE = (
    "You are an expert in matrix feature analysis, and you will receive a Koopman matrix "
    "representing the time-varying patterns of biologically related systems. Please output the "
    "predicted patterns of the biologically related system based on this matrix."
)
CUE = "Output:"
LARGEST_PRINTED = 8
EPSILON = 1e-8
LARGEST_NUMBER = 1e12
WIDEST_NUMBER = len(" -1.0e+15")
STATISTICS = ("level", "amplitude", "change")
RANKS = 64


class PromptFormat(Payload):
    """Which numbers a classifier reads, and how they are written.

    With `edges`, each number is written as one token that names its place and its rank among the
    tuning examples. A model that starts from nothing learns these in seconds, and digits slowly.
    """

    form: Form
    size: int
    components: int
    edges: dict[int, list[float]] | None = None

    @classmethod
    def like(cls, matrix: KoopmanMatrix, form: Form) -> Self:
        return cls(form=form, size=len(matrix.matrix), components=len(matrix.level))

    @property
    def entries(self) -> int:
        """How many of the numbers describe the matrix. The default form's statistics follow."""
        return LARGEST_PRINTED if self.size > LARGEST_PRINTED else self.size**2

    def numbers(self, matrices: Sequence[KoopmanMatrix]) -> Floats:
        """All that the prompts say, rounded as they say it: one row for each matrix."""
        return np.array([self._numbers(each, f"matrices[{i}]") for i, each in enumerate(matrices)])

    def write(self, numbers: Floats) -> list[str]:
        if self.edges is not None:
            return [self._in_ranks(row) for row in self.ranks(numbers).tolist()]
        describe = self._as_in_paper if self.form == "paper" else self._with_statistics
        return [f"{ROLE}\nInput: {describe(row)}\n{CUE}" for row in numbers]

    def ranked(self, numbers: Floats, weights: Floats) -> Self:
        """This format with ranks fitted to the examples. Numbers that never vary are left out."""
        shares = (np.arange(RANKS) + 0.5) / RANKS
        centres = np.quantile(numbers, shares, axis=0, weights=weights, method="inverted_cdf")
        # Halfway, so that a gap between two regimes is shared evenly between them.
        edges = ((centres[1:] + centres[:-1]) / 2).T
        varying = np.flatnonzero(centres[-1] > centres[0]).tolist()
        if not varying:
            raise InputError(
                "Every segment gives the same prompt, so the labels cannot be told apart. "
                "Check that the forecaster's columns vary in this file.",
                code="constant_series",
            )
        fitted = {place: edges[place].tolist() for place in varying}
        return type(self)(form=self.form, size=self.size, components=self.components, edges=fitted)

    def ranks(self, numbers: Floats) -> NDArray[np.int64]:
        """From 0 to RANKS - 1. A value that many examples share takes the middle of its ranks."""
        places, edges = self.edge_table
        values = numbers[:, places, None]
        ranks: NDArray[np.int64] = ((values > edges).sum(-1) + (values >= edges).sum(-1)) // 2
        return ranks

    @cached_property
    def words(self) -> list[list[str]]:
        """For each ranked number, the token of each rank."""
        return [[f"<{place}:{rank}>" for rank in range(RANKS)] for place in self.edges or ()]

    @cached_property
    def edge_table(self) -> tuple[list[int], Floats]:
        """The places of the ranked numbers, and their edges as one array."""
        edges = self.edges or {}
        return list(edges), np.array(list(edges.values()))

    def _numbers(self, koopman: KoopmanMatrix, place: str) -> Floats:
        self._check_shape(koopman, place)
        matrix = np.array(koopman.matrix)
        extras = [koopman.spectral_radius, *koopman.level, *koopman.amplitude, *koopman.change]
        if (largest := max(np.abs(matrix).max(), *map(abs, extras))) > LARGEST_NUMBER:
            raise InputError(
                f"{place} holds a number of size {largest:.3g}, and the limit is "
                f"{LARGEST_NUMBER:g}. Check that the series is in the units of training.",
                code="invalid_matrix",
            )
        if self.form == "paper":
            matrix = (matrix - matrix.mean()) / (matrix.std() + EPSILON)  # Eq. 28
        if self.size > LARGEST_PRINTED:
            matrix = np.sort(np.abs(np.linalg.eigvals(matrix)))[::-1][:LARGEST_PRINTED]
        rounded: Floats = matrix.ravel().round(2)
        if self.form == "default":
            rounded = np.append(rounded, np.round(extras, 3))
        return rounded + 0.0  # No negative zero.

    def _check_shape(self, koopman: KoopmanMatrix, place: str) -> None:
        rows = len(koopman.matrix)
        fix = "Post each matrix as /forecast or /dynamics returned it."
        for index, row in enumerate(koopman.matrix):
            if len(row) != rows:
                raise InputError(
                    f"{place}.matrix is not square: it has {rows} rows, and row {index} has "
                    f"length {len(row)}. {fix}",
                    code="invalid_matrix",
                )
        if rows != self.size:
            raise InputError(
                f"{place}.matrix is {rows} × {rows}, and this classifier reads "
                f"{self.size} × {self.size}. {fix}",
                code="invalid_matrix",
            )
        for name in STATISTICS if self.form == "default" else ():
            if (found := len(getattr(koopman, name))) != self.components:
                raise InputError(
                    f"{place}.{name} {f'has length {found}' if found else 'is missing'}, and this "
                    f"classifier reads {self.components} numbers from it. {fix}",
                    code="invalid_matrix",
                )

    def _in_ranks(self, ranks: list[int]) -> str:
        return "".join([words[rank] for words, rank in zip(self.words, ranks, strict=True)]) + CUE

    def _as_in_paper(self, numbers: Floats) -> str:
        if self.size > LARGEST_PRINTED:
            return " ".join(f"{number:.2f}" for number in numbers)
        rows = numbers.reshape(self.size, self.size)
        return "".join("[" + ", ".join(f"{number:.2f}" for number in row) + "]" for row in rows)

    def _with_statistics(self, numbers: Floats) -> str:
        """Unnormalised, since Eq. 28 erases scale, and with what a linear operator cannot show."""
        operator, (radius, *statistics) = np.split(numbers, [self.entries])
        if self.size > LARGEST_PRINTED:
            lines = [f"eigenvalue magnitudes in hundredths {whole(operator * 100)}"]
        else:
            rows = "".join(f"[{whole(row)}]" for row in operator.reshape(self.size, -1) * 100)
            lines = [f"matrix in hundredths {rows}"]
        lines.append(f"In thousandths: radius {whole(np.array([radius * 1000]))}")
        for name, row in zip(STATISTICS, np.reshape(statistics, (3, -1)), strict=True):
            lines.append(f"{name} {whole(row * 1000)}")
        return "\n".join(lines)


def whole(numbers: Floats) -> str:
    """Tokenizers spend a token on each digit and point, so whole numbers halve the prompt."""
    return " ".join(format(number, ".0f" if abs(number) < 1e6 else ".1e") for number in numbers)
