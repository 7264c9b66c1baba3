"""A torch module as an ONNX graph."""

import io
import warnings
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn


@torch.no_grad()
def trace(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    free_axes: Mapping[str, Sequence[str]],
) -> bytes:
    """`free_axes` names the leading axes of each input whose sizes may vary."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a second where torch.export takes twenty.
        # It warns that sizes may be baked in: callers check the graph on inputs of other sizes.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=20,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: dict(enumerate(axes)) for name, axes in free_axes.items()},
        )
    return file.getvalue()
