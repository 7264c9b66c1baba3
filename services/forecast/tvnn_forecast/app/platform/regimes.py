"""Asks the pattern service to label a series, so that the page talks to one service only."""

import asyncio
from typing import TYPE_CHECKING

from fastapi import Request, Response
from pydantic import SecretStr

from tvnn.errors import AuthenticationError, ForbiddenError, TvnnError, UnavailableError, quote
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Series
from tvnn.schemas.dynamics import DynamicsRequest
from tvnn.schemas.pattern import MAX_MATRICES, ClassifierInfo
from tvnn.schemas.platform import Regimes
from tvnn.series.frame import Frame
from tvnn.server import Catalogue, Service, json_response, problems, read_json
from tvnn.server.settings import EnvironmentSettings
from tvnn_forecast.inference.forecaster import Forecaster

if TYPE_CHECKING:
    from tvnn.client import Client

PATIENCE_SECONDS = 120


class PatternSettings(EnvironmentSettings):
    pattern_key: SecretStr | None = None


def install(app: Service, models: Catalogue[Forecaster], pattern_url: str | None) -> None:
    own_key = PatternSettings.load().pattern_key

    @app.post_json(
        "/regimes",
        DynamicsRequest,
        Regimes,
        responses=problems(404),
        summary="Name the regime of each segment",
    )
    async def regimes(request: Request) -> Response:
        body = await read_json(request, DynamicsRequest)
        asked = (await models.fetch(body.model)).ref
        if pattern_url is None:
            return _none("Naming regimes needs the pattern service, which is not set up here.")
        callers_key = request.headers.get("authorization", "").partition(" ")[2].strip()
        key = own_key.get_secret_value() if own_key else callers_key
        with await asyncio.to_thread(_connect, pattern_url, key) as client:
            try:
                classifier = _choose(await asyncio.to_thread(client.classifiers), asked)
            except TvnnError as error:
                raise _upstream(error) from error
            if classifier is None:
                return _none(
                    f"No classifier has been tuned for the model {quote(asked.name)}, so regimes "
                    "have no names. The command tvnn finetune makes one from labelled data."
                )
            forecaster = await models.fetch(str(classifier.forecaster))
            matrices, notices = await app.workers.run(_matrices, forecaster, body.series)
            name = f"{classifier.name}@{classifier.version}"
            try:
                labelled = await asyncio.to_thread(client.classify, matrices, model=name)
            except TvnnError as error:
                raise _upstream(error) from error
        return json_response(
            Regimes(
                classifier=labelled.model,
                forecaster=forecaster.ref,
                labels=classifier.labels,
                patterns=labelled.patterns,
                tested=labelled.tested,
                notices=notices,
            )
        )


def _connect(url: str, key: str) -> "Client":
    from tvnn.client import Client  # Forecasting alone never loads httpx.

    return Client(pattern_url=url, key=key, timeout=PATIENCE_SECONDS, retries=0)


def _choose(classifiers: list[ClassifierInfo], asked: ModelRef) -> ClassifierInfo | None:
    """One tuned on this very version, or else on another version of the same forecaster."""
    related = [each for each in classifiers if each.forecaster.name == asked.name]
    return min(related, key=lambda each: each.forecaster != asked, default=None)


def _matrices(forecaster: Forecaster, series: Series) -> tuple[list[KoopmanMatrix], list[Notice]]:
    frame, notices = Frame.from_series(series)
    operators = forecaster.operators(frame)
    matrices, notices = operators.koopman(), [*notices, *operators.notices]
    if len(matrices) > MAX_MATRICES:
        message = (
            f"Regimes are named for the newest {MAX_MATRICES:,} of {len(matrices):,} segments."
        )
        notices.append(Notice(code="newest_segments_only", message=message))
    return matrices[-MAX_MATRICES:], notices


def _none(reason: str) -> Response:
    notices = [Notice(code="no_classifier", message=reason)]
    return json_response(
        Regimes(classifier=None, forecaster=None, labels=[], patterns=[], notices=notices)
    )


def _upstream(error: TvnnError) -> UnavailableError:
    """Never the caller's fault, and so never a 401 or a 422 from this service."""
    refused = isinstance(error, AuthenticationError | ForbiddenError)
    fix = " Check TVNN_PATTERN_KEY here and TVNN_ALLOWED_HOSTS there." if refused else ""
    return UnavailableError(
        f"The pattern service gave no regimes. {error}{fix}", code="pattern_unavailable"
    )
