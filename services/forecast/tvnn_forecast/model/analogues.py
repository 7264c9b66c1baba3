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
MEMORIES = (1.5, 5.0, 16.0, 48.0)
NEAR = 64
FAR = 256
"""The newest rows whose correlation with earlier ones is measured."""
BEFORE = 16
CLUES = 21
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
        start[range(HEADS), (17, 18, 1, 5, 6, 7)] = torch.tensor([2.0, 2, -1, -1, -1, 1])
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
        calendar: Float[Tensor, "series 2"],
        relatives: Relatives,
    ) -> Float[Tensor, "series clues rows"]:
        """For each row, the signs that the series stood there as it does now."""
        padded = held(rows, NEAR)
        means, squares = slide(self.memory, torch.stack([padded, padded * padded]), NEAR).unbind()
        cross = slide(self.memory * rows[:, None, -NEAR:], padded, NEAR)
        apart = squares + squares[..., -1:] - 2 * cross
        offsets = (means - means[..., -1:])[:, 1:]
        apart = torch.cat([apart, apart[:, 1:] - offsets * offsets], dim=1)
        apart = (apart.relu() + 1e-4).log() / 2
        span = begun.sum(dim=1, keepdim=True)
        apart = apart - apart @ (begun / span)[..., None]

        levels = torch.stack([rows * seen, rows - padded[:, NEAR - 1 : -1]], dim=1)
        levels = functional.pad(levels, (FAR, 0))
        echo = slide(levels[:, :, None, -FAR:], levels, FAR, block=32)[:, :, 0]
        lags, age = self.lags[-rows.shape[1] :], begun.cumsum(dim=1)
        overlap = (age.clamp(max=FAR) + 12) / span.clamp(max=FAR)
        echo = (2 * echo / ((echo[..., -1:] + 1e-6) * overlap[:, None])).clamp(-3, 3)
        peak = slide(self.peaking, functional.pad(echo[:, 0], (9, 7)), 16)
        own = torch.cat([apart[:, 1:2], apart[:, 5:6], echo[:, :1]], dim=1)
        pooled = relatives.pool(relatives.likeness.abs(), own)

        period, dated = calendar[..., None].clamp(min=1), calendar[..., None].clamp(max=1)
        turns = lags / period
        off = (turns - turns.round().clamp(min=1)) * period / (0.7 + 0.015 * period)
        marks = torch.cat([2 / (1 + off * off), torch.cos(2 * math.pi * turns)], dim=1)
        place = [seen, age.clamp(max=NEAR) / NEAR, lags / span, ((lags + 1).log() / 2 - 2) * begun]
        marks = marks * torch.cat([dated, dated], dim=1)
        return torch.cat([apart, echo, peak, pooled, torch.stack(place, dim=1), marks], dim=1)

    def forward(
        self,
        rows: Float[Tensor, "series rows"],
        begun: Float[Tensor, "series rows"],
        clues: Float[Tensor, "series clues rows"],
        query: Float[Tensor, "series hidden"],
    ) -> Analogues:
        """`query` lets what is known of the whole series decide which clues count."""
        weights = torch.cat([self.hidden.weight, self.direct]).expand(rows.shape[0], -1, -1)
        hidden, direct = (weights @ clues).split([HIDDEN, HEADS], dim=1)
        score = self.score.weight.expand(rows.shape[0], -1, -1)
        scores = direct + score @ (hidden + query[..., None]).relu()
        allowed = begun * self.lags[-rows.shape[1] :].clamp(max=1)
        attention = (2 * scores + 1e4 * (allowed[:, None] - 1)).softmax(dim=2)

        padded = functional.pad(held(rows, BEFORE - 1), (0, STEPS + 1))
        past, future = average_windows(attention, padded, BEFORE + STEPS).split([BEFORE, STEPS], 2)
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
