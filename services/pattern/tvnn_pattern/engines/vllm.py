"""Asks a vLLM server for label logits, over its OpenAI-style API."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import httpx
import numpy as np
import orjson

from tvnn.errors import InputError, UnavailableError, quote
from tvnn.messages import command, option
from tvnn.series.arrays import Floats

UNEXPECTED_REPLY = (ValueError, LookupError, TypeError)
# vLLM says the second of a prompt that fills the context exactly.
TOO_LONG = (b"maximum context length", b"max_tokens must be at least 1")
NUMBER = re.compile(r"[-+.]*\d[-+.e\d]*")


class VllmTimeoutError(UnavailableError):
    """The one failure that a sound server gives too, when it is held up for a moment."""


class VllmEngine:
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        try:
            base = httpx.URL(url.strip().rstrip("/").removesuffix("/v1") + "/")
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise InputError(
                option("vllm_url")
                + f" is {quote(url)}. Give an address such as http://127.0.0.1:8002."
            )
        self.timeout = timeout
        self._models, self._completions = base.join("v1/models"), base.join("v1/completions")
        self._headers = {"content-type": "application/json"}
        if api_key:
            self._headers["authorization"] = f"Bearer {api_key}"
        # The bare transport: no proxy from the environment sees the prompts, no redirect is
        # followed, and no time goes on cookies. vLLM closes idle connections after 5 s.
        limits = httpx.Limits(max_keepalive_connections=32, keepalive_expiry=3)
        self._transport = httpx.AsyncHTTPTransport(limits=limits)

    async def served_name(self) -> str:
        reply = await self._call("GET", self._models)
        try:
            return str(orjson.loads(reply)["data"][0]["id"])
        except UNEXPECTED_REPLY:
            raise failed("does not list a model") from None

    async def logits(self, name: str, prompts: Sequence[str], tokens: Sequence[int]) -> Floats:
        """Log-probabilities over the whole vocabulary, which are the logits less a constant."""
        reply = await self._call("POST", self._completions, completion_body(name, prompts, tokens))
        logits = np.full((len(prompts), len(tokens)), np.nan)
        try:
            for choice in orjson.loads(reply)["choices"]:
                found = choice["logprobs"]["top_logprobs"][0]
                logits[choice["index"]] = [found[f"token_id:{token}"] for token in tokens]
        except UNEXPECTED_REPLY:
            logits[:] = np.nan
        if not np.isfinite(logits).all():
            # Older servers ignore `logprob_token_ids` without a word.
            raise failed("gave no probability for a label. It must be vLLM 0.26 or newer")
        return logits

    async def close(self) -> None:
        await self._transport.aclose()

    async def _call(self, method: str, url: httpx.URL, body: object = None) -> bytes:
        content = None if body is None else orjson.dumps(body)
        request = httpx.Request(method, url, headers=self._headers, content=content)
        try:
            # One deadline for the whole exchange: httpx's own restart with every byte.
            async with asyncio.timeout(self.timeout):
                response = await self._transport.handle_async_request(request)
                reply = await response.aread()
        except TimeoutError:
            late = failed(f"gave no answer in {self.timeout:g} s (TVNN_VLLM_TIMEOUT)")
            raise VllmTimeoutError(late.message, code=late.code) from None
        except httpx.HTTPError as error:
            raise failed(f"cannot be reached ({type(error).__name__})") from None
        if response.status_code == 400 and any(words in reply for words in TOO_LONG):
            raise InputError(
                "A segment makes a prompt longer than vLLM's max-model-len. Prompts are never "
                "cut: start it with " + command("vllm") + ", or tune a base with a longer context.",
                code="prompt_too_long",
            )
        if response.status_code == 401:
            raise failed("refused the key. Give both processes the same VLLM_API_KEY")
        if response.status_code != 200:
            raise failed(f"answered with status {response.status_code}: {error_text(reply)}")
        return reply


def error_text(reply: bytes) -> str:
    """What vLLM or a proxy said. That may quote a prompt, which holds nothing of a user's but
    numbers, so each is masked."""
    try:
        text = str(orjson.loads(reply)["error"]["message"])
    except UNEXPECTED_REPLY:
        text = reply.decode(errors="replace")
    return quote(NUMBER.sub("#", " ".join(text.split())), 300)


def completion_body(name: str, prompts: Sequence[str], tokens: Sequence[int]) -> dict[str, Any]:
    return {
        "model": name,
        "prompt": prompts,
        "max_tokens": 1,
        "temperature": 0,
        "logprobs": 1,
        "logprob_token_ids": tokens,
        "return_tokens_as_token_ids": True,
    }


def failed(found: str, code: str = "vllm_unavailable") -> UnavailableError:
    return UnavailableError(
        "The vLLM server " + found + ". This service recovers by itself once vLLM does.", code=code
    )
