"""LoRA tuning (section 2.4.2): rank 16, cross-entropy on the label's token, then a merge."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from tvnn.errors import InputError
from tvnn_pattern.tuning.lessons import Lessons

RANK = 16
WARM_UP = 0.1

Progress = Callable[[float], None]


def tune_and_merge(
    model: Any,
    logits_of: Callable[[torch.Tensor], torch.Tensor],
    lessons: Lessons,
    *,
    steps: int,
    batch: int,
    rate: float,
    progress: Progress,
    also: Iterable[dict[str, Any]] = (),
) -> None:
    """Changes `model` in place. `logits_of` gives the labels' logits for examples, by index, and
    `also` holds parameter groups outside the model."""
    config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
    config.fan_in_fan_out = any(type(part).__name__ == "Conv1D" for part in model.modules())
    adapted: Any = get_peft_model(model, config).train()
    adapters = [parameter for parameter in adapted.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW([{"params": adapters, "lr": rate}, *also], fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps + 1), 1 - step / steps)
    )
    weights, targets = torch.from_numpy(lessons.weights), torch.from_numpy(lessons.targets)
    for step in range(steps):
        chosen = torch.multinomial(weights, batch, replacement=True)
        # The softmax runs over the labels' tokens alone, as it does in serving.
        logits = logits_of(chosen)
        loss = torch.nn.functional.cross_entropy(logits, targets[chosen].to(logits.device))
        if not loss.isfinite():
            raise InputError(
                f"Tuning diverged at step {step + 1}. Try another --seed or --base.",
                code="tuning_diverged",
            )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(adapters, 1.0)
        optimiser.step()
        schedule.step()
        progress((step + 1) / steps)
    adapted.merge_and_unload().eval()
