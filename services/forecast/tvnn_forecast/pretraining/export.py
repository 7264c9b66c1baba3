"""Writes a pretrained network's weights and its two ONNX graphs."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from tvnn_forecast import weights
from tvnn_forecast.inference.card import GraphSpec
from tvnn_forecast.inference.runners.quantile_operators import SEGMENT, rows_behind
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.model.served import ServedNetwork, ServedOperator
from tvnn_forecast.model.tracing import check, trace
from tvnn_forecast.pretraining.corpus import Pool
from tvnn_forecast.pretraining.simplify import simplified

FREE_AXES = {
    "values": ("tables", "columns", "rows"),
    "calendar": ("tables",),
    "steps": ("steps",),
    "scores": ("levels",),
    "signed": ("series",),
}
FREE_OPERATOR_AXES = {
    "windows": ("batch", "rows", "components"),
    "weights": ("batch", "one", "pairs"),
    "cells": ("observables", "states"),
}
SPEC = GraphSpec(
    interface="quantile-2",
    context=weights.CONTEXT,
    graph_steps=weights.STEPS,
    min_rows=weights.LEAST_ROWS,
    segment=SEGMENT,
    operator_rows=rows_behind(SEGMENT),
    operator_size=weights.OPERATOR_SIZE,
)
PROBES = (3, 7, 192, 11), (5, 2, 832, 29), (2, 9, 64, 1)


def write_files(network: TVNN, folder: Path) -> None:
    """Weights are rounded to float16, which halves their file. The graph gets the same ones."""
    rounded = {name: value.half().contiguous() for name, value in network.state_dict().items()}
    network.load_state_dict(rounded)
    served = ServedNetwork(network).eval()
    graph = trace(served, _inputs(2, 3, 128, 5), served.OUTPUTS, FREE_AXES)
    graph = simplified(graph, [_arrays(_inputs(*sizes)) for sizes in PROBES])
    check(served, Graph(graph).run, _inputs(5, 4, 448, 17))
    example = {
        "windows": torch.ones(1, 4, 1).double(),
        "weights": torch.ones(1, 1, 2).double(),
        "cells": torch.zeros(weights.OPERATOR_SIZE - 1, 3).long(),
    }
    operator = trace(ServedOperator(), example, ("operator",), FREE_OPERATOR_AXES)
    (folder / weights.WEIGHTS).write_bytes(safetensors.torch.save(rounded))
    (folder / weights.SPEC).write_text(SPEC.model_dump_json(indent=2) + "\n")
    (folder / weights.GRAPH).write_bytes(graph)
    (folder / weights.OPERATOR_GRAPH).write_bytes(operator)


def _inputs(tables: int, columns: int, rows: int, steps: int) -> dict[str, Tensor]:
    rng = np.random.default_rng(0)
    context, calendar, signed, _ = Pool(rng, 1, rows).sample(rng, tables, columns, rows // 2, rows)
    return {
        "values": torch.from_numpy(context).double(),
        "calendar": torch.from_numpy(calendar),
        "steps": torch.arange(steps),
        "scores": torch.linspace(-3, 3, steps + 1).double(),
        "signed": torch.from_numpy(signed.reshape(-1, 1)),
    }


def _arrays(inputs: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in inputs.items()}
