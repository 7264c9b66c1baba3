"""Sliding sums as matrix products on blocks of rows, which ONNX Runtime does quickly."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.weights import CONTEXT


def sliding_dot(
    kernels: Float[Tensor, "*#batch k width"],
    rows: Float[Tensor, "*batch padded"],
    width: int,
    block: int = 16,
) -> Float[Tensor, "*batch k rows"]:
    """Each kernel against the window that ends at each row, but for the first `width` rows."""
    span = width + block
    # Repeating a line and cutting it one cell shorter shifts each copy by one more cell.
    repeated = functional.pad(kernels, (1, block)).repeat(*[1] * (kernels.dim() - 1), block)
    shifted = repeated[..., : block * span].reshape(*kernels.shape[:-2], -1, span)
    sums = _windows(rows, width, block) @ shifted.transpose(-1, -2)
    return sums.reshape(*sums.shape[:-1], -1, block).transpose(-2, -3).flatten(-2)


def average_windows(
    weights: Float[Tensor, "batch k rows"],
    signals: Float[Tensor, "batch n padded"],
    width: int,
    block: int = 16,
) -> Float[Tensor, "batch k sums"]:
    """The weighted sums of the windows that start at each row, but for the last `width` rows."""
    span, (batch, count, _), n = width + block, weights.shape, signals.shape[1]
    by_offset = weights.reshape(batch, count, -1, block).transpose(2, 3).flatten(1, 2)
    sums = (by_offset[:, None] @ _windows(signals, width, block)).reshape(batch, n, count, -1)
    aligned = functional.pad(sums, (0, block)).reshape(batch, n, count, block, span + 1)
    return aligned.sum(dim=3)[..., :width].transpose(1, 2).flatten(2)


def _windows(rows: Tensor, width: int, block: int) -> Tensor:
    """[..., blocks, width + block]: each block of rows, with the `width` rows that follow it."""
    if not torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return rows.unfold(-1, width + block, block).contiguous()  # Quicker, but does not export.
    blocks, reach = rows.reshape(*rows.shape[:-1], -1, block), width // block
    index = (torch.arange(CONTEXT // block)[:, None] + torch.arange(reach + 1)).flatten()
    chosen = blocks.index_select(rows.dim() - 1, index[: (blocks.shape[-2] - reach) * (reach + 1)])
    return chosen.reshape(*rows.shape[:-1], -1, width + block)


def pad_edge(rows: Float[Tensor, "*batch rows"], count: int) -> Float[Tensor, "*batch longer"]:
    """With `count` copies of the first row before it."""
    return functional.pad(rows, (count, 0), mode="replicate")


def add_buffers(module: nn.Module, **constants: Tensor) -> None:
    """They go with the module to its device, and are not saved with its weights."""
    for name, value in constants.items():
        module.register_buffer(name, value, persistent=False)


def decay_weights(time_constants: tuple[float, ...], rows: int) -> Float[Tensor, "n rows"]:
    """Exponential weights that are 1 at the newest row, for each time constant."""
    return torch.exp(-torch.arange(rows - 1, -1, -1) / torch.tensor(time_constants)[:, None]).clamp(
        1e-12
    )
