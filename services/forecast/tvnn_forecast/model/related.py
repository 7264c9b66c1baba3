"""Analogues from other runs: what the wells, patients or seasons that began most alike did next.

This is not in the paper. Runs are lined up at their first rows, and each is scaled to the size of
the request, so units do not matter.
"""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional

from tvnn_forecast.model.blend import TINY, Proposal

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
        self.choices = nn.Parameter(torch.zeros(5, dtype=torch.float64))
        """Each is the logarithm of a factor on the usual value of a setting in `forward`."""

    def forward(
        self,
        values: Float[Tensor, "tables columns rows"],
        columns: Int[Tensor, " series"],
        steps: Int[Tensor, " steps"],
        barred: Bool[Tensor, "series runs"] | None = None,
    ) -> Proposal:
        """`columns` are places among the training columns, or -1. Training bars a run's own."""
        usual = self.choices.new_tensor([1.0, 1.0, 2.0, 2.0, 0.2])
        forgetting, levelling, focus, by_column, pull = (usual * self.choices.exp()).unbind()
        rows, seen, age = self._from_the_start(values.flatten(0, 1))
        back = (age - 1 - torch.arange(self.runs.shape[1])).clamp(min=0)
        weights, newest = (_shares(seen, back * r) for r in (forgetting / age, levelling))

        size = (weights * rows * rows).sum(dim=1, keepdim=True).clamp(min=TINY**2).sqrt()
        rows = rows / size
        gains = (weights @ (self.runs * self.runs).T + 1e-12) ** -0.5
        apart = (2 - 2 * gains * ((weights * rows) @ self.runs.T)).clamp(min=0) + 1e-10
        scores = by_column * (columns[:, None] == self.columns) - focus * apart.log()
        scores = scores - 1e3 * (self.lengths <= age)
        scores = scores if barred is None else scores - 1e4 * barred
        scores, chosen = scores.topk(self.nearest, dim=1)
        attention, gains = scores.softmax(dim=1)[:, None], gains.gather(1, chosen)[..., None]

        # Each analogue goes on from the request's own newest level, and is drawn back to its own.
        wanted = (age + steps)[:, None]
        cells = chosen[..., None] * self.runs.shape[1] + wanted.clamp(max=self.runs.shape[1] - 1)
        levels = (newest @ self.runs.T).gather(1, chosen)[..., None]
        offsets = (newest * rows).sum(dim=1)[:, None, None] - gains * levels
        futures = gains * self.runs.flatten()[cells] + offsets / (1 + pull * steps / age[..., None])
        forecast = attention @ futures
        variance = attention @ ((futures - forecast) * (futures - forecast))
        misfit = attention[:, 0] * apart.gather(1, chosen)
        misfit = misfit.sum(dim=1, keepdim=True)
        # A run that has ended says less with each row past its end.
        past_the_end = functional.relu((wanted + 1 - self.lengths[chosen][..., None]).float())
        say = attention.float() @ (-4 * past_the_end / age[..., None]).exp()
        say = say[:, 0] * (scores[:, :1] > -500)
        spread = (variance[:, 0] + misfit / 2).sqrt()
        return Proposal(forecast[:, 0] * size, spread * size, misfit.sqrt() * size, say)

    def _from_the_start(self, values: Tensor) -> tuple[Tensor, Tensor, Int[Tensor, "series 1"]]:
        """The rows from each series' first value on, which are seen, and how many they are."""
        given = values == values
        age = (given.long().cumsum(dim=1) > 0).sum(dim=1, keepdim=True).clamp(min=1)
        since = torch.arange(self.runs.shape[1])
        places = values.shape[1] - age + torch.minimum(since, age - 1)
        seen = given.gather(1, places) & (since < age)
        return torch.where(seen, values.gather(1, places), values.new_zeros(())), seen.double(), age


def _shares(seen: Tensor, fading: Tensor) -> Tensor:
    return (1e4 * (seen - 1) - fading).softmax(dim=1)
