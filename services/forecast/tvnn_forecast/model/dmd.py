"""The DMD step (Eq. 13), from plain tensor operations so that it exports to ONNX.

The paper takes a pseudo-inverse. That does not export, and it is ill-conditioned on smooth
segments, so we solve the ridge problem through a small Gram matrix.
"""

import torch
from jaxtyping import Float
from torch import Tensor

ROUNDING = 1e-5
"""Added to the Gram matrix's diagonal, as a share of it, so that float32 is enough."""
SQUARINGS = 12
"""Stopping there acts as a further ridge, of about a thousandth of the diagonal."""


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


def fit_operator(
    before: Float[Tensor, "*batch m pairs"],
    after: Float[Tensor, "*batch k pairs"],
    weights: Float[Tensor, "*#batch 1 #pairs"],
    ridge: Float[Tensor, "*#batch 1 #m"],
    size: int,
) -> Float[Tensor, "*batch m k"]:
    """The K that minimises the weighted squares of y · K − y′, plus its rows' times `ridge`."""
    moments = (before * weights) @ torch.cat([before, after], dim=-2).transpose(-1, -2)
    gram, identity = moments[..., :size], torch.eye(size, dtype=before.dtype, device=before.device)
    ridge = ridge + ROUNDING * gram if gram.dtype == torch.float32 else ridge
    return solve(gram + identity * ridge, moments[..., size:], size)


def residual_weights(
    moments: Float[Tensor, "*batch n n"],
    diagonal: Float[Tensor, "*batch 1 n"],
    ridge: Float[Tensor, "*batch 1 n"],
    regressors: Float[Tensor, " n"],
) -> Float[Tensor, "*batch n n"]:
    """The same fit by Jacobi iteration, in a few products: each squaring doubles the iterations.

    `regressors` is 1 for the variables that predict, and 0 for the targets. A target's row of the
    result has its coefficients, negated, and 1 for itself. `diagonal` is that of the `moments`.
    """
    identity = torch.eye(int(regressors.shape[0]), device=regressors.device)
    # It converges if the step is under 2 over the number of regressors.
    step = regressors / (0.55 * regressors.sum()) / (diagonal + ridge)
    iteration = identity - (moments + ridge * identity) * step
    for _ in range(SQUARINGS):
        iteration = iteration @ iteration
    return iteration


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
    x_t, side = x.transpose(-1, -2), min(pairs, size)
    penalty = (x * x).sum(dim=(-1, -2), keepdim=True) * (ridge / side) + 1e-30
    if size <= pairs:
        operator = fit_operator(x_t, y.transpose(-1, -2), x.new_ones(1, 1), penalty, size)
    else:
        damping = penalty * torch.eye(side, dtype=x.dtype, device=x.device)
        operator = x_t @ solve(x @ x_t + damping, y, side)
    return operator.to(before.dtype)
