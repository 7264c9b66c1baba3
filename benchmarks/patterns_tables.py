"""Our Tables 6 and 7, with the compact base: means over seeds, and paired t-tests.

python -m benchmarks.patterns_tables
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

import tvnn_forecast
import tvnn_pattern
from benchmarks.cache import cached, source_hash
from benchmarks.report import command_line, print_table
from tvnn.schemas.common import KoopmanMatrix
from tvnn.schemas.training import Recipe, TrainSettings
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.examples.simulate import SystemName, simulate
from tvnn_forecast.inference.card import SERVING_ARRAYS
from tvnn_forecast.inference.runners.point_arrays import ServingArrays
from tvnn_forecast.training.train import TrainedModel, train
from tvnn_library.segments import labelled_matrices
from tvnn_pattern.prompt import Form
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings
from tvnn_pattern.tuning.tune import tune_classifier

ROWS = 3600  # The paper's 450 segments.
SETS = ("proteomics", "gene")
PROMPTS = {"default": ("default", "paper"), "paper": ("paper",)}  # For each recipe.
METHODS = ("language model", "random forest", "MLP")
MEASURES = ("precision", "recall", "f1", "auprc")
TITLES = ("Precision", "Recall", "F1", "AUPRC")


def plus(koopman: KoopmanMatrix, operator: Floats) -> KoopmanMatrix:
    matrix = np.add(koopman.matrix, operator)
    radius = float(np.abs(np.linalg.eigvals(matrix)).max())
    return koopman.model_copy(update={"matrix": matrix.tolist(), "spectral_radius": radius})


def global_operator(model: TrainedModel, training: Frame) -> Floats:
    """K^g in the local operators' coordinates. For the default recipe, their mean in training."""
    if model.card.recipe == "paper":
        return ServingArrays.load(model.files[SERVING_ARRAYS]).global_operator.T
    return model.forecaster().operators(training).matrices.mean(axis=0)


def run(name: SystemName, recipe: Recipe, seed: int, epochs: int) -> dict[str, Floats]:
    """For each prompt, scores as [K^l or K^g + K^l, method, measure]. A seed sets the data too."""
    frame = simulate(name, ROWS, seed, labels=True)
    settings = TrainSettings(horizon=16, recipe=recipe, seed=seed, steps=0, epochs=epochs)
    training = frame.head(int(0.7 * ROWS))
    model = train([training], settings)
    forecaster = model.forecaster()
    local, operator = (
        forecaster.operators(frame, 1).koopman(described=False),
        global_operator(model, training),
    )
    summed = [plus(matrix, operator) for matrix in local]

    def scores(matrices: Sequence[KoopmanMatrix], form: Form) -> list[list[float]]:
        data = labelled_matrices(forecaster, [frame], form)  # One for each row, as `local` is.
        # The paper teaches no mirror images.
        data = replace(data, features=data.format.of_matrices(matrices), mirrored=None)
        tuning = TuneSettings(base=COMPACT, seed=seed, refit=False)
        methods = tune_classifier(data, tuning).card.report.methods
        return [[getattr(methods[method], each) for each in MEASURES] for method in METHODS]

    return {form: np.array([scores(local, form), scores(summed, form)]) for form in PROMPTS[recipe]}


def compared(ours: Floats, other: Floats) -> str:
    """The other's mean, and the p-value of its difference from ours."""
    gaps = ours - other
    p = "–" if np.ptp(gaps) < 1e-9 else f"{ttest_rel(ours, other).pvalue:.2g}"
    return f"{other.mean():.3f} (p {p})"


def spread(values: Floats) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1):.3f}"


def main() -> None:
    parser = command_line(__doc__, data=False)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--epochs", type=int, default=30, help="paper recipe; the paper has 300")
    parser.add_argument("--recipes", nargs="+", choices=PROMPTS, default=["default"])
    options = parser.parse_args()
    folders = [Path(package.__file__).parent for package in (tvnn_forecast, tvnn_pattern)]
    code = source_hash([Path(__file__), *sorted(p for each in folders for p in each.rglob("*.py"))])
    sixth, seventh = [], []
    for name, recipe in product(SETS, options.recipes):
        keys = [(name, recipe, seed, options.epochs) for seed in range(options.seeds)]
        runs = [cached(f"{name}-patterns", (key, code), lambda key=key: run(*key)) for key in keys]
        for form in PROMPTS[recipe]:
            local, summed = np.stack([each[form] for each in runs], axis=-1)
            head = [name, recipe, form]
            pairs = [(spread(local[0, i]), compared(local[0, i], summed[0, i])) for i in (2, 3)]
            sixth.append([*head, *pairs[0], *pairs[1]])
            seventh.append([*head, METHODS[0], *map(spread, local[0])])
            for method, scores in zip(METHODS[1:], local[1:], strict=True):
                seventh.append(["", "", "", method, *map(compared, local[0], scores)])
    head = ["Set", "Recipe", "Prompt"]
    columns = [f"{title}, {k}" for title in TITLES[2:] for k in ("K^l", "K^g + K^l")]
    print_table(f"Table 6: mean ± SD of {options.seeds} seeds", [*head, *columns], sixth)
    print_table("Table 7: on K^l", [*head, "Method", *TITLES], seventh)


if __name__ == "__main__":
    main()
