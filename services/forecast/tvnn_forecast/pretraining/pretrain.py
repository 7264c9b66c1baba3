"""The pretraining job, from a seed or a checkpoint to the files of `tvnn/base`.

The simulations are seeded anew at each checkpoint, so a resumed run equals an unbroken one.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch.nn.utils import clip_grad_norm_

from tvnn.errors import InputError
from tvnn.progress import Progress, between
from tvnn_forecast.model.network import TVNN
from tvnn_forecast.pretraining.batches import BUCKETS, Batch, batches
from tvnn_forecast.pretraining.corpus import FAMILIES, TAIL_FAMILIES
from tvnn_forecast.pretraining.export import write_files
from tvnn_forecast.pretraining.optimiser import Soap
from tvnn_forecast.pretraining.plan import Plan

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_STEPS = 200
WARM_UP = 60
LEARNING_RATE, TAIL_LEARNING_RATE = 1.2e-3, 3e-3
DECAY_SHARE = 0.8
"""The last share of a run, over which the rate falls to 0."""


def pretrain(
    folder: Path, plan: Plan, device: str | None = None, progress: Progress | None = None
) -> None:
    """On CUDA where there is one. Each batch has one thread, so sums keep their order."""
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device not in ("cpu", "cuda") or (device == "cuda" and not torch.cuda.is_available()):
        raise InputError(f"torch has no device {device!r} here. Use 'cpu'.")
    folder.mkdir(parents=True, exist_ok=True)
    threads = torch.get_num_threads()
    _set_up_thread()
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
    tails, last = [*network.tails.parameters()], plan.steps + plan.tail_steps
    rest = [*network.parameters()][: -len(tails)]

    def simulate(start: int) -> list[list[Batch]]:
        stop, families = (plan.steps, FAMILIES) if start < plan.steps else (last, TAIL_FAMILIES)
        rng, count = np.random.default_rng([plan.seed, start]), min(CHECKPOINT_STEPS, stop - start)
        return [*batches(rng, count, device, families)] if count else []

    def differentiate(batch: Batch) -> tuple[Sequence[torch.Tensor], float]:
        loss, score = batch.loss(network)
        return torch.autograd.grad(loss, learning), score.item()

    with ThreadPoolExecutor(1 + len(BUCKETS), initializer=_set_up_thread) as pool:
        coming = pool.submit(simulate, done)
        while done < last:
            steps, scores = coming.result(), list[float]()
            coming = pool.submit(simulate, done + len(steps))
            for parameter in rest:
                parameter.requires_grad_(done < plan.steps).grad = None
            learning = [each for each in network.parameters() if each.requires_grad]
            for step_batches in steps:
                gradients, found = zip(*pool.map(differentiate, step_batches), strict=True)
                for parameter, *parts in zip(learning, *gradients, strict=True):
                    parameter.grad = torch.stack(parts).sum(dim=0)
                # The tails learn from rare large errors, so clipping would make them too thin.
                if clip_grad_norm_(rest, 1.0).isfinite() & clip_grad_norm_(tails, 10.0).isfinite():
                    for optimiser in optimisers:
                        optimiser.param_groups[0]["lr"] = _learning_rate(plan, done)
                        optimiser.step()
                scores += found
                done += 1
            _save(checkpoint, plan, done, network, optimisers)
            progress(done / last, f"step {done:,}, log loss {np.mean(scores):.4f}")
    return network.requires_grad_().cpu().eval()


def _learning_rate(plan: Plan, done: int) -> float:
    if done >= plan.steps:
        return TAIL_LEARNING_RATE * (1 - (done - plan.steps) / plan.tail_steps)
    return LEARNING_RATE * min((done + 1) / WARM_UP, 1, (1 - done / plan.steps) / DECAY_SHARE)


def _set_up_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Attention weights fade to denormals, which are very slow.


def _optimisers(network: TVNN) -> list[torch.optim.Optimizer]:
    matrices, vectors = ([p for p in network.parameters() if p.dim() == n] for n in (2, 1))
    return [
        Soap(matrices),
        torch.optim.AdamW(vectors, betas=(0.9, 0.98), weight_decay=0, fused=True),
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
