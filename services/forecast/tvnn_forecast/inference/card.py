"""What a stored forecaster says about itself, and the files beside that."""

from pydantic import BaseModel, ConfigDict, Field

from tvnn.schemas.training import Recipe, TrainSettings
from tvnn.series.step import Step

FORECAST_GRAPH = "forecast.onnx"
OPERATOR_GRAPH = "operator.onnx"
SERVING_ARRAYS = "serving.safetensors"
FINGERPRINTS = "fingerprints.safetensors"
NETWORK_CONFIG = "network.json"
NETWORK_WEIGHTS = "network.safetensors"


class Validation(BaseModel):
    """Scores on the newest training rows, by networks fitted on earlier rows only."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rmse: float = Field(description="In standard deviations of each column.")
    last_value_rmse: float
    skill: float | None = Field(description="1 − rmse / last_value_rmse; null if that is 0.")
    origins: int
    gain: float | None = Field(
        default=None, description="1 − its pinball loss over that of `tvnn/base`, if measured."
    )


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    recipe: Recipe
    summary: str = Field(description="What training chose.")
    columns: tuple[str, ...]
    step: Step
    horizon: int = Field(description="The horizon that it was trained for.")
    graph_steps: int = Field(description="Rows from one run. Longer horizons feed these back.")
    segment: int
    min_rows: int = Field(description="The fewest rows that a request needs.")
    full_rows: int = Field(description="With fewer rows, part of the model has no say.")
    context: int = Field(description="The most rows that it reads.")
    operator_rows: int = Field(description="The rows behind one Koopman matrix.")
    operator_size: int
    period: float = Field(description="The season that pads a short request, in rows, or 0.")
    calendar: float = Field(description="The calendar cycle whose phase it reads, in rows, or 0.")
    settings: TrainSettings
    training_rows: int
    last_position: float = Field(description="The newest training row, in steps from the epoch.")
    validation: Validation
    source: str | None = Field(default=None, description="The name of the file it was trained on.")
