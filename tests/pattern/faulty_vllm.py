"""A server that speaks vLLM's protocol over transformers, and fails in ways that a test
chooses. test_real_vllm.py holds the gateway to the real one."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tvnn_pattern.classifier import Classifier, log_softmax
from tvnn_pattern.engines.transformers import TransformersEngine


class FaultyVllm(ThreadingHTTPServer):
    def __init__(self, stored):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.batches, self.keys = [], set()
        self.probes = {probe.prompt for probe in Classifier.load(stored).protocol.probes}
        self.stall = None  # "probe" or "request": the next one gets no answer.
        self.serve(stored)

    def serve(self, stored, name=None, fault=None):
        engine = TransformersEngine.load(stored.path, Classifier.load(stored).protocol)
        self.state = engine, name or str(stored.ref), fault


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": self.server.state[1]}]})

    def do_POST(self):
        engine, name, fault = self.server.state
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.batches.append(len(body["prompt"]))
        self.server.keys.add(self.headers["authorization"])
        kind = "probe" if body["prompt"][0] in self.server.probes else "request"
        if stalled := kind == self.server.stall:
            self.server.stall = None
        if stalled or fault == "slow":
            return time.sleep(30)
        if fault == "dead engine":
            return self.answer(500, {"error": {"message": f"EngineCore died on {body['prompt']}"}})
        if body["model"] != name:
            return self.answer(404, {"error": {"message": "The model does not exist."}})
        tokens = [f"token_id:{token}" for token in body["logprob_token_ids"]]
        kept = 1 if fault == "old release" else None
        choices = [
            {
                "index": index,
                "logprobs": {"top_logprobs": [dict(zip(tokens[:kept], row, strict=False))]},
            }
            for index, row in enumerate(log_softmax(engine.logits(body["prompt"])).tolist())
        ]
        self.answer(200, ["something else"] if fault == "not vllm" else {"choices": choices[::-1]})

    def answer(self, status, document):
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def faulty_vllm(stored):
    with FaultyVllm(stored) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
