"""The command line that starts vLLM on a stored classifier."""

from tvnn.store import StoredModel
from tvnn_pattern.classifier import Classifier


def vllm_arguments(stored: StoredModel, host: str, port: int) -> list[str]:
    flags = {
        # The gateway learns from this name which version is being served.
        "--served-model-name": stored.ref,
        "--host": host,
        "--port": port,
        # vLLM's own choice is bfloat16, which moves probabilities by several hundredths.
        "--dtype": "float32",
        "--max-model-len": Classifier.load(stored).protocol.context,
        "--max-num-seqs": 64,
        # A base's own sampling settings, such as a repetition penalty, must not apply.
        "--generation-config": "vllm",
    }
    pairs = [str(part) for pair in flags.items() for part in pair]
    # An answer is one token, so compiled decoding graphs would only slow the start. Cached
    # prompts would make vLLM look faster than it is, and the gateway sizes batches by its speed.
    return ["serve", str(stored.path), *pairs, "--enforce-eager", "--no-enable-prefix-caching"]
