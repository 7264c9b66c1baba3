"""The pretraining job, from a seed or a checkpoint to the files of `tvnn/base`.

The simulations are seeded anew at each checkpoint, so a resumed run equals an unbroken one.
"""

from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch

from tvnn.errors import InputError
from tvnn.progress import Progress, between
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.pretraining.batches import batches
from tvnn_forecast.pretraining.export import write_files
from tvnn_forecast.pretraining.plan import Plan

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_STEPS = 200
WARM_UP = 60
LEARNING_RATE = 2.2e-3
DECAY_SHARE = 0.7
"""The last share of a run, over which the rate falls to 0."""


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


def fit(plan: Plan, checkpoint: Path, device: str, progress: Progress) -> TVNN:
    """Carries on from `checkpoint` if it exists, and ends with the weights of an unbroken run."""
    torch.manual_seed(plan.seed)
    network = TVNN(plan.use_global, plan.use_local).to(device)
    optimisers = _optimisers(network)
    done = _restore(checkpoint, plan, network, optimisers) if checkpoint.exists() else 0
    while done < plan.steps:
        rng, scores = np.random.default_rng([plan.seed, done]), []
        for step_batches in batches(rng, min(CHECKPOINT_STEPS, plan.steps - done), device):
            schedule = min((done + 1) / WARM_UP, 1, (1 - done / plan.steps) / DECAY_SHARE)
            network.zero_grad()
            for batch in step_batches:
                loss, score = batch.loss(network)
                loss.backward()  # type: ignore[no-untyped-call]
                scores.append(score.item())
            if torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = LEARNING_RATE * schedule
                    optimiser.step()
            done += 1
        _save(checkpoint, plan, done, network, optimisers)
        progress(done / plan.steps, f"step {done:,}, log loss {np.mean(scores):.4f}")
    return network.cpu().eval()


def _optimisers(network: TVNN) -> list[torch.optim.Optimizer]:
    """Muon learns the encoder's matrices in fewer steps than Adam does."""
    matrices: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for name, weights in network.named_parameters():
        large = weights.dim() == 2 and min(weights.shape) >= 64 and name.endswith("weight")
        (matrices if large else others).append(weights)
    return [
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]


def _save(
    path: Path, plan: Plan, done: int, network: TVNN, optimisers: list[torch.optim.Optimizer]
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for which, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{which}/{index}/{name}": value for name, value in state.items()}
    partial = path.with_suffix(".partial")
    metadata = {"plan": plan.model_dump_json(), "done": str(done)}
    safetensors.torch.save_file({k: v.contiguous() for k, v in tensors.items()}, partial, metadata)
    partial.replace(path)


def _restore(path: Path, plan: Plan, network: TVNN, optimisers: list[torch.optim.Optimizer]) -> int:
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata()
    if (saved := Plan.model_validate_json(metadata["plan"])) != plan:
        raise InputError(
            f"{path.parent} holds a run with other settings: {saved}. "
            "Repeat those to carry on with it, or choose another folder."
        )
    weights = {}
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, value in safetensors.torch.load_file(path).items():
        owner, *place, name = key.split("/")
        if owner == "network":
            weights[name] = value
        else:
            states[int(owner)]["state"].setdefault(int(place[0]), {})[name] = value
    network.load_state_dict(weights)
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return int(metadata["done"])
