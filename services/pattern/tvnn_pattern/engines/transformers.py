"""Runs a language model in this process, with transformers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers

from tvnn.cancellation import check_cancelled
from tvnn.errors import InputError
from tvnn.series.arrays import Floats
from tvnn_pattern.classifier import Protocol

TOKENS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class TransformersEngine:
    model: Any
    tokenizer: Any
    label_tokens: list[int]
    context: int

    @classmethod
    def load(cls, folder: Path, protocol: Protocol, threads: int | None = None) -> Self:
        if threads is not None:
            torch.set_num_threads(min(torch.get_num_threads(), threads))
        return cls(*load_weights(str(folder)), protocol.label_tokens, protocol.context)

    def encode(self, prompts: Sequence[str]) -> list[list[int]]:
        encoded: list[list[int]] = self.tokenizer(list(prompts))["input_ids"]
        if (longest := max(map(len, encoded))) >= self.context:
            raise InputError(
                f"A segment makes a prompt of {longest:,} tokens, and the model reads "
                f"{self.context - 1:,}. Prompts are never cut: tune a base with a longer context.",
                code="prompt_too_long",
            )
        return encoded

    def forward(self, encoded: Sequence[list[int]]) -> torch.Tensor:
        """The labels' logits after each prompt's last token."""
        check_cancelled()
        # Attention is causal, so padding on the right needs no mask.
        rows = [torch.tensor(tokens) for tokens in encoded]
        batch = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(self.model.device)
        ends = torch.tensor([len(tokens) - 1 for tokens in encoded], device=batch.device)
        kept, which = torch.unique(ends, return_inverse=True)
        logits: torch.Tensor = self.model(batch, logits_to_keep=kept, use_cache=False).logits
        return logits[torch.arange(len(rows)), which][:, self.label_tokens].float()

    def logits(self, prompts: Sequence[str]) -> Floats:
        encoded = self.encode(prompts)
        size = max(1, TOKENS_AT_ONCE // max(map(len, encoded)))
        with torch.inference_mode():
            parts = [self.forward(encoded[i : i + size]) for i in range(0, len(encoded), size)]
        return torch.cat(parts).cpu().numpy().astype(np.float64)


def load_weights(source: str) -> tuple[Any, Any]:
    """A model and its tokenizer. No code or pickle from the source is run."""
    silence_transformers()
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(
        source, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval(), tokenizer


def silence_transformers() -> None:
    """Its progress bars would break the JSON log and the commands' own bar."""
    logging: Any = transformers.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
