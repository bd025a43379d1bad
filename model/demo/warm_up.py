"""Compiles the kernels of a numeric forecast, or loads them from the cache: `python -m monro.model.demo.warm_up`."""

from monro.model.demo import demo_model
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Scenario


def run_example_forecast() -> None:
    """Forecast one scenario with the demonstration model, and discard the result."""
    model = demo_model()
    outlook(model, Scenario({model.study.outcome.name: model.study.outcome.cuts[0]}))


if __name__ == "__main__":
    run_example_forecast()
