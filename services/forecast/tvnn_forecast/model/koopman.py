"""The global module (Eq. 11 and 19): an encoder, one operator for all series, and a decoder."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.relatives import Relatives
from tvnn_forecast.weights import STEPS

WIDTH = 256
DEPTH = 3
STATE = 128
SEGMENT = 8
LATENT = 16
"""The numbers that the decoder hands to the combination, for each step."""


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, hidden: Float[Tensor, "series width"]) -> Float[Tensor, "series width"]:
        gate, value = self.widen(self.norm(hidden)).split(WIDTH, dim=1)
        result: Tensor = hidden + self.narrow(functional.silu(gate) * value)
        return result


class GlobalModule(nn.Module):
    def __init__(self, observables: int, evidence: int) -> None:
        super().__init__()
        self.glance, self.weigh = nn.Linear(observables, WIDTH), nn.Linear(evidence, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.tell, self.hear = nn.Linear(WIDTH, 128), nn.Linear(128, WIDTH, bias=False)
        self.norm, self.lift = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, STATE)
        turn = torch.randn(STATE, STATE) * 0.6 / STATE**0.5
        self.operator = nn.Parameter(0.95 * torch.linalg.matrix_exp(turn - turn.T))
        self.decoder = nn.Parameter(torch.randn(STATE, SEGMENT * LATENT) * 0.3 / STATE**0.5)

    def encode(
        self,
        glance: Float[Tensor, "series width"],
        evidence: Float[Tensor, "series n"],
        relatives: Relatives,
    ) -> Float[Tensor, "series width"]:
        """Enc^g. After the first block, each column hears what those like it have found."""
        hidden = self.blocks[0](glance + self.weigh(evidence))
        signed, plain = self.tell(functional.layer_norm(hidden, (WIDTH,))).split(64, dim=1)
        likeness = relatives.likeness
        heard = [relatives.pool(likeness, signed), relatives.pool(likeness.abs(), plain)]
        hidden = hidden + self.hear(torch.cat(heard, dim=1))
        for block in self.blocks[1:]:
            hidden = block(hidden)
        state: Tensor = self.norm(hidden)
        return state

    def advance(self, state: Float[Tensor, "series width"]) -> Float[Tensor, "series steps latent"]:
        """Eq. 19: Dec^g of (K^g)^t times the state, for each segment t."""
        powers: list[Tensor] = [self.decoder]
        for _ in range(STEPS // SEGMENT - 1):
            powers.append(self.operator @ powers[-1])
        latent: Tensor = self.lift(state) @ torch.cat(powers, dim=1)
        return latent.reshape(-1, STEPS, LATENT)
