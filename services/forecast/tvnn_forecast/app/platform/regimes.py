"""Asks the pattern service to label a series, so that the page talks to one service only."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from fastapi import Request, Response

from tvnn.errors import InputError, NotFoundError, TooLargeError, quote, quote_some
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Series
from tvnn.schemas.pattern import (
    BUILT_IN,
    MAX_MATRICES,
    MAX_WINDOWS,
    ClassifierInfo,
    ClassifierList,
    ClassifyResponse,
)
from tvnn.schemas.platform import Regimes, RegimesRequest
from tvnn.series.frame import Frame
from tvnn.server import ModelRegistry, Service, json_response, parse_json, problems
from tvnn.store import Store
from tvnn_forecast.app import costs
from tvnn_forecast.app.pattern_service import NO_PATTERN_SERVICE, PatternService
from tvnn_forecast.app.platform.fitting import able_to_read, was_trained_on
from tvnn_forecast.inference.forecaster import Forecaster

if TYPE_CHECKING:
    from tvnn.connection import Connection

Input = Mapping[str, Series | list[KoopmanMatrix] | int | None]
"""Fields of a request to `/classify-pattern`."""


def install(
    app: Service, models: ModelRegistry[Forecaster], patterns: PatternService | None
) -> None:
    def read(body: bytes) -> tuple[RegimesRequest, ModelRef, Frame, list[Notice]]:
        given = parse_json(body, RegimesRequest)
        frame, repairs = Frame.from_series(given.series)
        app.workers.check(costs.MODES.cost([frame]))
        options = given.model_copy(update={"series": None})  # Its lists outweigh the frame.
        return options, models.get(given.model).ref, frame, repairs

    @app.post_json(
        "/regimes",
        RegimesRequest,
        Regimes,
        responses=problems(404),
        summary="Name the regime of each segment",
    )
    async def regimes(request: Request) -> Response:
        options, model, frame, repairs = await app.workers.run(read, await request.body())
        if patterns is None:
            return _none(NO_PATTERN_SERVICE, [])
        served = await patterns.ask(request, _served)
        choices = await app.workers.run(_choices, served, models.store, frame)
        if options.classifier is None:
            classifier = await app.workers.run(_default, choices, model, models.store, frame)
        else:
            classifier = _named(served, options.classifier)
        if classifier is None:
            return _none("The pattern service has no classifier for this data.", choices)
        if classifier.forecaster is None:
            given, notices = await app.workers.run(_series, classifier, frame, options)
        else:
            forecaster = await models.fetch(str(classifier.forecaster))
            app.workers.check(cost := costs.dynamics(forecaster, frame))
            given, notices = await app.workers.run(_matrices, forecaster, frame, cost=cost.cells)
        classify = partial(_classify, classifier, given)
        labelled = await patterns.ask(request, classify, passed_on=(InputError, TooLargeError))
        return json_response(
            Regimes(
                classifier=labelled.model,
                choices=choices,
                forecaster=classifier.forecaster,
                labels=classifier.labels,
                patterns=labelled.patterns,
                subject=labelled.subject,
                f1=labelled.f1,
                tested=labelled.tested,
                notices=list(dict.fromkeys([*repairs, *notices, *labelled.notices])),
            )
        )


def _served(connection: "Connection") -> list[ClassifierInfo]:
    return connection.call("GET", "models", ClassifierList).models


def _classify(
    classifier: ClassifierInfo, given: Input, connection: "Connection"
) -> ClassifyResponse:
    return connection.post("classify-pattern", ClassifyResponse, model=_ref(classifier), **given)


def _ref(classifier: ClassifierInfo) -> str:
    return f"{classifier.name}@{classifier.version}"


def _choices(served: list[ClassifierInfo], store: Store, frame: Frame) -> list[ClassifierInfo]:
    """Those that can read the series: through their forecaster, or directly."""
    readers = {None, *(model.ref for model in able_to_read(store, frame))}
    present = set(frame.columns)
    return [c for c in served if c.forecaster in readers and present.issuperset(c.columns or ())]


def _default(
    choices: list[ClassifierInfo], model: ModelRef, store: Store, frame: Frame
) -> ClassifierInfo | None:
    """One bound to the forecaster, or one tuned on this series, or else `tvnn/patterns`."""
    if bound := [c for c in choices if c.forecaster and c.forecaster.name == model.name]:
        return min(bound, key=lambda each: each.forecaster != model)
    forecasters = {each.ref: each for each in store.versions("forecaster")}
    tuned = {str(each.ref): each for each in store.versions("classifier")}
    for each in choices:
        stored = forecasters.get(each.forecaster) if each.forecaster else tuned.get(_ref(each))
        if stored and was_trained_on(stored, [frame]):
            return each
    return next((each for each in choices if each.name == BUILT_IN), None)


def _named(served: list[ClassifierInfo], choice: str) -> ClassifierInfo:
    for each in served:
        if choice in (each.name, _ref(each)):
            return each
    names = quote_some(dict.fromkeys(each.name for each in served)) or "none"
    raise NotFoundError(
        f"The pattern service does not serve the classifier {quote(choice)}. It serves {names}.",
        code="unknown_model",
    )


def _series(
    classifier: ClassifierInfo, frame: Frame, options: RegimesRequest
) -> tuple[Input, list[Notice]]:
    """The columns that the classifier reads, in as many of the newest rows as a request takes."""
    by_column = classifier.columns is None
    frame = frame.select([*dict.fromkeys(classifier.columns or options.columns or frame.columns)])
    window = options.window if by_column else None
    windows = MAX_WINDOWS // (len(frame.columns) if by_column else 1) - len(frame.axis.jumps())
    rows = max(1, windows) * (window or classifier.window or len(frame))
    newest = frame.slice(max(0, len(frame) - rows), len(frame))
    return {"series": newest.to_series(), "window": window}, _left_out(rows, len(frame), "rows")


def _matrices(forecaster: Forecaster, frame: Frame) -> tuple[Input, list[Notice]]:
    operators = forecaster.operators(frame)
    matrices = operators.koopman(described=False)
    notices = [*operators.notices, *_left_out(MAX_MATRICES, len(matrices), "segments")]
    return {"matrices": matrices[-MAX_MATRICES:]}, notices


def _left_out(most: int, total: int, noun: str) -> list[Notice]:
    message = f"Only the newest {most:,} of {total:,} {noun} are labelled."
    return [Notice(code="newest_segments_only", message=message)] if total > most else []


def _none(reason: str, choices: list[ClassifierInfo]) -> Response:
    notices = [Notice(code="no_classifier", message=reason)]
    return json_response(Regimes(choices=choices, notices=notices))
