"""Forecasts by analogy: what followed the earlier moments that resemble now.

This is not in the paper. It finds beats and seasons that are too long for a small operator.
"""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.correlation import average_windows, fading, held, slide
from tvnn_forecast.model.relatives import Relatives
from tvnn_forecast.weights import CONTEXT, STEPS

HEADS = 6
"""Each weighs the earlier moments in its own way."""
MEMORIES = (2.0, 8.0, 36.0)
NEAR = 64
"""The newest rows whose distance from earlier ones is measured, with each of those memories."""
FAR = 256
"""The newest rows whose correlation with earlier ones is measured."""
BEFORE = 16
"""The rows before an analogue that show how far its level is off."""
CLUES = 19
ECHOES = slice(5, 7)
"""The clues that are autocorrelations, of the level and of its changes."""
HIDDEN = 16


class Analogues(NamedTuple):
    forecasts: Float[Tensor, "series heads steps"]
    offsets: Float[Tensor, "series heads 1"]
    """How far the newest rows lie above what led up to those forecasts."""
    spreads: Float[Tensor, "series heads steps"]
    evidence: Float[Tensor, "series n"]


class AnalogueModule(nn.Module):
    EVIDENCE = HEADS * (CLUES + 1 + BEFORE // 2)
    memory: Tensor
    lags: Tensor
    peaking: Tensor
    reaches: Tensor
    levelling: Tensor
    pairing: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(CLUES, HIDDEN, bias=False)
        self.score = nn.Linear(HIDDEN, HEADS, bias=False)
        # A start for each head: two follow the calendar, and the rest each a kind of likeness.
        start = torch.zeros(HEADS, CLUES)
        start[range(HEADS), (15, 16, 1, 3, 4, 5)] = torch.tensor([2.0, 2, -1, -1, -1, 1])
        self.direct = nn.Parameter(start)
        memory, lags = fading(MEMORIES, NEAR), torch.arange(CONTEXT - 1.0, -1, -1)
        levelling = fading((6.0, 6.0, 0.5, 1.5, 4.0, 10.0), BEFORE)
        for name, value in {
            "memory": memory / memory.sum(dim=1, keepdim=True),
            "lags": lags,
            "peaking": functional.pad(3 * (torch.eye(15)[7:8] - 1 / 15), (1, 0)),
            "reaches": (lags[:, None] >= torch.arange(1, STEPS + 1)).float(),
            "levelling": levelling / levelling.sum(dim=1, keepdim=True),
            "pairing": torch.eye(BEFORE // 2).repeat_interleave(2, dim=0) / 2,
        }.items():
            self.register_buffer(name, value, persistent=False)

    def clues(
        self,
        rows: Float[Tensor, "series rows"],
        seen: Float[Tensor, "series rows"],
        begun: Float[Tensor, "series rows"],
        calendar: Float[Tensor, "tables 2"],
        relatives: Relatives,
    ) -> Float[Tensor, "series clues rows"]:
        """For each row, the signs that the series stood there as it does now."""
        lags, span = self.lags[-rows.shape[1] :], begun.sum(dim=1, keepdim=True)
        age, padded = (span - lags).relu(), held(rows, NEAR)
        apart = self._distances(rows, padded)
        apart = apart - apart @ (begun / span)[..., None]

        levels = torch.stack([rows * seen, rows - padded[:, NEAR - 1 : -1]], dim=1)
        levels = functional.pad(levels, (FAR, 0))
        echo = slide(levels[:, :, None, -FAR:], levels, FAR, block=32)[:, :, 0]
        overlap = (age.clamp(max=FAR) + 12) / (2 * span.clamp(max=FAR))
        echo = (echo / ((echo[..., -1:] + 1e-6) * overlap[:, None])).clamp(-3, 3)
        peak = slide(self.peaking, functional.pad(echo[:, 0], (9, 7)), 16)
        own = torch.cat([apart[:, 1:2], apart[:, 4:], echo[:, :1]], dim=1)
        pooled = relatives.pool(relatives.likeness.abs(), own)

        place = [seen, age.clamp(max=NEAR) / NEAR, lags / span, ((lags + 1).log() / 2 - 2) * begun]
        marks = relatives.for_each_column(_calendar_marks(calendar, lags))
        return torch.cat([apart, echo, peak, pooled, torch.stack(place, dim=1), marks], dim=1)

    def _distances(self, rows: Tensor, padded: Tensor) -> Float[Tensor, "series 5 rows"]:
        """Logarithms: for each memory, and for the longer two again with the levels matched."""
        means, squares = slide(self.memory, torch.stack([padded, padded * padded]), NEAR).unbind()
        cross = slide(-2 * self.memory * rows[:, None, -NEAR:], padded, NEAR)
        apart, offsets = squares + squares[..., -1:] + cross, (means - means[..., -1:])[:, 1:]
        apart = torch.cat([apart, apart[:, 1:] - offsets * offsets], dim=1)
        return (apart.relu() + 1e-4).log() / 2

    def forward(
        self,
        rows: Float[Tensor, "series rows"],
        begun: Float[Tensor, "series rows"],
        clues: Float[Tensor, "series clues rows"],
        query: Float[Tensor, "series hidden"],
    ) -> Analogues:
        """`query` lets what is known of the whole series decide which clues count."""
        weights = torch.cat([self.hidden.weight, self.direct]).expand(rows.shape[0], -1, -1)
        hidden, direct = torch.split(weights @ clues, [HIDDEN, HEADS], dim=1)
        score = self.score.weight.expand(rows.shape[0], -1, -1)
        scores = direct + score @ (hidden + query[..., None]).relu()
        allowed = begun * self.lags[-rows.shape[1] :].clamp(max=1)
        attention = (2 * scores + 1e4 * (allowed[:, None] - 1)).softmax(dim=2)

        padded = functional.pad(held(rows, BEFORE - 1), (0, STEPS + 1))
        courses = average_windows(attention, padded, BEFORE + STEPS)
        past, future = torch.split(courses, [BEFORE, STEPS], dim=2)
        squares = average_windows(attention, (padded * padded)[:, BEFORE:], STEPS)
        # A moment that is only a few rows old has nothing to say about later steps.
        say = attention @ self.reaches[-rows.shape[1] :] + 1e-3
        future = future / say
        spreads = (((squares + 1e-3) / say - future * future).relu() + 1e-4).sqrt()
        misses = rows[:, None, -BEFORE:] - past
        focus = (attention * attention).sum(dim=2, keepdim=True).log() / 3
        evidence = [attention @ clues.transpose(1, 2), focus, 2 * misses @ self.pairing]
        offsets = (misses * self.levelling).sum(dim=2, keepdim=True)
        return Analogues(future, offsets, spreads, torch.cat(evidence, dim=2).flatten(1))


def _calendar_marks(
    calendar: Float[Tensor, "tables 2"], lags: Float[Tensor, " rows"]
) -> Float[Tensor, "tables 4 rows"]:
    """How near each row lies to a whole number of each cycle ago: sharply, and as a cosine."""
    period, dated = calendar[..., None].clamp(min=1), calendar[..., None].clamp(max=1)
    turns = lags / period
    off = (turns - turns.round().clamp(min=1)) * (period / (0.7 + 0.015 * period))
    return torch.cat([2 * dated / (1 + off * off), dated * torch.cos(2 * math.pi * turns)], dim=1)
