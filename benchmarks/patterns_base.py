"""Tunes a base on Proteomics, merges it, serves it with vLLM, and scores it on later rows.

python -m benchmarks.patterns_base Qwen/Qwen2-0.5B-Instruct

Exits with 1 if vLLM and the embedded engine differ by more than 0.001 in any probability.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.patterns import classify, cut, truth_of
from benchmarks.report import print_table
from tests.pattern.made_up import probabilities
from tests.pattern.vllm_server import vllm_server
from tests.processes import Running, free_port, serving
from tvnn.progress import showing
from tvnn.series.frame import Frame
from tvnn.store import Store, StoredModel
from tvnn_forecast.examples.simulate import simulate
from tvnn_library.tuning import Classifier, tune
from tvnn_pattern.classifier import card_of
from tvnn_pattern.tuning.settings import DEFAULT_STEPS, TuneSettings

TOLERANCE = 1e-3


def add_options(parser: argparse.ArgumentParser) -> None:
    program = os.environ.get("TVNN_TEST_VLLM", "vllm")
    parser.add_argument("--program", default=program, help="vLLM's program")
    parser.add_argument("--store", type=Path, help="keeps the tuned model, to tune it only once")


def proteomics_classifier(store: Store, settings: TuneSettings) -> tuple[Classifier, Frame]:
    """The classifier, and the rows after those that it saw."""
    earlier, [later] = cut([simulate("proteomics", 3600, labels=True)])
    name, wanted = "base-check", {"base": settings.base, "steps": settings.steps}
    for each in store.versions("classifier", name):
        if wanted.items() <= each.meta.items():
            return Classifier(store, each, card_of(each), []), later
    with showing(f"Tuning {settings.base}") as report:
        return tune(store, None, earlier, name, settings, report), later


@contextmanager
def behind_gateway(
    program: str, store: Store, stored: StoredModel, **env: object
) -> Iterator[tuple[Running, int]]:
    """The gateway, and vLLM's own port."""
    port = free_port()
    with (
        vllm_server(program, store.root, str(stored.ref), port),
        serving(
            "pattern", store.root, "--vllm-url", f"http://127.0.0.1:{port}", env=env
        ) as gateway,
    ):
        yield gateway, port


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="a hub id, a folder, or compact")
    parser.add_argument("--steps", type=int, default=DEFAULT_STEPS)
    add_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(options.store or Path(scratch))
        settings = TuneSettings(base=options.base, steps=options.steps)
        tuned, later = proteomics_classifier(store, settings)
        print(tuned.to_text())
        embedded, request = classify([later], tuned), {"series": later.to_series().model_dump()}
        with behind_gateway(options.program, store, tuned.stored, TVNN_VLLM_TIMEOUT=120) as (
            gateway,
            _,
        ):
            reply = gateway.client.post("/classify-pattern", json=request, timeout=None)
    served, truth = reply.raise_for_status().json()["patterns"], truth_of(embedded, [later])
    f1 = f1_score(truth, [each["label"] for each in served], average="macro")
    error = np.abs(probabilities(served) - probabilities(map(dict, embedded.patterns))).max()
    print_table(
        "\nThrough vLLM, on later rows",
        ["Base", "Steps", "Segments", "Macro-F1", "Largest difference from embedded"],
        [[options.base, options.steps, len(truth), f"{f1:.3f}", f"{error:.1e}"]],
    )
    sys.exit(int(error > TOLERANCE))


if __name__ == "__main__":
    main()
