"""The arrays that serving needs beside the graphs, and their file."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import safetensors.numpy

from tvnn.series.arrays import Floats
from tvnn_forecast.inference.from_scratch.quantiles import ErrorModel, ErrorScale
from tvnn_forecast.inference.from_scratch.scaling import Scaling


@dataclass(frozen=True, eq=False)
class ServingArrays:
    scaling: Scaling
    errors: ErrorModel
    summary_center: Floats
    summary_basis: Floats
    """[columns, at most 8]: takes centred values to the coordinates of level and amplitude."""
    season: Floats
    global_operator: Floats

    def summarised(self, values: Floats) -> Floats:
        return (values - self.summary_center) @ self.summary_basis

    def dump(self) -> bytes:
        groups: dict[str, Any] = {"": self, "scaling.": self.scaling, "errors.": self.errors}
        return safetensors.numpy.save(
            {
                prefix + name: np.ascontiguousarray(value)
                for prefix, group in {**groups, "errors.scale.": self.errors.scale}.items()
                for name in (field.name for field in fields(group))
                if isinstance(value := getattr(group, name), np.ndarray)
            }
        )

    @classmethod
    def load(cls, data: bytes) -> Self:
        groups: dict[str, dict[str, np.ndarray]] = {}
        for key, value in safetensors.numpy.load(data).items():
            group, _, name = key.rpartition(".")
            groups.setdefault(group, {})[name] = value
        errors = ErrorModel(ErrorScale(**groups["errors.scale"]), **groups["errors"])
        return cls(Scaling(**groups["scaling"]), errors, **groups[""])
