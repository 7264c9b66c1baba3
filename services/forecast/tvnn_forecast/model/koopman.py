"""The global module (Eq. 11 and 19): an encoder, one operator for all series, and a decoder."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.cross_column import CrossColumn
from tvnn_forecast.weights import STEPS

WIDTH = 192
DEPTH = 4
MESSAGE = 64
STATE = 80
SEGMENT = 8
LATENT = 12
"""The decoder's outputs for each step. They feed the combination, and are no forecast alone."""


def normalised(hidden: Float[Tensor, "series width"]) -> Float[Tensor, "series width"]:
    return functional.layer_norm(hidden, (WIDTH,))


class Block(nn.Module):
    """A residual feed-forward block, with a SwiGLU activation."""

    def __init__(self) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, hidden: Float[Tensor, "series width"]) -> Float[Tensor, "series width"]:
        gate, value = self.up(normalised(hidden)).split(WIDTH, dim=1)
        result: Tensor = hidden + self.down(functional.silu(gate) * value)
        return result


class GlobalModule(nn.Module):
    def __init__(self, observables: int, diagnostics: int) -> None:
        super().__init__()
        self.embed_observables = nn.Linear(observables, WIDTH)
        self.embed_diagnostics = nn.Linear(diagnostics, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.send, self.receive = nn.Linear(WIDTH, 2 * MESSAGE), nn.Linear(2 * MESSAGE, WIDTH)
        self.lift = nn.Linear(WIDTH, STATE)
        noise = torch.randn(STATE, STATE) * 0.6 / STATE**0.5
        self.operator = nn.Parameter(0.95 * torch.linalg.matrix_exp(noise - noise.T))  # K^g
        self.decoder = nn.Parameter(torch.randn(STATE, SEGMENT * LATENT) * 0.3 / STATE**0.5)

    def embed(self, observables: Float[Tensor, "series n"]) -> Float[Tensor, "series width"]:
        """The first part of Enc^g, which also sets the attention over analogues."""
        embedding: Tensor = self.blocks[0](self.embed_observables(observables))
        return embedding

    def encode(
        self,
        embedding: Float[Tensor, "series width"],
        diagnostics: Float[Tensor, "series n"],
        cross_column: CrossColumn,
    ) -> Float[Tensor, "series width"]:
        """The rest of Enc^g. After its first block, similar columns exchange messages."""
        hidden = self.blocks[1](embedding + self.embed_diagnostics(diagnostics))
        signed, unsigned = self.send(normalised(hidden)).split(MESSAGE, dim=1)
        messages = [
            cross_column.pool(cross_column.similarity, signed),
            cross_column.pool(cross_column.closeness, unsigned),
        ]
        hidden = hidden + self.receive(torch.cat(messages, dim=1))
        for block in self.blocks[2:]:
            hidden = block(hidden)
        return normalised(hidden)

    def advance(self, state: Float[Tensor, "series width"]) -> Float[Tensor, "series steps latent"]:
        """Eq. 19: Dec^g of (K^g)^t times the state, for each segment t."""
        powers: list[Tensor] = [self.decoder]
        for _ in range(STEPS // SEGMENT - 1):
            powers.append(self.operator @ powers[-1])
        latent: Tensor = self.lift(state) @ torch.cat(powers, dim=1)
        return latent.reshape(-1, STEPS, LATENT)
