"""The gateway's median latency, as a ratio to calling vLLM directly with the same prompts.

python -m benchmarks.patterns_gateway

`tvnn/patterns` is the hardest case: vLLM answers soonest, so the gateway's share is largest.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.patterns_base import add_options, behind_gateway
from benchmarks.report import command_line, print_table
from benchmarks.served import Caller, on_the_wire
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_pattern.classifier import Classifier, built_in
from tvnn_pattern.engines.vllm import completion_body

ROUNDS_OF_BATCH = {1: 300, 32: 30}


def main() -> None:
    parser = command_line(__doc__, data=False)
    add_options(parser)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(options.store or Path(scratch))
        stored, random = built_in(), np.random.default_rng(0)
        classifier = Classifier.load(stored)

        def fresh(count: int) -> Frame:
            """A window in each column. None comes twice, so no cache can favour either caller."""
            return Frame.from_values(
                map(str, range(count)), random.normal(size=(256, count)).round(2)
            )

        with behind_gateway(options.program, store, stored) as (gateway, port):
            callers = Caller(port), Caller(gateway.port)
            for batch, rounds in ROUNDS_OF_BATCH.items():
                seconds = np.empty((rounds, 2))
                for turn in range(rounds):
                    encoded = classifier.of_series([fresh(batch)]).encoded
                    prompts = classifier.protocol.format.write(encoded)
                    body = completion_body(
                        str(stored.ref), prompts, classifier.protocol.label_tokens
                    )
                    requests = (
                        on_the_wire("/v1/completions", body),
                        on_the_wire(
                            "/classify-pattern", {"series": fresh(batch).to_series().model_dump()}
                        ),
                    )
                    for side in random.permutation(2):
                        started = time.perf_counter()
                        callers[side].call(requests[side])
                        seconds[turn, side] = time.perf_counter() - started
                direct, fronted = 1000 * np.median(seconds, axis=0)
                rows.append([batch, direct, fronted, fronted / direct])
    print_table("Median latency", ["Windows", "vLLM, ms", "Gateway, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
