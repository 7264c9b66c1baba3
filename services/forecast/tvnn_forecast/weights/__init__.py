"""The files of `tvnn/base`, and the sizes that are fixed in them. `tvnn pretrain` writes them."""

from pathlib import Path

FOLDER = Path(__file__).parent
GRAPH = "base.onnx"
OPERATOR_GRAPH = "operator.onnx"
WEIGHTS = "base.safetensors"
SPEC = "base.json"
"""The graphs' interface and sizes, by which they are served. Those below are for torch alone."""

CONTEXT = 1024
"""The most rows that it reads."""
LEAST_ROWS = 4
STEPS = 64
"""The rows that one run forecasts. A context is padded to a multiple of this."""
CENTRAL = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)
TAIL = (0.001, 0.004, 0.01, 0.025, 0.05)
KNOTS = (*TAIL, *CENTRAL, *(1 - level for level in reversed(TAIL)))
"""The levels whose quantiles it learns. Others are interpolated."""
OPERATOR_SIZE = 8
"""Of the largest Koopman matrix that it reports."""
