"""The page's built-in examples. They are simulated, so no data ships with the product."""

from dataclasses import dataclass, replace
from functools import cache

from tvnn.errors import NotFoundError, quote, quote_some
from tvnn.series.frame import Frame
from tvnn.series.step import Step
from tvnn_forecast.examples.simulate import SystemName, simulate

ROWS = 2500
PAPER_SETS: tuple[SystemName, ...] = ("gene", "proteomics")
"""The examples that have labels. The demo has a forecaster and a classifier for each."""
TRAINING_ROWS = 2000
"""The demo trains on these, which leaves rows that its models can be scored on."""


@dataclass(frozen=True)
class Example:
    name: SystemName
    title: str
    description: str


EXAMPLES = (
    Example("gene", "Gene expression", "3 genes that switch between a stable state and chaos"),
    Example("proteomics", "Protein levels", "32 noisy proteins that follow one oscillation"),
)


@cache
def example(name: str) -> Frame:
    """An example's rows, labelled with their regimes."""
    for known in EXAMPLES:
        if known.name == name:
            frame = simulate(known.name, rows=ROWS, labels=True)
            # Steps as times, which is how the example's CSV reads.
            return replace(frame, axis=replace(frame.axis, step=Step(kind="number", unit="")))
    names = quote_some(known.name for known in EXAMPLES)
    raise NotFoundError(f"There is no example {quote(name)}. Examples: {names}.")
