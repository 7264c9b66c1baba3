"""Asks the pattern service to label a series, so that the page talks to one service only."""

import asyncio
from typing import TYPE_CHECKING

from fastapi import Request, Response
from pydantic import SecretStr

from tvnn.errors import (
    AuthenticationError,
    ForbiddenError,
    NotFoundError,
    TvnnError,
    UnavailableError,
    quote,
    quote_some,
)
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Series
from tvnn.schemas.pattern import MAX_MATRICES, ClassifierInfo, Subject
from tvnn.schemas.platform import Regimes, RegimesRequest
from tvnn.series.frame import Frame
from tvnn.server import ModelRegistry, Service, json_response, parse_json, problems
from tvnn.server.settings import EnvironmentSettings
from tvnn.store import StoredModel
from tvnn_forecast.app import costs
from tvnn_forecast.app.platform.fitting import able_to_read, was_trained_on
from tvnn_forecast.inference.forecaster import Forecaster

if TYPE_CHECKING:
    from tvnn.client import Client

PATIENCE_SECONDS = 120
NO_PATTERN_SERVICE = (
    "Predicting labels needs the pattern service. Whoever runs this service can set one up."
)


class PatternSettings(EnvironmentSettings):
    pattern_key: SecretStr | None = None


def install(app: Service, models: ModelRegistry[Forecaster], pattern_url: str | None) -> None:
    own_key = PatternSettings.load().pattern_key

    def read(body: bytes) -> tuple[ModelRef, str | None, Frame, list[Notice]]:
        given = parse_json(body, RegimesRequest)
        forecaster = models.get(given.model)
        frame, repairs = Frame.from_series(given.series)
        app.workers.check(costs.dynamics(forecaster, frame))
        return forecaster.ref, given.classifier, frame, repairs

    @app.post_json(
        "/regimes",
        RegimesRequest,
        Regimes,
        responses=problems(404),
        summary="Name the regime of each segment",
    )
    async def regimes(request: Request) -> Response:
        asked, named, frame, repairs = await app.workers.run(read, await request.body())
        if pattern_url is None:
            return _none(NO_PATTERN_SERVICE, [])
        callers_key = request.headers.get("authorization", "").partition(" ")[2].strip()
        key = own_key.get_secret_value() if own_key else callers_key
        with await asyncio.to_thread(_connect, pattern_url, key) as client:
            try:
                served = await asyncio.to_thread(client.classifiers)
            except TvnnError as error:
                raise _upstream(error) from error
            readers = {m.ref: m for m in await app.workers.run(able_to_read, models.store, frame)}
            choices = [
                each
                for each in served
                if each.forecaster in readers
                or (each.columns and {*each.columns} <= {*frame.columns})
            ]
            if named is None:
                classifier = await app.workers.run(_usual, served, asked, readers, frame)
            else:
                classifier = _named(served, named)
            if classifier is None:
                return _none("No classifier has been tuned on this data or this model.", choices)
            given: Series | list[KoopmanMatrix]
            if classifier.forecaster is None:
                given, notices = frame.to_series(), list[Notice]()
            else:
                forecaster = await models.fetch(str(classifier.forecaster))
                cost = costs.dynamics(forecaster, frame).cells
                given, notices = await app.workers.run(_matrices, forecaster, frame, cost=cost)
            name = f"{classifier.name}@{classifier.version}"
            try:
                labelled = await asyncio.to_thread(client.classify, given, name, progress=False)
            except TvnnError as error:
                raise _upstream(error) from error
        return json_response(
            Regimes(
                classifier=labelled.model,
                choices=choices,
                forecaster=classifier.forecaster,
                labels=classifier.labels,
                patterns=labelled.patterns,
                subject=Subject.of(labelled.patterns) if labelled.by_subject else None,
                f1=labelled.f1,
                tested=labelled.tested,
                notices=[*repairs, *notices],
            )
        )


def _connect(url: str, key: str) -> "Client":
    from tvnn.client import Client  # Forecasting alone never loads httpx.

    return Client(pattern_url=url, key=key, timeout=PATIENCE_SECONDS, retries=0)


def _usual(
    served: list[ClassifierInfo],
    asked: ModelRef,
    readers: dict[ModelRef, StoredModel],
    frame: Frame,
) -> ClassifierInfo | None:
    """One tuned on this very version, on another of the same forecaster, or on this series."""
    if related := [
        each for each in served if each.forecaster and each.forecaster.name == asked.name
    ]:
        return min(related, key=lambda each: each.forecaster != asked)
    own = (
        each
        for ref, model in readers.items()
        for each in served
        if each.forecaster == ref and was_trained_on(model, [frame])
    )
    return next(own, None)


def _named(served: list[ClassifierInfo], choice: str) -> ClassifierInfo:
    for each in served:
        if choice in (each.name, f"{each.name}@{each.version}"):
            return each
    names = quote_some(dict.fromkeys(each.name for each in served)) or "none"
    raise NotFoundError(
        f"The pattern service does not serve the classifier {quote(choice)}. It serves {names}.",
        code="unknown_model",
    )


def _matrices(forecaster: Forecaster, frame: Frame) -> tuple[list[KoopmanMatrix], list[Notice]]:
    operators = forecaster.operators(frame)
    matrices, notices = operators.koopman(), list(operators.notices)
    if len(matrices) > MAX_MATRICES:
        message = f"Only the newest {MAX_MATRICES:,} of {len(matrices):,} segments are labelled."
        notices.append(Notice(code="newest_segments_only", message=message))
    return matrices[-MAX_MATRICES:], notices


def _none(reason: str, choices: list[ClassifierInfo]) -> Response:
    notices = [Notice(code="no_classifier", message=reason)]
    return json_response(Regimes(choices=choices, notices=notices))


def _upstream(error: TvnnError) -> UnavailableError:
    """Never the caller's fault, and so never a 401 or a 422 from this service."""
    refused = isinstance(error, AuthenticationError | ForbiddenError)
    fix = " Check TVNN_PATTERN_KEY here and TVNN_ALLOWED_HOSTS there." if refused else ""
    return UnavailableError(
        "The pattern service gave no regimes. " + error.message + fix, code="pattern_unavailable"
    )
