"""The command line that starts vLLM on a stored classifier."""

import json

from tvnn.store import StoredModel
from tvnn_pattern.classifier import Classifier

VARIABLES = {
    # Else a GPU's float32 attention is TF32, which moves probabilities past the stored probes.
    "TRITON_F32_DEFAULT": "ieee",
    # Else the runner depends on whether Triton is installed: it is in vLLM's images, and is not in
    # the build that the tests run.
    "VLLM_USE_V2_MODEL_RUNNER": "0",
}
CACHED_TOKENS = 16_384
"""A prompt leaves the cache with its one-token answer, so it need only hold a step or two."""


def vllm_arguments(stored: StoredModel, host: str, port: int) -> list[str]:
    context = Classifier.load(stored).protocol.context
    flags = {
        # The gateway learns from this name which version is being served.
        "--served-model-name": stored.ref,
        "--host": host,
        "--port": port,
        # vLLM's own choice is bfloat16, which moves probabilities by several hundredths.
        "--dtype": "float32",
        "--max-model-len": context,
        "--max-num-seqs": 64,
        # Left to itself, vLLM takes 92% of the memory, and does not start if that is not free.
        "--kv-cache-memory-bytes": max(CACHED_TOKENS, 2 * context) * _bytes_of_token(stored),
        # With the cache's size given, this only sets how much of a GPU must be free at the start.
        "--gpu-memory-utilization": 0.01,
        # A base's own sampling settings, such as a repetition penalty, must not apply.
        "--generation-config": "vllm",
    }
    pairs = [str(part) for pair in flags.items() for part in pair]
    # An answer is one token, so compiled decoding graphs would only slow the start. Cached
    # prompts would make vLLM look faster than it is, and the gateway sizes batches by its speed.
    return ["serve", str(stored.path), *pairs, "--enforce-eager", "--no-enable-prefix-caching"]


def _bytes_of_token(stored: StoredModel) -> int:
    """A key and a value in float32, for each layer."""
    config = json.loads((stored.path / "config.json").read_bytes())
    try:
        heads = config["num_attention_heads"]
        size = config.get("head_dim") or config["hidden_size"] // heads
        return int(
            2 * 4 * config["num_hidden_layers"] * size * config.get("num_key_value_heads", heads)
        )
    except KeyError:  # Older kinds, such as GPT-2, have names of their own. This makes 1 GiB.
        return 2**30 // CACHED_TOKENS
