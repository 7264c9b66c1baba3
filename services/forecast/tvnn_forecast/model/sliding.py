"""Sliding sums as matrix products on blocks of rows, which ONNX Runtime does quickly."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional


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
    rows: Float[Tensor, "batch padded"],
    width: int,
    block: int = 8,
) -> Float[Tensor, "batch k width"]:
    """The weighted sums of the windows that start at each row, but for the last `width` rows."""
    span, (batch, count, _) = width + block, weights.shape
    by_offset = weights.reshape(batch, count, -1, block).transpose(2, 3).flatten(1, 2)
    sums = (by_offset @ _windows(rows, width, block)).reshape(batch, count, block * span)
    aligned = functional.pad(sums, (0, block)).reshape(batch, count, block, span + 1)
    return aligned.sum(dim=2)[..., :width]


def _windows(rows: Tensor, width: int, block: int) -> Tensor:
    """[..., blocks, width + block]: each block of rows, with the `width` rows that follow it."""
    if not torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return rows.unfold(-1, width + block, block).contiguous()  # Quicker, but does not export.
    blocks, reach = rows.reshape(*rows.shape[:-1], -1, block), width // block
    index = torch.arange(blocks.shape[-2] - reach)[:, None] + torch.arange(reach + 1)
    chosen = blocks.index_select(rows.dim() - 1, index.flatten())
    return chosen.reshape(*rows.shape[:-1], -1, width + block)


def pad_edge(rows: Float[Tensor, "*batch rows"], count: int) -> Float[Tensor, "*batch longer"]:
    """With `count` copies of the first row before it."""
    return torch.cat([rows[..., :1] + rows.new_zeros(count), rows], dim=-1)


def decay_weights(time_constants: tuple[float, ...], rows: int) -> Float[Tensor, "n rows"]:
    """Exponential weights that are 1 at the newest row, for each time constant."""
    return torch.exp(-torch.arange(rows - 1, -1, -1) / torch.tensor(time_constants)[:, None]).clamp(
        1e-12
    )
