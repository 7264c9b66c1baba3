"""What the pipeline asks of a model, whichever graphs it has. `runners/` implements it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from tvnn.schemas.common import ModelRef, Notice
from tvnn.series.arrays import Flags, Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference.card import FINGERPRINTS, GraphSpec, ModelCard
from tvnn_forecast.inference.context import Arrays, Context
from tvnn_forecast.inference.covariate_effects import FULL
from tvnn_forecast.inference.fingerprints import Fingerprints
from tvnn_forecast.inference.operators import Operators

Levels = tuple[float, ...]


class Forecaster(ABC):
    """Holds no state between calls, so threads may share one."""

    covariate_solver = FULL

    def __init__(self, ref: ModelRef, spec: GraphSpec, files: Mapping[str, bytes]) -> None:
        self.ref, self.spec = ref, spec
        self.card = spec if isinstance(spec, ModelCard) else None
        """What it was trained on. `tvnn/base` has none: it takes any columns, at any step."""
        stored = files.get(FINGERPRINTS)
        self.fingerprints = Fingerprints.load(stored) if stored is not None else None
        """Of its training rows. `tvnn/base` has seen none, and format 1 did not store them."""
        self.nbytes, self._files = sum(map(len, files.values())), files

    def __reduce__(self) -> tuple[object, ...]:
        """It travels to another process, such as a Dask worker, as its files."""
        return type(self), (self.ref, self.spec, dict(self._files))

    @property
    def checks(self) -> int:
        """The earlier origins from which it also forecasts, on each request."""
        return 0

    def columns_of(self, frame: Frame) -> tuple[str, ...]:
        """Those that it would read of this series."""
        return (self.card or frame).columns

    @abstractmethod
    def context(self, frame: Frame) -> Context:
        """Checks the series, and cuts its newest rows."""

    @abstractmethod
    def run(self, columns: tuple[str, ...], inputs: Arrays, horizon: int, levels: Levels) -> Arrays:
        """Forecasts a batch. Every input and output has the series first.

        The pipeline adds the input `signed` [series, columns]. The outputs include

        - `quantiles` [series, 1 + levels, horizon, columns], in the user's units, the median first;
        - `floored` [series, columns]: whether it keeps a column above zero;
        - `local_weight`, the DMD module's share of each forecast;
        - `bounded` and `diverged`: whether its growth was bounded, and whether it is not finite.
        """

    @abstractmethod
    def notices(self, context: Context, outputs: Arrays, levels: Levels) -> list[Notice]:
        """About one series' part of a run."""

    @abstractmethod
    def newest_operator(self, context: Context, outputs: Arrays) -> Operators:
        """The Koopman matrix that leads into the last segment of the series."""

    @abstractmethod
    def operators(self, frame: Frame, stride: int | None = None) -> Operators:
        """One for each segment with enough rows behind it, from those rows and earlier ones."""


class BlockForecaster(Forecaster):
    """One whose context of a complete series is only a cut, so that a block needs just one."""

    @abstractmethod
    def block_inputs(self, context: Context, past: Floats) -> Arrays:
        """From the first series' context, and the newest rows of all: [series, rows, columns]."""

    @abstractmethod
    def notice_flags(self, context: Context, outputs: Arrays) -> Flags:
        """[series, any]. In a block, series with the same flags have the same `notices`."""
