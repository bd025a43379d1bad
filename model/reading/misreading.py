"""Check that a model's misreading tables leave its states their names."""

import numpy as np

from monro.model.model import Model

MAX_MISREADING_ODDS = 0.8  # a fit's bound on P(read as another state) / P(read as the true state)


def explain_relabelling(model: Model) -> str | None:
    """Return a warning if some state is read as another at least as often as itself, and otherwise None."""
    if not (example := _describe_worst_misreading(model, 1.0)):
        return None
    return (
        f"This model's misreading table renames its states: {example}. "
        "Its rates and forecasts do not describe the states that they name. Train it again."
    )


def explain_bounded_misreading(model: Model) -> str | None:
    """Return a warning if a misreading probability is at the fit's bound, and otherwise None."""
    if explain_relabelling(model) or not (example := _describe_worst_misreading(model, 0.98 * MAX_MISREADING_ODDS)):
        return None
    return (
        f"Misreading is at its limit: {example}. These states describe the readings poorly. "
        "Train on the numbers if there are any, or use fewer states."
    )


def _describe_worst_misreading(model: Model, min_odds: float) -> str | None:
    """Describe the likeliest misreading among those with at least `min_odds` against a correct reading."""
    candidates = [
        (float(table[true, read]), v, int(true), int(read))
        for v, table in model.network.misread.items()
        for true, read in np.argwhere(table >= min_odds * np.diag(table)[:, None])
        if true != read
    ]
    if not candidates:
        return None
    probability, v, true, read = max(candidates)
    variable = model.study.variables[v]
    return (
        f"{variable.title} that is truly {variable.state_title(true)} "
        f"is read as {variable.state_title(read)} in {probability:.0%} of readings"
    )
