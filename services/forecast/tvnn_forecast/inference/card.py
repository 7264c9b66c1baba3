"""What a stored forecaster says about itself, and the files beside that."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tvnn.schemas.common import ModelRef
from tvnn.schemas.training import Recipe, TrainSettings
from tvnn.series.step import Step

Interface = Literal["point-1", "quantile-1", "quantile-2"]

FORECAST_GRAPH = "forecast.onnx"
OPERATOR_GRAPH = "operator.onnx"
SERVING_ARRAYS = "serving.safetensors"
FINGERPRINTS = "fingerprints.safetensors"
CLASSIFIER_FINGERPRINTS = "fingerprints.dat"  # vLLM loads every .safetensors file as weights.
COUPLED_GRAPH = "coupled.onnx"
RELATED_GRAPH = "related.onnx"
SERVED_FILES = (
    FORECAST_GRAPH,
    OPERATOR_GRAPH,
    SERVING_ARRAYS,
    FINGERPRINTS,
    COUPLED_GRAPH,
    RELATED_GRAPH,
)


class Validation(BaseModel):
    """Scores on training rows that were held out, by fits that saw none of them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rmse: float = Field(description="In standard deviations of each column.")
    last_value_rmse: float
    skill: float | None = Field(description="1 − rmse / last_value_rmse; null if that is 0.")
    origins: int
    gain: float | None = Field(
        default=None, description="1 − its pinball loss over that of `tvnn/base`, if measured."
    )
    held_out: Literal["later rows", "whole runs"] = "later rows"

    @classmethod
    def of(cls, rmse: float, last_value: float, origins: int, gain: float | None = None) -> Self:
        skill = 1 - rmse / last_value if last_value > 0 else None
        return cls(rmse=rmse, last_value_rmse=last_value, skill=skill, origins=origins, gain=gain)


class GraphSpec(BaseModel):
    """What it takes to run a model's graphs. `tvnn/base` has only this."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    interface: Interface = Field(description="The graphs' inputs and outputs, and so their runner.")
    context: int = Field(description="The most rows that it reads.")
    graph_steps: int = Field(description="Rows from one run. Longer horizons feed these back.")
    min_rows: int = Field(description="The fewest rows that a request needs.")
    segment: int
    operator_rows: int = Field(description="The rows behind one Koopman matrix.")
    operator_size: int


class ModelCard(GraphSpec):
    """Of a trained model."""

    recipe: Recipe
    summary: str = Field(description="What training chose.")
    columns: tuple[str, ...]
    known: tuple[str, ...] = Field(
        default=(), description="Its data's drivers. A forecast takes them unless others are named."
    )
    step: Step
    horizon: int = Field(description="The horizon that it was trained for.")
    full_rows: int = Field(description="With fewer rows, a forecast gets a notice.")
    period: float = Field(
        default=0, description="The season that pads a short request, in rows, or 0."
    )
    calendar: float = Field(
        default=0, description="The calendar cycle whose phase it reads, in rows, or 0."
    )
    settings: TrainSettings
    training_rows: int
    last_position: float = Field(description="The newest training row, in steps from the epoch.")
    validation: Validation
    adapted_from: ModelRef | None = Field(
        default=None, description="The pretrained model it began as. null if trained from scratch."
    )
    unchanged: bool = Field(default=False, description="It forecasts just as that model does.")
    gain_on_columns: float | None = Field(
        default=None, description="Of its related runs, where those are one series' columns."
    )
    coupled_rank: int = Field(default=0, description="Of the file's own operator. 0 for none.")
    related_runs: int = Field(default=0, description="How many training runs it holds.")
    runs_span: tuple[float, float] | None = Field(
        default=None, description="Where those start and end, in steps, if they start together."
    )
    source: str | None = Field(default=None, description="The name of the file it was trained on.")

    @model_validator(mode="before")
    @classmethod
    def _infer_interface(cls, given: Any) -> Any:
        """Formats 1 and 2 name none."""
        if not isinstance(given, dict):
            return given
        return {"interface": "quantile-1" if given.get("adapted_from") else "point-1"} | given


class Fitted(NamedTuple):
    """What a recipe makes: the files, and the fields of the card that are its to say."""

    files: dict[str, bytes]
    fields: dict[str, Any]
