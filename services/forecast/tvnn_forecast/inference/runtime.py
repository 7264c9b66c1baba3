"""Runs an exported graph. The only module that imports ONNX Runtime."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tvnn.cancellation import check_cancelled
from tvnn.errors import DamagedModelError

CELLS_IN_RUN = 100_000
"""A larger batch runs in parts, which keeps its working memory small and in the cache."""

# For a caller who loaded ONNX Runtime before tvnn, and so before `tvnn.telemetry` could act.
onnxruntime.disable_telemetry_events()


def with_constants_folded(graph: bytes) -> bytes:
    """In standard operators alone. Such a graph opens sooner."""
    with tempfile.TemporaryDirectory() as folder:
        options, file = onnxruntime.SessionOptions(), Path(folder, "graph.onnx")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.log_severity_level = str(file), 4
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return file.read_bytes()


class Graph:
    """Safe to share between threads."""

    def __init__(self, graph: bytes, keep_memory: bool = False) -> None:
        """With `keep_memory`, runs are quicker, and the largest one's memory stays in use."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Requests run side by side; one is too small to split.
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = keep_memory
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise DamagedModelError("ONNX Runtime cannot load its graph") from error
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def run(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Inputs that the graph ignores are dropped."""
        check_cancelled()
        return list(self._session.run(self._outputs, {name: inputs[name] for name in self._inputs}))

    def run_in_parts(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """For a graph whose inputs and outputs all have the batch first."""
        first = next(iter(inputs.values()))
        size = max(1, CELLS_IN_RUN * len(first) // first.size)
        parts = [
            self.run(**{name: value[at : at + size] for name, value in inputs.items()})
            for at in range(0, len(first), size)
        ]
        if len(parts) == 1:
            return parts[0]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]
