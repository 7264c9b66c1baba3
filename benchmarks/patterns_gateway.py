"""The gateway's median latency, as a ratio to calling vLLM directly with the same prompts.

python -m benchmarks.patterns_gateway

The compact base is the hardest case: vLLM answers soonest, so the gateway's share is largest.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.patterns_base import add_options, behind_gateway, proteomics_classifier
from benchmarks.report import command_line, print_table
from benchmarks.served import Caller, on_the_wire
from tvnn.store import Store
from tvnn_pattern.classifier import Classifier
from tvnn_pattern.engines.vllm import completion_body
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings

ROUNDS_OF_BATCH = {1: 300, 32: 30}


def main() -> None:
    parser = command_line(__doc__, data=False)
    add_options(parser)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(options.store or Path(scratch))
        stored, matrices, _ = proteomics_classifier(store, TuneSettings(base=COMPACT))
        classifier = Classifier.load(stored)
        random = np.random.default_rng(0)

        def fresh(count: int) -> list:
            """No prompt comes twice, so that no cache can favour the second caller."""
            return [
                matrices[index].model_copy(
                    update={"matrix": random.normal(matrices[index].matrix, 0.3).tolist()}
                )
                for index in random.integers(len(matrices), size=count)
            ]

        with behind_gateway(options.program, store, stored) as (gateway, port):
            callers = Caller(port), Caller(gateway.port)
            for batch, rounds in ROUNDS_OF_BATCH.items():
                seconds = np.empty((rounds, 2))
                for turn in range(rounds):
                    prompts = classifier.prompts(fresh(batch))
                    body = completion_body(
                        str(stored.ref), prompts, classifier.protocol.label_tokens
                    )
                    requests = (
                        on_the_wire("/v1/completions", body),
                        on_the_wire(
                            "/classify-pattern",
                            {"matrices": [m.model_dump() for m in fresh(batch)]},
                        ),
                    )
                    for side in random.permutation(2):
                        started = time.perf_counter()
                        callers[side].call(requests[side])
                        seconds[turn, side] = time.perf_counter() - started
                direct, fronted = 1000 * np.median(seconds, axis=0)
                rows.append([batch, direct, fronted, fronted / direct])
    print_table("Median latency", ["Matrices", "vLLM, ms", "Gateway, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
