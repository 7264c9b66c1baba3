"""Trained models on simulated input that leaves what they were trained on, with and without the
check that they make on each request."""

from collections.abc import Iterator

import numpy as np

from benchmarks.report import print_table
from benchmarks.tasks import Array
from tests.series import frame, trained
from tvnn_forecast.examples.simulate import simulate
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query
from tvnn_forecast.inference.runners.quantile import QuantileRunner
from tvnn_forecast.training.train import UNSTORED

HORIZON = 10
DECILES = np.arange(1, 10) / 10

Cases = dict[str, list[Array]]
"""Each array is a request's rows, and then `HORIZON` more."""


def families(random: np.random.Generator) -> Iterator[tuple[str, list[Array], Cases]]:
    """Each with its training series."""

    def changed(values: Array, after: Array) -> list[Array]:
        joined = np.concatenate([values[: -len(after)], after])
        return [joined[:stop] for stop in range(len(values) - 60 + HORIZON + 1, len(values), 2)]

    wave = 10 + np.sin(np.arange(760) / 3.5) + random.normal(scale=0.02, size=760)
    for name, values in ("Wave", wave), ("Lorenz", simulate("gene", 1500, 1).values):
        last, spread = values[-60:], values.std(axis=0)
        afters = {
            "as before": last,
            "a step of 1.5 SD": last + 1.5 * spread,
            "noise of 0.3 SD": last + 0.3 * spread * random.normal(size=last.shape),
            "stopped": last[:1] + 0.03 * spread * random.normal(size=last.shape),
        }
        yield name, [values[:-160]], {k: changed(values, after) for k, after in afters.items()}

    def wells(height: float = 1, pace: float = 1, until: int = 40) -> list[Array]:
        rates, hours = pace * random.uniform(0.3, 0.5, (24, 1)), np.arange(40).clip(max=until)
        curves = 0.05 + height / (1 + 150 * np.exp(-rates * hours))
        return list(curves + random.normal(scale=0.002, size=curves.shape))

    plates = {
        "as before": wells(),
        "blank": wells(height=0),
        "a third as fast": wells(pace=1 / 3),
        "stopped at hour 8": wells(until=8),
    }
    cases = {k: [w[: at + HORIZON] for w in p for at in (10, 14, 20)] for k, p in plates.items()}
    yield "Wells", wells(), cases


def scores(model: Forecaster, cases: list[Array]) -> tuple[float, float]:
    """The pinball loss, and what the 80% band covers."""
    queries = [Query(frame(each[:-HORIZON]), HORIZON, DECILES.tolist()) for each in cases]
    made = [each.quantiles.T for each in pipeline.forecast(model, queries)]  # type: ignore[union-attr]
    misses = np.array([frame(each[-HORIZON:]).values.T for each in cases])[..., None] - made
    inside = (misses[..., 0] >= 0) & (misses[..., -1] <= 0)
    return (misses * (DECILES - (misses < 0))).mean(), inside.mean()


def main() -> None:
    rows = []
    for family, series, inputs in families(np.random.default_rng(0)):
        frames = [frame(each, str(at)) for at, each in enumerate(series)]
        model = trained(frames, HORIZON, steps=None)
        models = load_base(), QuantileRunner(UNSTORED, model.card, model.files), model.forecaster()
        for name, cases in inputs.items():
            found = [scores(each, cases) for each in models]
            cells = (f"{loss / found[0][0]:.2f} ({covered:.0%})" for loss, covered in found)
            rows.append([f"{family}, {name}", *cells])
    title = "Pinball loss ÷ tvnn/base's (and what the 80% band covers)"
    print_table(title, ["", "`tvnn/base`", "Trained, unchecked", "Trained"], rows)


if __name__ == "__main__":
    main()
