"""Runs an exported graph. The only module that imports ONNX Runtime."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tvnn.errors import DamagedModelError

CELLS_IN_RUN = 100_000
"""A larger batch runs in parts, which keeps its working memory small and in the cache."""

# For a caller who loaded ONNX Runtime before tvnn, and so before `tvnn.telemetry` could act.
onnxruntime.disable_telemetry_events()


class Graph:
    """Safe to share between threads."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Requests run side by side; one is too small to split.
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False  # An arena would keep its largest batch's memory.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise DamagedModelError("ONNX Runtime cannot load its graph") from error
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def run(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Inputs and outputs have the batch first. Inputs that the graph ignores are dropped."""
        context = inputs["context"]
        size = max(1, CELLS_IN_RUN * len(context) // context.size)
        parts = [
            self._session.run(self._outputs, {n: inputs[n][at : at + size] for n in self._inputs})
            for at in range(0, len(context), size)
        ]
        if len(parts) == 1:
            return list(parts[0])
        return [np.concatenate(output) for output in zip(*parts, strict=True)]
