"""Walk-forward folds. Each is scaled and fitted on its own rows and scored on later ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.scaling import Scaling
from tvnn_forecast.training.corpus import Corpus
from tvnn_forecast.training.observables import Root
from tvnn_forecast.training.shape import Shape

CUTS = (0.6, 0.8, 1.0)
"""A fold trains up to one cut and is scored up to the next. The last is the final fit."""
LEAST_KNOWN = 4
MOST_RANK = 8


@dataclass(frozen=True, eq=False)
class Windows:
    """Scaled, and with time last, as members read them."""

    origins: Integers
    past: Tensor  # [origins, columns, rows]
    clock: Tensor  # [origins, 2]
    future: Tensor  # [origins, columns, steps], and a quarter more for a faster tempo.
    measured: Tensor  # Like `future`.


class Fold:
    def __init__(
        self,
        frames: Sequence[Frame],
        whole: Corpus,
        cut: float,
        held_origins: Integers,
        shape: Shape,
    ) -> None:
        self.corpus = whole if cut == 1 else Corpus.of(frames, cut)
        self.scaling = Scaling.fit(self.corpus.values)
        self.shape = shape
        most = int(np.clip(30_000 // len(self.scaling.scale), 200, 6000))
        ahead = max(1, min(shape.steps, self.corpus.longest_run - LEAST_KNOWN - 1))
        known = max(1, min(LEAST_KNOWN, self.corpus.longest_run - 1))
        self.train = self._windows(self.corpus, self.corpus.origins(most, known=known, ahead=ahead))
        self.held = self._windows(whole, held_origins)
        rows = self.corpus.values[self.corpus.origins(min(most, 1000), known=1, ahead=0)]
        self._sample = torch.from_numpy(self.scaling.apply(rows)).float()
        self.roots = {degree: self._root(degree) for degree in (1, 2, 4)}
        self._rooted: dict[int, tuple[Tensor, Tensor]] = {}
        self._components: dict[int, Tensor] = {}

    def rooted(self, degree: int) -> tuple[Tensor, Tensor]:
        """The training windows' past and future under a root."""
        if degree not in self._rooted:
            root = self.roots[degree]
            self._rooted[degree] = root(self.train.past), root(self.train.future)
        return self._rooted[degree]

    def sample(self, degree: int) -> Tensor:
        """[rows, columns]: some hundreds of training rows under a root."""
        return self.roots[degree].forward(self._sample[..., None])[..., 0]

    def components(self, degree: int) -> Tensor:
        """[columns, MOST_RANK]: the leading principal components under a root."""
        if degree not in self._components:
            sample = self.sample(degree)
            self._components[degree] = principal_components(sample - sample.mean(dim=0), MOST_RANK)
        return self._components[degree]

    def rank(self) -> int:
        """How many components it takes to leave only rounding error, up to MOST_RANK."""
        sample = self._sample - self._sample.mean(dim=0)
        variances = (sample @ self.components(1)).square().sum(dim=0)
        return max(1, int((variances > 1e-6 * variances.sum()).sum()))

    def in_units(self, forecast: Tensor) -> Floats:
        """[origins, columns, steps] of the network as [origins, steps, columns] of the user."""
        values = self.scaling.undo(forecast.mT.double().numpy())
        return np.where(self.scaling.fades, np.maximum(values, 0), values)

    def _windows(self, corpus: Corpus, origins: Integers) -> Windows:
        def scaled(values: Floats) -> Tensor:
            return torch.from_numpy(self.scaling.for_graph(values)).mT

        past = torch.empty(len(origins), len(self.scaling.scale), self.shape.reach)
        for at in range(0, len(origins), 128):  # In parts, to keep the float64 copies small.
            some = origins[at : at + 128]
            rows = corpus.past(some, self.shape.reach, self.shape.period, self.corpus.mean)
            past[at : at + 128] = scaled(rows)
        future, measured = corpus.future(origins, -(-5 * self.shape.steps // 4))
        scored = torch.from_numpy(measured & ~self.scaling.constant).mT
        return Windows(origins, past, torch.tensor(corpus.clock(origins)), scaled(future), scored)

    def _root(self, degree: int) -> Root:
        root = Root(degree, len(self.scaling.scale))
        root.rooted.copy_(torch.from_numpy(self.scaling.fades)[:, None])
        typical = self._sample.where(self._sample > 0, torch.nan).nanmedian(dim=0).values
        root.offset.copy_(0.05 * typical.nan_to_num(1)[:, None])
        return root


def principal_components(centred: Tensor, rank: int) -> Tensor:
    """[columns, rank], each with its largest entry positive. Zeros past the data's own rank."""
    components = torch.zeros(centred.shape[1], rank)
    if len(centred):
        found = torch.linalg.svd(centred.double(), full_matrices=False).Vh[:rank]
        found = found * found.gather(1, found.abs().argmax(dim=1, keepdim=True)).sign()
        components[:, : len(found)] = found.T
    return components
