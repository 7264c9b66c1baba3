"""The compact base: Qwen2's architecture, one layer of width 64, and no pretrained weights."""

from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from transformers.models.qwen2.modeling_qwen2 import rotate_half

from tvnn.tables.arrays import Floats
from tvnn_pattern.engines.embedded import EmbeddedEngine
from tvnn_pattern.prompt import CUE, RANKS, PromptFormat
from tvnn_pattern.tuning.lessons import Lessons
from tvnn_pattern.tuning.lora import Progress, tune_and_merge

WIDTH = 64
HEADS = 2  # Heads of size 32: vLLM's CPU attention dies on smaller ones.
CURVES = 4
BATCH = 64
RATE = 5e-3
EMBEDDING_RATE = 3e-2
SWAPPED = 0.03
LEAST_RELEVANCE = 0.03
COARSE_RANKS = 8
SMOOTHING = 0.5


def tune_compact(
    format: PromptFormat, lessons: Lessons, steps: int, progress: Progress
) -> tuple[PromptFormat, EmbeddedEngine]:
    format = format.ranked(lessons.numbers, lessons.balanced)
    words = [word for of_number in format.words for word in of_number] + [CUE]
    answers = [f"<label:{index}>" for index in range(len(lessons.labels))]
    # Trained rather than assembled by hand, which would reload as another tokenizer.
    blank: Any = transformers.Qwen2Tokenizer()
    tokenizer = blank.train_new_from_iterator([CUE], vocab_size=257, show_progress=False)
    tokenizer.add_tokens(words + answers)
    label_tokens = tokenizer.convert_tokens_to_ids(answers)
    model = new_model(len(tokenizer), len(format.words) + 2)

    ranks = format.ranks(lessons.numbers)
    embedding = RankEmbedding(torch.from_numpy(relevance(ranks, lessons.targets)).float())
    tokens = torch.from_numpy(ranks) + RANKS * torch.arange(ranks.shape[1])

    def logits_of(chosen: torch.Tensor) -> torch.Tensor:
        # A few numbers come from other examples, so that no label hangs on one accident.
        strangers = tokens.gather(0, torch.randint(len(tokens), (len(chosen), tokens.shape[1])))
        batch = torch.where(torch.rand(strangers.shape) < SWAPPED, strangers, tokens[chosen])
        prompts = torch.nn.functional.pad(batch, (0, 1), value=len(words) - 1)
        head = model.lm_head.weight[label_tokens]
        return torch.nn.functional.linear(last_state(model, embedding(), prompts), head)

    also = [{"params": list(embedding.parameters()), "lr": EMBEDDING_RATE}]
    tune_and_merge(
        model, logits_of, lessons, steps=steps, batch=BATCH, rate=RATE, progress=progress, also=also
    )
    with torch.no_grad():
        model.model.embed_tokens.weight[tokenizer.convert_tokens_to_ids(words)] = embedding()
    context = model.config.max_position_embeddings
    return format, EmbeddedEngine(model, tokenizer, label_tokens, context)


def new_model(vocabulary: int, context: int) -> Any:
    config = transformers.Qwen2Config(
        vocab_size=vocabulary,
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=1,
        num_attention_heads=HEADS,
        num_key_value_heads=HEADS,
        max_position_embeddings=max(context, 128),
        initializer_range=0.08,
        eos_token_id=0,
    )
    build: Any = transformers.Qwen2ForCausalLM
    return build(config)


class RankEmbedding(torch.nn.Module):
    """Each number's tokens lie on a smooth curve, so that a rank teaches its neighbours too.

    A curve is scaled by its number's relevance. Most entries of a matrix are noise, and at equal
    scale a few hundred segments are memorised by them.
    """

    def __init__(self, relevance: torch.Tensor) -> None:
        super().__init__()
        shares = (torch.arange(RANKS) + 0.5) / RANKS
        orders = torch.arange(1, CURVES + 1)
        curves = torch.cos(torch.pi * shares[:, None] * orders) / orders
        curves[:, 0] = 2.4 * (shares - 0.5)
        self.curves = relevance[:, None, None] * curves
        self.places = torch.randn(len(relevance), 1, WIDTH)
        self.directions = torch.nn.Parameter(0.1 * torch.randn(len(relevance), CURVES, WIDTH))
        self.cue = torch.nn.Parameter(torch.randn(1, WIDTH))

    def forward(self) -> torch.Tensor:
        """One row for each rank of each number, and the cue's last."""
        ranks = self.places + self.curves @ self.directions
        return torch.cat([ranks.flatten(0, 1), 0.1 * self.cue])


def relevance(ranks: NDArray[np.int64], targets: NDArray[np.int64]) -> Floats:
    """What each number says of the label, as a share of what the best one says.

    This is mutual information, except that the earlier half of each label's segments is judged by
    the later half and the later by the earlier. An accident of one episode earns nothing.
    """
    numbers, labels = ranks.shape[1], targets.max() + 1
    counts = np.zeros((2, numbers, COARSE_RANKS, labels))
    for label in range(labels):
        for half, part in enumerate(np.array_split(ranks[targets == label], 2)):
            coarse = part[..., None] * COARSE_RANKS // RANKS == np.arange(COARSE_RANKS)
            counts[half, :, :, label] = coarse.sum(axis=0) / max(1, len(part))
    smoothed = counts + SMOOTHING / COARSE_RANKS
    gain = np.log(labels * smoothed / smoothed.sum(axis=-1, keepdims=True))
    information = np.maximum((counts[::-1] * gain).sum(axis=(0, 2, 3)), 1e-9)
    shares: Floats = np.maximum(information / information.max(), LEAST_RELEVANCE)
    return shares


def last_state(model: Any, embeddings: torch.Tensor, prompts: torch.Tensor) -> torch.Tensor:
    """The one-layer model's final state at the last token, for prompts that end in the same one.

    Only that token's query matters. So the keys' projection and rotation move onto the query,
    and the values' projection comes after the pooling: no matrix meets every token.
    """
    layer, length = model.model.layers[0], prompts.shape[1]
    attention, cue = layer.self_attn, prompts[0, -1]
    normed = torch.nn.functional.embedding(prompts, layer.input_layernorm(embeddings))
    query = attention.q_proj(normed[0, -1]).view(HEADS, 1, -1)
    cos, sin = model.model.rotary_emb(normed, torch.arange(length - 1, -1, -1)[None])
    half_turned: Any = rotate_half
    rotated = query * cos + half_turned(query) * sin
    # The projections' biases start at zero and are frozen.
    keys = attention.k_proj(torch.eye(WIDTH)).view(WIDTH, HEADS, -1)
    sought = torch.einsum("whd,htd->thw", keys, rotated) * attention.scaling
    shares = torch.einsum("btw,thw->bht", normed, sought).softmax(-1)
    values = attention.v_proj(shares @ normed).unflatten(-1, (HEADS, -1))
    state = embeddings[cue] + attention.o_proj(torch.einsum("bhhd->bhd", values).flatten(1))
    state = state + layer.mlp(layer.post_attention_layernorm(state))
    final: torch.Tensor = model.model.norm(state)
    return final
