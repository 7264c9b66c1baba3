"""The short cuts through a request give exactly what the ordinary way gives."""

import json
import random

import pytest

from tvnn.errors import TvnnError
from tvnn.schemas.forecast import ForecastRequest
from tvnn.series.frame import Frame
from tvnn.server.validation import validate
from tvnn_forecast.app import batch
from tvnn_forecast.app.parsing import cut_batch, plain_values, read_request

ODD = [None, True, False, "1", "12", "", float("nan"), float("inf"), 10**400, 2**70, 1e200, 0, 1]
ODD += [[], [1], [1, 2], [[1, 2]], {}, {"a": 1, "b": 2}, "}", '"}},{"', {"requests": []}]


def some_request(chance):
    """A sound request, with each part at times swapped for something else."""

    def part(sound):
        return chance.choice(ODD) if chance.random() < 0.04 else sound

    values = [part([part(chance.random()), part(chance.randrange(3))]) for _ in range(3)]
    series = {"columns": part(["a", "b"]), "values": part(values), "id": part("US")}
    return part({"horizon": part(4), "series": part(series), "model": part("m")})


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except TvnnError as error:
        return error.code, str(error)


def test_values_are_read_as_the_schema_reads_them():
    def ordinary(document):
        return Frame.from_series(validate(document, ForecastRequest).series)[0].values.tobytes()

    def quick(document):
        return read_request(document).query.frame.values.tobytes()

    chance = random.Random(0)
    documents = [some_request(chance) for _ in range(3000)]
    assert 1000 < sum(plain_values(document) is not None for document in documents) < 2500
    for document in documents:
        assert outcome(quick, document) == outcome(ordinary, document), document


def test_a_batch_cut_into_pieces_is_the_batch(monkeypatch):
    def read(body):
        return [
            each if isinstance(each, dict) else (each.model, each.query.frame.to_series())
            for each in batch.read_batch(body, 10**6)
        ]

    chance, bodies = random.Random(0), []
    for _ in range(1000):
        requests = [some_request(chance) for _ in range(chance.randrange(4))]
        body = json.dumps({"requests": requests}, indent=chance.choice([None, 1])).encode()
        at = chance.randrange(len(body))
        bodies += [body, body[:at] + chance.choice([b"", b"}", b",", b"]}"]) + body[at + 1 :]]
    assert sum(cut_batch(body) is not None for body in bodies) > 500
    in_pieces = [outcome(read, body) for body in bodies]
    monkeypatch.setattr(batch, "cut_batch", lambda body: None)
    assert in_pieces == [outcome(read, body) for body in bodies]


@pytest.mark.parametrize("end", ['],"other":1}', "]}{", ",]}", "]"])
def test_nothing_hides_after_the_last_request(end):
    assert cut_batch(b'{"requests":[{"series":{}}' + end.encode()) is None
