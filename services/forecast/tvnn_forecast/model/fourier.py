"""Segmentation and the Fourier split (section 2.3.1 of the paper)."""

from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor

Mask = Literal["original", "symmetric"]


def low_pass(length: int, alpha: float, mask: Mask) -> Float[Tensor, "length length"]:
    """Eq. 8 as a matrix: `low_pass(...) @ rows` is the global part, and the rest is local (Eq. 10).

    A filter of fixed length is linear, so the graph needs a product and no FFT. Both masks reach
    up to `alpha` cycles a row. The paper's original mask takes the top `alpha` of the complex bins,
    which are the negative frequencies only: the global part gets half of each slow wave and none
    of the mean. The symmetric mask keeps the mean and both bins of each conjugate pair.
    """
    bins = torch.arange(length)
    if mask == "original":
        kept = bins >= int((1 - alpha) * length)
    else:
        kept = torch.minimum(bins, length - bins) <= int(alpha * length)
    impulse_response = torch.fft.ifft(kept.double()).real.float()
    matrix: Tensor = impulse_response[(bins[:, None] - bins) % length]
    return matrix


def split(
    rows: Float[Tensor, "*batch length columns"], filter_matrix: Float[Tensor, "length length"]
) -> tuple[Float[Tensor, "*batch length columns"], Float[Tensor, "*batch length columns"]]:
    """Eq. 8-10: the global part and the local part, which sum to `rows`."""
    global_part = filter_matrix @ rows
    return global_part, rows - global_part


def segments(
    rows: Float[Tensor, "*batch length columns"], segment: int
) -> Float[Tensor, "*batch count segment columns"]:
    """Whole segments that end at the newest row. Older rows that fill no segment are dropped."""
    *batch, length, columns = rows.shape
    count = length // segment
    return rows[..., length - count * segment :, :].reshape(*batch, count, segment, columns)
