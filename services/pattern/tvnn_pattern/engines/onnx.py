"""Runs a compact classifier in this process, on ONNX Runtime."""

import numpy as np
import onnxruntime

from tvnn.cancellation import check_cancelled
from tvnn.errors import DamagedModelError
from tvnn.series.arrays import Floats, Integers

GRAPH_FILE = "classifier.onnx"
TOKENS_AT_ONCE = 4096

# For a caller who loaded ONNX Runtime before tvnn, and so before `tvnn.telemetry` could act.
onnxruntime.disable_telemetry_events()


class OnnxEngine:
    """Safe to share between threads."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise DamagedModelError("ONNX Runtime cannot load the classifier's graph.") from error
        self.nbytes = 2 * len(graph)  # Its embeddings are stored in half precision.

    def logits(self, ranks: Integers) -> Floats:
        """The labels' logits after each prompt, given as the ranks that its tokens stand for."""
        size, parts = max(1, TOKENS_AT_ONCE // ranks.shape[1]), []
        for at in range(0, len(ranks), size):
            check_cancelled()
            parts += self._session.run(None, {"ranks": ranks[at : at + size].astype(np.int64)})
        return np.concatenate(parts, dtype=np.float64)
