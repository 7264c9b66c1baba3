"""A torch module as an ONNX graph, and the check that the two agree."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tvnn.errors import TvnnError

TOLERANCE = 5e-3
"""Of each result's size. float32 sums in another order differ by far less."""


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


@torch.no_grad()
def check(
    module: nn.Module, run: Callable[..., list[NDArray[Any]]], inputs: Mapping[str, Tensor]
) -> None:
    """Their first outputs must agree on most series: a flat or diverging one magnifies rounding."""
    found = run(**{name: value.numpy() for name, value in inputs.items()})[0]
    expected = module(*inputs.values())[0].numpy()
    with np.errstate(all="ignore"):
        alike = found.shape == expected.shape and np.abs(found - expected).max(axis=(1, 2)) <= (
            TOLERANCE * np.abs(expected).max(axis=(1, 2)) + 1e-100
        )
    if np.mean(alike) <= 0.5:
        raise TvnnError(
            "ONNX Runtime and torch disagree on the model, so it was not written. "
            "Install the versions in constraints.txt, or try another seed.",
            code="export_mismatch",
        )
