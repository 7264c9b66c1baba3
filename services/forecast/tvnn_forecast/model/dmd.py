"""The DMD step (Eq. 13), from plain tensor operations so that it exports to ONNX.

The paper takes a pseudo-inverse. That does not export, and it is ill-conditioned on smooth
segments, so we solve the ridge problem through a small Gram matrix, in float64.
"""

import torch
from jaxtyping import Float
from torch import Tensor


def solve(
    gram: Float[Tensor, "*batch n n"], right: Float[Tensor, "*batch n k"], size: int
) -> Float[Tensor, "*batch n k"]:
    """gram⁻¹ · right, by unrolled Gauss–Jordan elimination.

    A positive definite matrix needs no pivoting. `size` is n, given as a plain number so that
    the exporter unrolls the loop.
    """
    table = torch.cat([gram, right], dim=-1)
    identity = torch.eye(size, dtype=gram.dtype, device=gram.device)
    for index in range(size):
        at = slice(index, index + 1)
        column = table[..., at]
        row = table[..., at, :] / column[..., at, :]
        table = table - (column - identity[:, at]) @ row
    return table[..., size:]


def ridge_operator(
    before: Float[Tensor, "*batch pairs m"],
    after: Float[Tensor, "*batch pairs m"],
    ridge: float,
    *,
    pairs: int,
    size: int,
) -> Float[Tensor, "*batch m m"]:
    """The K that minimises ‖before · K − after‖² + λ‖K‖². States are rows, so y′ = y · K.

    λ is `ridge` times the mean diagonal of the Gram matrix, so K does not depend on the units.
    The Gram matrix is taken over the pairs or over the m coordinates, whichever are fewer.
    """
    x, y = before.double(), after.double()
    x_t = x.transpose(-1, -2)
    side = min(pairs, size)
    penalty = (x * x).sum(dim=(-1, -2), keepdim=True) * (ridge / side) + 1e-30
    damping = penalty * torch.eye(side, dtype=x.dtype, device=x.device)
    if size <= pairs:
        operator = solve(x_t @ x + damping, x_t @ y, side)
    else:
        operator = x_t @ solve(x @ x_t + damping, y, side)
    return operator.to(before.dtype)
