import json
from functools import reduce
from operator import getitem

import pytest
from numeric_cohort import fit_numeric_model

from monro.model.errors import InputError
from monro.model.files.model_file import format_model, parse_model
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Scenario


def test_model_file_round_trips():
    model = fit_numeric_model()
    loaded, scenario = parse_model(format_model(model)), Scenario({"ICP": 23.0})
    assert format_model(loaded) == format_model(model)
    assert loaded.levels.loadings == pytest.approx(model.levels.loadings, abs=1e-5)
    assert outlook(loaded, scenario).usual.answers == pytest.approx(outlook(model, scenario).usual.answers)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("parameters",), []),
        (("parameters", 0, "values"), [0.1, 0.2]),
        (("parameters", 1, "values", 0), 1e308),
        (("parameters", -1, "parent"), ""),
        (("loadings",), [1.0]),
        (("loadings", 0), 1e308),
        (("occupancy",), {}),
        (("occupancy", "shares", 0), -1),
        (("occupancy", "activations", 0), 1e308),
        (("design", "grid", "level_count"), 64),
        (("design", "grid", "spacing"), 1e308),
        (("design", "lag"), 0),
        (("design", "lag"), 1e-300),
        (("design", "clock_knots", 0), 1e308),
        (("design", "run_lengths"), [1.0]),
        (("design", "run_lengths", 1), -1),
        (("design", "component_counts", 1), 1),
    ],
    ids=str,
)
def test_edited_levels_raise_input_error(path, value):
    document = json.loads(format_model(fit_numeric_model()))
    reduce(getitem, path[:-1], document["levels"])[path[-1]] = value
    with pytest.raises(InputError, match="not a whole Monro model"):
        parse_model(json.dumps(document))
