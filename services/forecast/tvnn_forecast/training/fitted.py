"""What either recipe hands over to be calibrated, exported and stored."""

from dataclasses import dataclass

from tvnn.series.arrays import Floats
from tvnn_forecast.inference.scaling import Scaling
from tvnn_forecast.paper.network import TVNN
from tvnn_forecast.paper.stepwise import StepwiseConfig
from tvnn_forecast.training.ensemble import EnsembleConfig
from tvnn_forecast.training.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class Fitted:
    """The sizes mean what they do in the model's card."""

    network: TVNN
    config: EnsembleConfig | StepwiseConfig
    scaling: Scaling
    segment: int
    min_rows: int
    full_rows: int
    operator_rows: int
    global_operator: Floats
    held: HeldOut
    held_forecast: Floats
    """For `held`'s origins, by a network that had not been fitted on the rows after them."""
    held_disagreement: Floats
    """Among that network's members, in the user's units."""
    summary: str
    period: float = 0
    calendar: float = 0
