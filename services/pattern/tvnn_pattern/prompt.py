"""Which numbers a classifier reads, and how they are written. Tuning and serving both use this."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from tvnn import descriptor
from tvnn.cancellation import check_cancelled
from tvnn.errors import InputError
from tvnn.schemas.common import KoopmanMatrix, Payload
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.step import Step
from tvnn_pattern.windows import COLUMN_NAMES, Window, by_length, describe_tables, table_width

Form = Literal["default", "paper"]

# Section 2.4.2 of the paper.
ROLE = (
    "You are an expert in matrix feature analysis, and you will receive a Koopman matrix "
    "representing the time-varying patterns of biologically related systems. Please output the "
    "predicted patterns of the biologically related system based on this matrix."
)
CUE = "Output:"
RANKS = 32
LARGEST_PRINTED = 8
EPSILON = 1e-8
LARGEST_NUMBER = 1e12
SMALLEST_AMPLITUDE = 0.002
WIDEST_NUMBER = len(" -1.0e+15")
STATISTICS = ("level", "amplitude", "change")
POST_UNCHANGED = "Post each matrix as /forecast or /dynamics returned it."

DESCRIPTOR_TRAITS = (
    *(f"size of moves at stride {stride}" for stride in (1, 2)),
    *("unpredicted share of moves at stride 1", "typical share of moves at stride 1"),
    *("analogue error 1 ahead at stride 1", "share of the trend", "share of one step"),
    *("trend in spread", "trend in the size of moves", "share of repeated values"),
    *("length of the main cycle", "spectral entropy", "deepest autocorrelation"),
    *("standardised quantile 0.25", "standardised quantile 0.75", "missing share"),
)
COLUMN_TRAITS = ("level", "amplitude", "size of moves at stride 1", "share of the trend")


class Features(NamedTuple):
    """One row for each segment. `traits` are the few numbers by which novelty is judged."""

    numbers: Floats
    traits: Floats


class PromptFormat(Payload):
    """With `edges`, a prompt gives only those numbers, each as its rank among the tuning examples.

    The compact base has one token for each place and rank, such as `<17:22>`. A model that starts
    from nothing learns these in seconds, and digits slowly.
    """

    edges: dict[int, list[float]] | None = None
    in_digits: bool = False
    """Whether the ranks are written as text, for a pretrained base."""

    def ranked(
        self, numbers: Floats, weights: Floats, places: Sequence[int], in_digits: bool = False
    ) -> Self:
        """This format with ranks fitted to the examples' numbers at `places`."""
        shares = (np.arange(RANKS) + 0.5) / RANKS
        centres = np.quantile(
            numbers[:, places], shares, axis=0, weights=weights, method="inverted_cdf"
        )
        # Halfway, so that a gap between two regimes is shared evenly between them.
        edges = ((centres[1:] + centres[:-1]) / 2).T.tolist()
        fitted = {"edges": dict(zip(places, edges, strict=True)), "in_digits": in_digits}
        return self.model_validate(self.model_dump() | fitted)

    def encode(self, numbers: Floats) -> Floats | Integers:
        """All that the prompts say."""
        return numbers if self.edges is None else self.ranks(numbers)

    def ranks(self, numbers: Floats) -> Integers:
        """By binary search. A value that many examples share takes the middle of its ranks."""
        places, edges = self._edge_table
        values, starts = numbers.take(places, axis=1), np.arange(0, edges.size, edges.shape[1])
        below = np.tile(starts, (len(values), 1))
        for power in reversed(range(edges.shape[1].bit_length() - 1)):
            below += (values > edges.take(below + (2**power - 1))) * 2**power
        tied = (values == edges.take(below)) * self._repeats.take(below)
        ranks: Integers = below - starts + tied // 2
        return ranks

    def write(self, encoded: Floats | Integers) -> list[str]:
        if self.in_digits:
            rows = (" ".join(f"{rank:02}" for rank in ranks) for ranks in encoded.tolist())
            return [f"{ROLE}\nInput: descriptor, in ranks of {RANKS}: {row}\n{CUE}" for row in rows]
        return [
            "".join([words[rank] for words, rank in zip(self.words, ranks, strict=True)]) + CUE
            for ranks in encoded.tolist()
        ]

    @staticmethod
    def ranks_in(prompts: Sequence[str]) -> Integers:
        """The inverse of `write`, for the compact base's tokens."""
        return np.array([re.findall(r":(\d+)>", prompt) for prompt in prompts], dtype=np.int64)

    @cached_property
    def words(self) -> list[list[str]]:
        """For each ranked number, the token of each rank."""
        places, edges = self._edge_table
        return [[f"<{place}:{rank}>" for rank in range(edges.shape[1])] for place in places]

    @cached_property
    def _edge_table(self) -> tuple[list[int], Floats]:
        """The ranked numbers' places, and the upper edge of each rank."""
        edges = self.edges or {}
        return list(edges), np.array([[*each, np.inf] for each in edges.values()])

    @cached_property
    def _repeats(self) -> Integers:
        """How many of a number's edges equal each one."""
        edges = self._edge_table[1]
        return np.asarray((edges[:, :, None] == edges[:, None]).sum(axis=2))


class WindowFormat(PromptFormat):
    """The descriptor of a window of a series."""

    form: Literal["descriptor"] = "descriptor"
    version: int = descriptor.VERSION
    columns: list[str] | None = None
    """None for a classifier that labels any one column, by its descriptor alone."""
    components: list[list[float]] | None = None
    """[columns + 1, components]: an affine map that stands in for the columns of a wide table."""
    window: int = descriptor.DEFAULT_ROWS
    whole: bool = False
    """Whether it was tuned on whole cases, of which `window` is the longest."""
    step: Step | None = None

    @property
    def least_rows(self) -> int:
        """A classifier that was tuned on one length of window knows no shorter one."""
        return self.window if self.columns and not self.whole else descriptor.MIN_ROWS

    def matched(self, frame: Frame) -> Frame:
        """The series with this format's columns, if it was sampled as the tuning rows were."""
        if self.step is not None and frame.axis.step != self.step:
            self.step.check(frame.axis.step)
        return frame if self.columns is None else frame.select(self.columns)

    def features(self, tables: Sequence[Floats], windows: Sequence[Window]) -> Features:
        """`tables` are the series' values, with this format's columns."""
        if self.columns is None:
            numbers = np.empty((len(windows), len(descriptor.NAMES)))
            for places, values in by_length(tables, windows):
                check_cancelled()
                numbers[places] = descriptor.describe(values[:, 0])
            return self.of_descriptors(numbers)
        columns = len(self.components[0] if self.components else self.columns)
        numbers = np.empty((len(windows), table_width(columns)))
        for places, values in by_length(tables, windows):
            check_cancelled()
            numbers[places] = describe_tables(self._reduced(values))
        by_column = numbers[:, : columns * len(COLUMN_NAMES)].reshape(len(numbers), columns, -1)
        level, amplitude, *others = (by_column[..., COLUMN_NAMES.index(n)] for n in COLUMN_TRAITS)
        size = np.log(amplitude + 1e-6 * np.abs(level) + 1e-30)
        return Features(numbers, np.hstack([level, size, *others]))

    def of_matrices(self, matrices: Sequence[KoopmanMatrix]) -> Features:
        """From the descriptors that they carry."""
        rows = []
        for index, matrix in enumerate(matrices):
            if (given := matrix.descriptor) is None:
                found = (
                    f"is missing: a matrix has one only where its series has {descriptor.MIN_ROWS} "
                    "rows or more"
                )
            elif given.version != self.version:
                found = f"has version {given.version}, and this classifier reads {self.version}"
            elif len(given.values) != len(descriptor.NAMES):
                found = f"has {len(given.values)} values instead of {len(descriptor.NAMES)}"
            else:
                rows.append(given.values)
                continue
            raise InputError(
                f"matrices[{index}].descriptor {found}. {POST_UNCHANGED}", code="invalid_matrix"
            )
        return self.of_descriptors(np.array(rows).clip(-LARGEST_NUMBER, LARGEST_NUMBER))

    def of_descriptors(self, numbers: Floats) -> Features:
        return Features(numbers, numbers[:, [descriptor.NAMES.index(n) for n in DESCRIPTOR_TRAITS]])

    def _reduced(self, values: Floats) -> Floats:
        if self.components is None:
            return values
        return np.asarray(self._map[:-1].T @ descriptor.fill_gaps(values) + self._map[-1, :, None])

    @cached_property
    def _map(self) -> Floats:
        return np.array(self.components)


class MatrixFormat(PromptFormat):
    """One forecaster's Koopman matrix: the paper's route."""

    form: Form
    size: int
    components: int

    @classmethod
    def like(cls, matrix: KoopmanMatrix, form: Form) -> Self:
        return cls(form=form, size=len(matrix.matrix), components=len(matrix.level))

    def of_matrices(self, matrices: Sequence[KoopmanMatrix]) -> Features:
        """Rounded as the prompts say them. Traits are NaN without the statistics, which the
        paper's form does not ask for."""
        numbers = [self._numbers(each, f"matrices[{i}]") for i, each in enumerate(matrices)]
        return Features(np.array(numbers), np.array([self._traits(each) for each in matrices]))

    def write(self, encoded: Floats | Integers) -> list[str]:
        if self.edges is not None:
            return super().write(encoded)
        describe = self._as_in_paper if self.form == "paper" else self._with_statistics
        return [f"{ROLE}\nInput: {describe(row)}\n{CUE}" for row in encoded]

    def _traits(self, koopman: KoopmanMatrix) -> Floats:
        """The spectral radius, and each column's level, size and smoothness."""
        if {len(getattr(koopman, name)) for name in STATISTICS} != {self.components}:
            return np.full(1 + 3 * self.components, np.nan)
        amplitude, change = np.abs([koopman.amplitude, koopman.change])
        size = amplitude + SMALLEST_AMPLITUDE
        return np.hstack([koopman.spectral_radius, koopman.level, np.log(size), change / size])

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
        for index, row in enumerate(koopman.matrix):
            if len(row) != rows:
                raise InputError(
                    f"{place}.matrix is not square: it has {rows} rows, and row {index} has "
                    f"length {len(row)}. {POST_UNCHANGED}",
                    code="invalid_matrix",
                )
        if rows != self.size:
            raise InputError(
                f"{place}.matrix is {rows} × {rows}, and this classifier reads "
                f"{self.size} × {self.size}. {POST_UNCHANGED}",
                code="invalid_matrix",
            )
        for name in STATISTICS if self.form == "default" else ():
            if (found := len(getattr(koopman, name))) != self.components:
                raise InputError(
                    f"{place}.{name} {f'has length {found}' if found else 'is missing'}, and this "
                    f"classifier reads {self.components} numbers from it. {POST_UNCHANGED}",
                    code="invalid_matrix",
                )

    def _as_in_paper(self, numbers: Floats) -> str:
        if self.size > LARGEST_PRINTED:
            return " ".join(f"{number:.2f}" for number in numbers)
        rows = numbers.reshape(self.size, self.size)
        return "".join("[" + ", ".join(f"{number:.2f}" for number in row) + "]" for row in rows)

    def _with_statistics(self, numbers: Floats) -> str:
        """Unnormalised, since Eq. 28 erases scale, and with what a linear operator cannot show."""
        operator, (radius, *statistics) = np.split(numbers, [-1 - 3 * self.components])
        if self.size > LARGEST_PRINTED:
            lines = [f"eigenvalue magnitudes in hundredths {_integers(operator * 100)}"]
        else:
            rows = "".join(f"[{_integers(row)}]" for row in operator.reshape(self.size, -1) * 100)
            lines = [f"matrix in hundredths {rows}"]
        lines.append(f"In thousandths: radius {_integers(np.array([radius * 1000]))}")
        for name, row in zip(STATISTICS, np.reshape(statistics, (3, -1)), strict=True):
            lines.append(f"{name} {_integers(row * 1000)}")
        return "\n".join(lines)


Format = MatrixFormat | WindowFormat


def _integers(numbers: Floats) -> str:
    """Tokenizers spend a token on each digit and point, so whole numbers halve the prompt."""
    return " ".join(format(number, ".0f" if abs(number) < 1e6 else ".1e") for number in numbers)
