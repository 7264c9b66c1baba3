"""The compact base: Qwen2's architecture, one layer of width 64, and no pretrained weights."""

from typing import Any

import torch
import transformers
from transformers.models.qwen2.modeling_qwen2 import rotate_half

from tvnn_pattern.engines.embedded import EmbeddedEngine
from tvnn_pattern.prompt import CUE, RANKS, PromptFormat
from tvnn_pattern.tuning.embedding import RankEmbedding, curves
from tvnn_pattern.tuning.lessons import Lessons
from tvnn_pattern.tuning.lora import Progress, tune_and_merge

WIDTH = 64
HEADS = 2  # Heads of size 32: vLLM's CPU attention dies on smaller ones.
BATCH = 64
RATE = 5e-3
EMBEDDING_RATE = 3e-2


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
    embedding = RankEmbedding(curves(format, ranks, lessons.targets), WIDTH)
    tokens = torch.from_numpy(ranks) + RANKS * torch.arange(ranks.shape[1])

    def logits_of(chosen: torch.Tensor) -> torch.Tensor:
        prompts = torch.nn.functional.pad(tokens[chosen], (0, 1), value=len(words) - 1)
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
