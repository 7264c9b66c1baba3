"""The compact base: Qwen2's architecture, one narrow layer, and no pretrained weights.

Its queries are zero and stay so, which makes attention the mean over the prompt's tokens. A token
already names its place, and learned attention tunes several times more slowly and fits no better.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from numpy.typing import NDArray

from tvnn.progress import Progress
from tvnn.series.arrays import Floats
from tvnn_pattern.engines.onnx import GRAPH_FILE, OnnxEngine
from tvnn_pattern.prompt import CUE, RANKS, Format
from tvnn_pattern.tuning.classical import NORMAL_SCORES
from tvnn_pattern.tuning.lora import RANK, tune_and_merge

HEAD_SIZE = 32  # vLLM's CPU attention dies on smaller ones.
BYTE_TOKENS = 257  # A blank tokenizer's own. The numbers' tokens, the cue and the labels follow.
ADAPTED = ["o_proj", "gate_proj", "up_proj", "down_proj"]
WAVES = 3
WAVE_SIZE = 0.3
RATE = 1e-2
EMBEDDING_STEPS = {"lr": 3e-2, "weight_decay": 0.1}

# Qwen2's forward pass for the last token alone. `_export` supplies the weights.
GRAPH = """
<ir_version: 9, opset_import: ["": 18]>
classifier (int64[batch, numbers] ranks) => (float[batch, labels] logits)
<int64[1] last = {-1}, int64[1] along = {1}>
{
    embeddings = Cast<to = 1>(stored_embeddings)
    normed = Mul(embeddings, inverse_sizes)
    tokens = Add(ranks, first_tokens)
    states = Gather(normed, tokens)
    pooled = ReduceSum<keepdims = 0>(states, along)
    attended = Gemm(pooled, attention, cue)
    attended_size = ReduceL2(attended, last)
    inner = Div(attended, attended_size)
    gates = MatMul(inner, gate)
    openings = Sigmoid(gates)
    activations = Mul(gates, openings)
    ups = MatMul(inner, up)
    hidden = Mul(activations, ups)
    state = Gemm(hidden, down, attended)
    state_size = ReduceL2(state, last)
    final = Div(state, state_size)
    logits = MatMul(final, head)
}
"""


@dataclass(frozen=True)
class Size:
    width: int = 64
    hidden: int = 128
    rank: int = RANK
    batch: int = 256


SMALL = Size()


@dataclass(frozen=True, eq=False)
class CompactModel:
    """Merged weights, and the ONNX graph that computes the same logits from them."""

    format: Format
    model: Any
    label_tokens: list[int]
    graph: bytes

    @property
    def context(self) -> int:
        return int(self.model.config.max_position_embeddings)

    def logits_of(self, encoded: Any) -> Floats:
        return self._engine.logits(encoded)

    def save(self, folder: Path) -> None:
        # Trained rather than assembled by hand, which would reload as another tokenizer.
        blank: Any = transformers.Qwen2Tokenizer()
        tokenizer = blank.train_new_from_iterator([CUE], BYTE_TOKENS, show_progress=False)
        words = [word for of_number in self.format.words for word in of_number]
        tokenizer.add_tokens(
            [*words, CUE, *(f"<label:{n}>" for n in range(len(self.label_tokens)))]
        )
        tokenizer.save_pretrained(folder)
        file = folder / "tokenizer.json"  # Half of its size is indentation.
        file.write_text(json.dumps(json.loads(file.read_bytes()), separators=(",", ":")))
        self.model.half().save_pretrained(folder)
        self.model.float()
        (folder / GRAPH_FILE).write_bytes(self.graph)

    @cached_property
    def _engine(self) -> OnnxEngine:
        return OnnxEngine(self.graph)


class RankEmbedding(torch.nn.Module):
    """Each number's tokens lie on a smooth curve, so that a rank teaches its neighbours too.

    A token is `curves[rank] @ directions[number]`, and the curves are the rank's normal score and
    a few slow waves. Pooling a prompt's tokens is then one small matrix product.
    """

    def __init__(self, numbers: int, width: int) -> None:
        super().__init__()
        orders = np.arange(2, WAVES + 2)
        waves = WAVE_SIZE * np.cos(np.outer(np.pi * (np.arange(RANKS) + 0.5) / RANKS, orders))
        self.curves = torch.from_numpy(np.column_stack([NORMAL_SCORES, waves])).float()
        self.directions = torch.nn.Parameter(0.3 * torch.randn(numbers, 1 + WAVES, width - 1))
        self.cue = torch.eye(width)[-1] * width**0.5 / 2
        self.scale = 0.5 * numbers**-0.5

    def forward(self, ranks: torch.Tensor) -> torch.Tensor:
        """What attention pools from each prompt."""
        curves = torch.nn.functional.embedding(ranks, self.curves).flatten(1)
        pooled = curves @ self.directions.flatten(0, 1) * self.scale
        return torch.nn.functional.pad(pooled, (0, 1))

    def install(self, model: Any) -> None:
        """Writes the embeddings and first norm with which Qwen2 itself pools as `forward` does.

        A last coordinate, which the norm's weight drops, makes every token equally long. So the
        norm only rescales. The cue's token is that coordinate alone, and adds nothing to the pool.
        """
        norm, width = model.model.layers[0].input_layernorm, len(self.cue)
        tokens = self.curves @ self.directions * self.scale
        length = 1.1 * tokens.norm(dim=-1).max()
        gain = (len(tokens) + 1) * length / width**0.5
        slack = (length**2 - tokens.square().sum(-1, keepdim=True)).sqrt()
        table = torch.cat([torch.cat([tokens, slack], dim=-1).flatten(0, 1), self.cue[None]])
        model.model.embed_tokens.weight[BYTE_TOKENS : BYTE_TOKENS + len(table)] = table
        norm.weight[:-1], norm.weight[-1] = gain, 0


def tune_compact(
    format: Format,
    ranks: NDArray[Any],
    targets: Floats,
    weights: Floats,
    steps: int,
    progress: Progress,
    size: Size,
) -> CompactModel:
    """Trains the embeddings and the adapters on prompts' ranks and their labels' probabilities."""
    numbers, labels = ranks.shape[1], targets.shape[1]
    first_label = BYTE_TOKENS + numbers * RANKS + 1
    model = new_model(first_label + labels, numbers + 2, size)
    layer, embedding = model.model.layers[0], RankEmbedding(numbers, size.width)
    prompts, head = torch.from_numpy(ranks), model.lm_head.weight.detach()[first_label:]

    def logits_of(chosen: torch.Tensor) -> torch.Tensor:
        pooled = embedding(prompts[chosen].int())
        state = embedding.cue + layer.self_attn.o_proj(layer.self_attn.v_proj(pooled))
        state = state + layer.mlp(layer.post_attention_layernorm(state))
        return torch.nn.functional.linear(model.model.norm(state), head)

    tune_and_merge(
        model,
        logits_of,
        targets,
        weights,
        steps=steps,
        batch=size.batch,
        rate=RATE,
        progress=progress,
        rank=size.rank,
        modules=ADAPTED,
        also=[{"params": list(embedding.parameters()), **EMBEDDING_STEPS}],
    )
    with torch.no_grad():
        embedding.install(model)
        for parameter in model.parameters():  # As they will be stored.
            parameter.copy_(parameter.half())
        graph = _export(model, numbers)
    return CompactModel(format, model, list(range(first_label, first_label + labels)), graph)


def new_model(vocabulary: int, context: int, size: Size) -> Any:
    config = transformers.Qwen2Config(
        vocab_size=vocabulary,
        hidden_size=size.width,
        intermediate_size=size.hidden,
        num_hidden_layers=1,
        num_attention_heads=size.width // HEAD_SIZE,
        num_key_value_heads=size.width // HEAD_SIZE,
        max_position_embeddings=max(context, 128),
        initializer_range=0.8 / size.width**0.5,
        rms_norm_eps=1e-12,
        tie_word_embeddings=True,
        eos_token_id=0,
    )
    build: Any = transformers.Qwen2ForCausalLM
    model = build(config)
    torch.nn.init.zeros_(model.model.layers[0].self_attn.q_proj.weight)
    return model


def _export(model: Any, numbers: int) -> bytes:
    """GRAPH with the merged weights. Each norm's weights go into the matrices that follow it."""
    layer, table = model.model.layers[0], model.model.embed_tokens.weight
    tokens, (cue,), head = table[BYTE_TOKENS:].tensor_split([numbers * RANKS, numbers * RANKS + 1])
    attention = (layer.self_attn.o_proj.weight @ layer.self_attn.v_proj.weight).T / (numbers + 1)
    inner = layer.post_attention_layernorm.weight * len(cue) ** 0.5
    weights = {
        "stored_embeddings": tokens.half(),
        "inverse_sizes": tokens.square().mean(-1, keepdim=True).rsqrt(),
        "first_tokens": RANKS * torch.arange(numbers),
        "attention": layer.input_layernorm.weight[:, None] * attention,
        "cue": cue,
        "gate": (layer.mlp.gate_proj.weight * inner).T,
        "up": (layer.mlp.up_proj.weight * inner).T,
        "down": layer.mlp.down_proj.weight.T,
        "head": (head * model.model.norm.weight * len(cue) ** 0.5).T,
    }
    graph = onnx.parser.parse_model(GRAPH)
    graph.graph.initializer.extend(
        onnx.numpy_helper.from_array(value.numpy(), name) for name, value in weights.items()
    )
    return bytes(graph.SerializeToString())
