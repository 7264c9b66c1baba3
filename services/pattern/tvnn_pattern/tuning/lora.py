"""LoRA tuning (section 2.4.2): cross-entropy on the label's token, then a merge."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from tvnn.errors import InputError
from tvnn.messages import option
from tvnn.progress import Progress
from tvnn.series.arrays import Floats

RANK = 16
WARM_UP = 0.1


def tune_and_merge(
    model: Any,
    logits_of: Callable[[torch.Tensor], torch.Tensor],
    targets: Floats,
    weights: Floats,
    *,
    steps: int,
    batch: int,
    rate: float,
    progress: Progress,
    rank: int = RANK,
    modules: list[str] | str = "all-linear",
    also: Iterable[dict[str, Any]] = (),
) -> None:
    """Changes `model` in place.

    `targets` are each example's label probabilities, and `weights` how often it is drawn.
    `logits_of` gives the labels' logits for examples, by index. `also` holds parameter groups
    outside the model.
    """
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=modules)
    config.fan_in_fan_out = any(type(part).__name__ == "Conv1D" for part in model.modules())
    adapted: Any = get_peft_model(model, config).train()
    adapters = [parameter for parameter in adapted.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW([{"params": adapters, "lr": rate}, *also], fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps + 1), 1 - step / steps)
    )
    wanted = torch.from_numpy(targets).float()
    draws = torch.multinomial(torch.from_numpy(weights), steps * batch, replacement=True)
    for step, chosen in enumerate(draws.view(steps, batch), 1):
        # The softmax runs over the labels' tokens alone, as it does in serving.
        logits = logits_of(chosen)
        loss = torch.nn.functional.cross_entropy(logits, wanted[chosen].to(logits.device))
        if not loss.isfinite():
            raise InputError(
                f"Tuning diverged at step {step}. Try another "
                + (option("seed") + " or " + option("base") + "."),
                code="tuning_diverged",
            )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(adapters, 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        progress(step / steps, "tuning")
    adapted.merge_and_unload().eval()
