"""A stored classifier with its weights loaded in this process."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tvnn.errors import DamagedModelError
from tvnn.extras import naming_the_extra
from tvnn.schemas.pattern import ClassifyResponse
from tvnn.series.arrays import Floats
from tvnn.store import StoredModel
from tvnn_pattern.classifier import Batch, Classifier, Protocol
from tvnn_pattern.engines.onnx import GRAPH_FILE, OnnxEngine


@dataclass(frozen=True, eq=False)
class EmbeddedEngine:
    """ONNX Runtime where the classifier has a graph, and otherwise transformers."""

    logits: Callable[[Any], Floats]
    """Of encoded prompts."""
    nbytes: int
    prompt_cost: int
    """In the server's cells."""

    @classmethod
    def load(cls, folder: Path, protocol: Protocol, threads: int | None = None) -> Self:
        """Refuses weights that do not answer the stored probes as they did when tuned."""
        format, prompts = protocol.format, [probe.prompt for probe in protocol.probes]
        if (folder / GRAPH_FILE).exists():
            graph = OnnxEngine((folder / GRAPH_FILE).read_bytes())
            engine, answers = (
                cls(graph.logits, graph.nbytes, 20),
                graph.logits(format.ranks_in(prompts)),
            )
        else:
            with naming_the_extra():
                from tvnn_pattern.engines.transformers import TransformersEngine
            model = TransformersEngine.load(folder, protocol, threads)
            # A prompt takes 0.4 s of one core for 135 million weights.
            nbytes, answers = int(model.model.get_memory_footprint()), model.logits(prompts)
            engine = cls(lambda encoded: model.logits(format.write(encoded)), nbytes, nbytes >> 13)
        if not all(probe.agrees(row) for probe, row in zip(protocol.probes, answers, strict=True)):
            raise DamagedModelError(
                "The classifier's weights do not give the answers that were stored with them. "
                "Use the release of transformers that tuned it, or tune it again."
            )
        return engine


@dataclass(frozen=True, eq=False)
class EmbeddedClassifier:
    classifier: Classifier
    engine: EmbeddedEngine

    @classmethod
    def load(cls, stored: StoredModel, threads: int | None = None) -> Self:
        classifier = Classifier.load(stored)
        return cls(classifier, EmbeddedEngine.load(stored.path, classifier.protocol, threads))

    def answer(self, batch: Batch) -> ClassifyResponse:
        return self.classifier.response(batch, self.engine.logits(batch.encoded))
