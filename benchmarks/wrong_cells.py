"""What one wrong cell in each column, or other units, cost a model on the suite."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import gmean

from benchmarks.accuracy import tasks_of
from benchmarks.product import in_process, trained_on
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Array, rolling_pinball

ERRORS = {
    "−1": lambda values: -1,
    "−999": lambda values: -999,
    "30 times the maximum": lambda values: 30 * values.max(axis=0),
    "0": lambda values: 0,
    "3 times the maximum": lambda values: 3 * values.max(axis=0),
}
AGES = (1, 5, 40)
FACTORS = (1e-9, 1 / 18, 1e12)


def spoil(error: str, age: int, values: Array) -> None:
    values[-age] = ERRORS[error](values)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--trained", action="store_true", help="train on the clean rows first")
    options = parser.parse_args()
    tasks = [task for task, _ in tasks_of(options.data, "suite")]
    models = [trained_on(task, seed=0)[0] if options.trained else None for task in tasks]
    clean = [*map(in_process, tasks, models)]
    losses = np.array([*map(rolling_pinball, tasks, clean)])
    rows = []
    for error in ERRORS:
        rows.append([error])
        for age in AGES:
            made = [*map(partial(in_process, spoil=partial(spoil, error, age)), tasks, models)]
            ratios = [*map(rolling_pinball, tasks, made)] / losses
            rows[-1].append(f"{gmean(ratios):.3f} ({ratios.max():.2f})")
    print_table(
        "Pinball loss ÷ that of clean input: the geometric mean (and the worst task)",
        ["The wrong value", *(f"Row {age} from the end" for age in AGES)],
        rows,
    )
    gaps = []
    for task, model, made in zip(tasks, models, clean, strict=True):
        for factor in FACTORS:
            other = replace(task, data=replace(task.data, values=task.data.values * factor))
            apart = in_process(other, model)["quantiles"] / factor - made["quantiles"]
            gaps.append((np.abs(apart) / np.ptp(task.data.values, axis=0)[:, None]).max())
    print(f"Other units move a quantile by at most {max(gaps):.1e} of its column's range.")


if __name__ == "__main__":
    main()
