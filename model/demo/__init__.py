"""The demonstration: a synthetic cohort, and the model that Monro fitted to it."""

from functools import cache
from pathlib import Path

from monro.model.files.model_file import parse_model
from monro.model.model import Model
lazy from monro.model.demo.cohort import draw_cohort  # loads pandas, for which the first page need not wait
lazy from monro.model.records.observations import Observations

MODEL_FILE = Path(__file__).with_name("model.json")


@cache
def demo_model() -> Model:
    return parse_model(MODEL_FILE.read_bytes())


def demo_cohort() -> Observations:
    """The same synthetic patients on every call, for the built-in study."""
    return draw_cohort()
