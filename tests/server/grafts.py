"""Schemathesis hooks. Random bodies never name a real model, so alone they would try only the
first checks. Two in three are given real parts, and reach the code behind those."""

import itertools
import json
import os

import schemathesis

REAL = json.loads(os.environ["REAL_FIELDS"])
turns = itertools.cycle(["as generated", "real model", "real model and data"])


def graft(body, turn):
    if "requests" in body and isinstance(body["requests"], list):
        requests = [
            graft(each, turn) if isinstance(each, dict) else each for each in body["requests"]
        ]
        return {**body, "requests": requests}
    if not body.keys() & REAL.keys():
        return body
    real = {key: value for key, value in REAL.items() if key in body and turn.endswith("data")}
    if "matrices" in body and isinstance(body["matrices"], list) and not real:
        source = {"source": REAL["matrices"][0]["source"]}
        real["matrices"] = [
            {**each, **source} if isinstance(each, dict) else each for each in body["matrices"]
        ]
    return {**body, **real, "model": None}


@schemathesis.hook
def before_call(context, case, kwargs):
    turn = next(turns)
    if turn != "as generated" and isinstance(case.body, dict):
        case.body = graft(case.body, turn)
