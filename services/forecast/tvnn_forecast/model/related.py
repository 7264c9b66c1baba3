"""Analogues from other runs: what the wells, patients or seasons that began most alike did next.

This is not in the paper. Runs are lined up at their first rows, and each is scaled to the size of
the request, so units do not matter.
"""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.blend import TINY, ExpertForecast

NEAREST = 16


class RelatedRuns(nn.Module):
    runs: Tensor
    lengths: Tensor
    columns: Tensor

    def __init__(
        self,
        runs: Float[Tensor, "runs rows"],
        lengths: Int[Tensor, " runs"],
        columns: Int[Tensor, " runs"],
    ) -> None:
        """A run that is shorter than the longest holds its last value."""
        super().__init__()
        for name, value in {"runs": runs, "lengths": lengths, "columns": columns}.items():
            self.register_buffer(name, value)
        self.nearest = min(NEAREST, len(runs))
        self.log_factors = nn.Parameter(torch.zeros(6, dtype=torch.float64))
        """Log factors on the defaults of the six hyperparameters in `forward`."""

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        columns: Int[Tensor, " series"],
        steps: Int[Tensor, " steps"],
        excluded: Bool[Tensor, "series runs"] | None = None,
    ) -> ExpertForecast:
        """`columns` index the training columns, or are -1. Training excludes a subject's runs."""
        defaults = self.log_factors.new_tensor([1.0, 1.0, 2.0, 2.0, 0.2, 0.01])
        settings = defaults * self.log_factors.exp()
        forgetting, level_decay, sharpness, column_bonus, reversion, chance = settings.unbind()
        rows, seen, age = self._from_the_start(values.flatten(0, 1))
        back = (age - 1 - torch.arange(self.runs.shape[1])).clamp(min=0)
        weights = _decaying_weights(seen, back * (forgetting / age))
        newest = _decaying_weights(seen, back * level_decay)

        size = (weights * rows * rows).sum(dim=1, keepdim=True).clamp(min=TINY**2).sqrt()
        rows = rows / size
        gains = (weights @ (self.runs * self.runs).T + 1e-12) ** -0.5
        distances = (2 - 2 * gains * ((weights * rows) @ self.runs.T)).clamp(min=0)
        # A few coarse readings can match a run exactly, which makes its future no more certain.
        distances = distances + chance / (age * age)
        scores = column_bonus * (columns[:, None] == self.columns) - sharpness * distances.log()
        scores = scores - 1e3 * (self.lengths <= age)
        scores = scores if excluded is None else scores - 1e4 * excluded
        scores, chosen = scores.topk(self.nearest, dim=1)
        attention, gains = scores.softmax(dim=1)[:, None], gains.gather(1, chosen)[..., None]

        # Each analogue goes on from the request's own newest level, and that offset decays.
        wanted = (age + steps)[:, None]
        cells = chosen[..., None] * self.runs.shape[1] + wanted.clamp(max=self.runs.shape[1] - 1)
        levels = (newest @ self.runs.T).gather(1, chosen)[..., None]
        offsets = (newest * rows).sum(dim=1)[:, None, None] - gains * levels
        offsets = offsets / (1 + reversion * steps / age[..., None])
        futures = gains * self.runs.flatten()[cells] + offsets
        forecast = attention @ futures
        variance = attention @ ((futures - forecast) * (futures - forecast))
        recent_error = attention[:, 0] * distances.gather(1, chosen)
        recent_error = recent_error.sum(dim=1, keepdim=True)
        # A run's weight decays with each row past its end.
        past_the_end = functional.relu((wanted + 1 - self.lengths[chosen][..., None]).float())
        gate_weight = attention.float() @ (-4 * past_the_end / age[..., None]).exp()
        gate_weight = gate_weight[:, 0] * (scores[:, :1] > -500)
        spread = (variance[:, 0] + recent_error / 2).sqrt()
        return ExpertForecast(
            forecast[:, 0] * size, spread * size, recent_error.sqrt() * size, gate_weight
        )

    def _from_the_start(self, values: Tensor) -> tuple[Tensor, Tensor, Int[Tensor, "series 1"]]:
        """The rows from each series' first value on, which are seen, and how many they are."""
        present = values == values
        age = (present.long().cumsum(dim=1) > 0).sum(dim=1, keepdim=True).clamp(min=1)
        since = torch.arange(self.runs.shape[1])
        places = values.shape[1] - age + torch.minimum(since, age - 1)
        seen = present.gather(1, places) & (since < age)
        return torch.where(seen, values.gather(1, places), values.new_zeros(())), seen.double(), age


def _decaying_weights(seen: Tensor, exponents: Tensor) -> Tensor:
    return (1e4 * (seen - 1) - exponents).softmax(dim=1)
