"""The page's built-in examples. They are simulated, so no data ships with the product."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tvnn.errors import NotFoundError, quote, quote_some
from tvnn.series.frame import Frame
from tvnn.series.step import Step
from tvnn.tables.write import frame_csv
from tvnn_forecast.examples.everyday import clock_genes, growth_plate, weekly_cases
from tvnn_forecast.examples.simulate import SystemName, simulate

ROWS = 2500
PAPER_SETS: tuple[SystemName, ...] = ("gene", "proteomics")
"""The examples that have labels. The demo has a forecaster and a classifier for each."""
TRAINING_ROWS = 2000
"""The demo trains on these, which leaves rows that its models can be scored on."""


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    time_name: str
    make: Callable[[], Frame]


def _paper_set(name: SystemName) -> Frame:
    frame = simulate(name, rows=ROWS, labels=True)
    # Steps as times, which is how the example's CSV reads.
    return replace(frame, axis=replace(frame.axis, step=Step(kind="number", unit="")))


EXAMPLES = {
    "cases": Example("Weekly cases", "six winters of influenza and RSV", "week_end", weekly_cases),
    "plate": Example("Growth plate", "12 wells at four doses of a drug", "time_h", growth_plate),
    "clock": Example("Clock genes", "6 clock genes and 2 controls, hourly", "time_h", clock_genes),
    "gene": Example(
        "Gene expression",
        "3 genes that switch between a stable state and chaos",
        "step",
        partial(_paper_set, "gene"),
    ),
    "proteomics": Example(
        "Protein levels",
        "32 noisy proteins that follow one oscillation",
        "step",
        partial(_paper_set, "proteomics"),
    ),
}


def example(name: str) -> Frame:
    """An example's rows. Those of the paper's sets are labelled with their regimes."""
    if name not in EXAMPLES:
        raise NotFoundError(f"There is no example {quote(name)}. Examples: {quote_some(EXAMPLES)}.")
    return EXAMPLES[name].make()


def example_csv(name: str) -> str:
    return frame_csv(replace(example(name), labels=None), EXAMPLES[name].time_name)
