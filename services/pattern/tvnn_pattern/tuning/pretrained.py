"""Tunes a pretrained language model, from a hub or a folder, on prompts in digits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.progress import Progress
from tvnn.series.arrays import Floats
from tvnn_pattern.engines.transformers import TransformersEngine, load_weights
from tvnn_pattern.prompt import WIDEST_NUMBER, Format
from tvnn_pattern.tuning.classical import TrainingSet
from tvnn_pattern.tuning.lora import tune_and_merge

BATCH = 4
RATE = 5e-4


@dataclass(frozen=True, eq=False)
class PretrainedModel(TransformersEngine):
    format: Format

    def logits_of(self, encoded: Any) -> Floats:
        return self.logits(self.format.write(encoded))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.model.save_pretrained(folder)


def tune_pretrained(
    base: str, format: Format, data: TrainingSet, steps: int, progress: Progress
) -> PretrainedModel:
    """`data` holds what the prompts say."""
    model, tokenizer = load_base(base)
    prompts = format.write(data.numbers)
    # Room for any segment that serving accepts: no token is shorter than a character.
    context = len(prompts[0]) + WIDEST_NUMBER * data.numbers.shape[1]
    context = min(context, getattr(model.config, "max_position_embeddings", context))
    engine = PretrainedModel(
        model, tokenizer, label_tokens(tokenizer, data.labels), context, format
    )
    encoded = engine.encode(prompts)
    device = model.device.type

    def logits_of(chosen: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16(device)):
            return engine.forward([encoded[index] for index in chosen.tolist()])

    tune_and_merge(
        model,
        logits_of,
        data.one_hot,
        data.weights,
        steps=steps,
        batch=BATCH,
        rate=RATE,
        progress=progress,
    )
    return engine


def load_base(base: str) -> tuple[Any, Any]:
    folder = Path(base).expanduser()
    try:
        return load_weights(str(folder) if folder.is_dir() else base)
    except (OSError, ValueError, SafetensorError) as error:
        reason = quote(str(error).strip().partition("\n")[0], 160)
        raise InputError(
            f"The base {quote(base, 120)} cannot be loaded: {reason}. Name a causal language "
            "model with safetensors weights, by hub id or folder, or use "
            + option("base", "compact")
            + ", which needs no download.",
            code="base_unavailable",
        ) from None


def label_tokens(tokenizer: Any, labels: Sequence[str]) -> list[int]:
    """Each label's first token. One that is taken, as in "stage 1" and "stage 2", gives way to
    a spare: the model learns what it stands for, and no label's text enters a prompt."""

    def first(text: str) -> list[int]:
        return list(tokenizer.encode(f" {text}", add_special_tokens=False)[:1])

    spares = [token for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ" for token in first(letter)]
    spares += range(len(tokenizer))
    chosen: list[int] = []
    for label in labels:
        chosen.append(next(token for token in first(label) + spares if token not in chosen))
    return chosen


def has_bfloat16(device: str) -> bool:
    """Whether it is in hardware. Emulated, it is many times slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
