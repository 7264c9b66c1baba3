"""Stops the libraries under tvnn from reporting to their makers."""

import os

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS")


def turn_off() -> None:
    """Each library reads its variable once, as it loads. Child processes inherit them."""
    os.environ.update(dict.fromkeys(SWITCHES, "1"))
