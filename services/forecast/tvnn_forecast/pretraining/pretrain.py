"""Pretraining as one job: from nothing, or from a checkpoint, to the files of `tvnn/base`."""

from pathlib import Path

import torch

from tvnn.errors import InputError
from tvnn.progress import Progress, between
from tvnn_forecast.pretraining.export import write_files
from tvnn_forecast.pretraining.loop import fit
from tvnn_forecast.pretraining.plan import Plan

CHECKPOINT = "checkpoint.safetensors"


def pretrain(
    folder: Path, plan: Plan, device: str | None = None, progress: Progress | None = None
) -> None:
    """On CUDA where there is one. A CPU run takes one thread, so that its sums keep their order."""
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device not in ("cpu", "cuda") or (device == "cuda" and not torch.cuda.is_available()):
        raise InputError(f"torch has no device {device!r} here. Use 'cpu'.")
    folder.mkdir(parents=True, exist_ok=True)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Attention weights fade to denormals, which are very slow.
    try:
        network = fit(plan, folder / CHECKPOINT, device, between(progress, 0, 1))
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
    write_files(network, folder)
