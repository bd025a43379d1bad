"""What a person has picked in Explore."""

from typing import Any
from urllib.parse import urlencode

import msgspec
import numpy as np
from msgspec import Struct

from monro.model.model import Model
from monro.model.reading.configurations import Configuration, completed
from monro.model.unidentified import find_unidentified_configuration


class Selection(Struct, frozen=True):
    """By names, so that it carries over from one model to the next."""

    variable: str = ""
    state: str | None = None
    parents: Configuration = {}
    pinned: Configuration | None = None

    def fragment(self, model_id: str) -> str:
        """The part of a link after the "#", which `assets/shell.js` reads back."""
        fields = {"model": model_id, "variable": self.variable, "state": self.state}
        for group, states in (("parents", self.parents), ("pinned", self.pinned or {})):
            fields |= {f"{group}.{name}": state for name, state in states.items()}
        return urlencode(fields)


def fitted_to(model: Model, wanted: dict[str, Any]) -> Selection:
    """As much of a selection as this model has, with defaults for the rest."""
    try:
        given = msgspec.convert(wanted, Selection)
    except msgspec.ValidationError:
        given = Selection()
    study = model.study
    variable = study[given.variable] if given.variable in study.names else study.outcome
    if variable.name != given.variable:
        given = Selection(parents=given.parents)
    v = study.index(variable.name)
    parents = completed(model, v, given.parents)
    possible = [state for state in variable.states if not study.rules_out(parents | {variable.name: state})]
    recorded = [s for s in possible if not find_unidentified_configuration(model, variable.name, {variable.name: s})]
    candidates = recorded or possible
    # Open on a state with the most ways out, where there is most to read; for an outcome, the highest such.
    ways = np.bincount([i for i, _ in variable.jump_pairs], minlength=variable.size)
    telling = max(
        reversed(candidates) if variable.cuts and variable.role == "outcome" else candidates,
        key=lambda s: ways[variable.index(s)],
        default=variable.states[0],
    )
    pinned = completed(model, v, given.pinned) if given.pinned and parents else None
    return Selection(variable.name, given.state if given.state in possible else telling, parents, pinned)
