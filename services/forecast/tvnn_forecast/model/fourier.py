"""Segmentation and the Fourier split (section 2.3.1 of the paper)."""

import math
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor, nn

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


def cosines(length: int, count: int) -> Float[Tensor, "length count"]:
    """The slowest waves of the Fourier series of a mirrored block, orthonormal.

    Mirroring spares the filter the jump between a block's two ends.
    """
    times = (torch.arange(length) + 0.5) / length
    waves = torch.cos(math.pi * times[:, None] * torch.arange(min(count, length)))
    return waves / waves.square().sum(dim=0).sqrt()


def recent_basis(rows: int, alpha: float) -> Float[Tensor, "rows waves"]:
    """Eq. 8-10 on a short window: its newer half whole, and the older one up to `alpha`."""
    older = cosines(rows // 2, max(1, round(alpha * rows)))
    basis: Tensor = torch.block_diag(older, torch.eye(rows // 2))  # type: ignore[no-untyped-call]
    return basis


class FourierSplit(nn.Module):
    """Eq. 8-10 on segments that double in length going back, so that the far past costs little."""

    basis: Tensor
    sizes: Tensor

    def __init__(self, rows: int, waves: int = 12) -> None:
        super().__init__()
        lengths = [2**power for power in range(rows.bit_length() - 2, 2, -1)] + [8]
        basis = torch.block_diag(*(cosines(n, min(waves, n // 2)) for n in lengths))  # type: ignore[no-untyped-call]
        self.register_buffer("basis", basis, persistent=False)
        self.register_buffer("sizes", 2 * basis.abs().amax(dim=0), persistent=False)

    def forward(
        self, rows: Float[Tensor, "*batch rows"]
    ) -> tuple[Float[Tensor, "*batch waves"], Float[Tensor, "*batch rows"]]:
        """The global part, as the size of each slow wave; and the local part, which is the rest."""
        basis = self.basis[-rows.shape[-1] :]
        slow = rows @ basis
        return slow * self.sizes, rows - slow @ basis.T
