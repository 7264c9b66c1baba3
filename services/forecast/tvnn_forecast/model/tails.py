"""The quantiles outside the central 80%, from a small network of their own.

Few values fall there, so beside the central quantiles' loss they would teach the main network next
to nothing. This one reads its results, and sends no gradient back.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from tvnn_forecast.model.sliding import add_buffers
from tvnn_forecast.weights import CENTRAL, STEPS, TAIL

HIDDEN = 48
GAPS = len(TAIL)


class Tails(nn.Module):
    """A gap between two quantiles has two parts. One is a multiple of the central band's width.
    The other is a share of the room up to the context's furthest cell, where a rare event lies."""

    edges_and_widths: Tensor
    ahead: Tensor
    accumulate: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.whole = nn.Linear(inputs, HIDDEN)
        self.step = nn.Linear(7, HIDDEN, bias=False)
        self.hidden = nn.Linear(HIDDEN, HIDDEN)
        self.output = nn.Linear(HIDDEN, 2 * (2 * GAPS + 1))
        self.output.weight.data *= 0.1
        self.output.bias.data = torch.tensor([-1.2] * GAPS + [0] * GAPS + [1.5]).repeat(2)
        # Here and below, the upper side is first, and the lower one is negated.
        lowest, *_, highest = central = torch.eye(len(CENTRAL))
        median = central[len(CENTRAL) // 2]
        outward = torch.cat([torch.ones(1, GAPS), torch.ones(GAPS, GAPS).triu()])
        accumulate = torch.block_diag(-outward.flip(1), central, outward)  # type: ignore[no-untyped-call]
        lower, centre, upper = accumulate.split([GAPS + 1, len(CENTRAL), GAPS + 1])
        add_buffers(
            self,
            edges_and_widths=torch.stack([highest, -lowest, highest - median, median - lowest], 1),
            ahead=torch.arange(1.0, STEPS + 1).log()[:, None] / 2 - 1,
            accumulate=torch.cat([centre, upper[:1], lower[:1], upper[1:], lower[1:]]),
        )

    def forward(
        self,
        central: Float[Tensor, "series steps central"],
        features: Float[Tensor, "series inputs"],
        reach: Float[Tensor, "series 2"],
        floor: Float[Tensor, "series 1"],
        steps: Int[Tensor, " steps"],
    ) -> Float[Tensor, "series steps knots"]:
        """`reach` is that of `Context`. A central quantile may lie below the `floor`."""
        given = torch.maximum(central, floor[..., None])
        edges, widths = torch.split(given @ self.edges_and_widths, 2, dim=2)
        room = (reach[:, None] - edges).relu()
        widths = widths + (0.02 * room + 1e-6)
        depth = (given - central)[..., -1:]
        sizes = torch.cat([widths, room / widths + 0.3, depth + 0.3], dim=2).log()
        inputs = torch.cat([sizes, edges[..., :1].tanh(), depth * 0 + self.ahead[steps]], dim=2)
        hidden = (self.step(inputs) + self.whole(features)[:, None]).relu()
        outputs = self.output(hidden + self.hidden(hidden).relu())
        multiples, shares = outputs.unflatten(2, (2, -1)).split([GAPS, GAPS + 1], dim=3)
        shares = (2 * shares).softmax(dim=3)[..., :GAPS]
        gaps = widths[..., None] * multiples.clamp(-8, 5).exp() + room[..., None] * shares
        return torch.cat([given, edges, gaps.flatten(2)], dim=2) @ self.accumulate
