"""A discrete variable: its states, and the jumps and misreadings that can happen between them."""

from functools import cached_property
from itertools import pairwise, permutations
from math import isfinite
from typing import Literal, overload

import numpy as np
from msgspec import Struct

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError, located

Role = Literal["outcome", "therapy", "condition", "baseline"]
Pair = tuple[str, str]

MAX_STATES = 32
RATES_COLUMNS = ("variable", "from", "to", "rate", "lower", "upper", "support_time", "support_jumps")


class Variable(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """One `[variables.NAME]` table of a study file."""

    name: str
    states: tuple[str, ...]
    label: str = ""
    role: Role = "condition"
    unit: str = ""
    cuts: tuple[float, ...] = ()  # upper edges, included
    jumps: Literal["any", "adjacent"] | tuple[Pair, ...] = "any"
    misread: Literal["none", "adjacent"] | tuple[Pair, ...] = "none"
    state_labels: tuple[str, ...] = ()
    description: str = ""
    tendency_of: str = ""  # set by a fit, on the hidden parent that it gives this outcome
    measurements: tuple[Variable, ...] = ()  # these make it hidden: they are recorded, and it is not
    falls: bool = False  # of a measurement: its earlier states point to the hidden variable's later ones

    def __post_init__(self) -> None:
        with located(f"variable {self.name}"):
            self._check_names()
            self._check_cuts()
            if self.role == "baseline" and self.jumps not in ("any", ()):
                raise InputError("a baseline variable never changes. Remove its jumps, or give it another role.")
            if any(one.measurements or min(one.size, self.size) < 2 for one in self.measurements):
                raise InputError("it and its measurements need two states each, and a measurement cannot be hidden.")
            _ = self.jump_pairs, self.misread_pairs

    def _check_names(self) -> None:
        if not self.name.strip() or "=" in self.name:
            raise InputError("a name cannot be empty or contain '='. Rename it.")
        if self.name in RATES_COLUMNS:
            raise InputError("that is the name of a column of the rates table. Rename it.")
        if not 1 <= self.size <= MAX_STATES:
            raise InputError(f"it has {self.size} states. Give it from 1 to {MAX_STATES}.")
        for state in self.states:
            if not state or state != state.strip() or "|" in state or ":" in state:
                raise InputError(f"state '{state}' is empty, has outer spaces, or contains '|' or ':'. Rename it.")
            if self.states.count(state) > 1:
                raise InputError(f"state '{state}' is listed twice. Remove one.")
        if self.state_labels and len(self.state_labels) != self.size:
            raise InputError(f"it has {self.size} states but {len(self.state_labels)} state_labels. Give one each.")

    def _check_cuts(self) -> None:
        if self.cuts and len(self.cuts) != self.size - 1:
            raise InputError(f"{self.size} states need {self.size - 1} cuts, not {len(self.cuts)}.")
        if not all(map(isfinite, self.cuts)) or any(a >= b for a, b in pairwise(self.cuts)):
            raise InputError("cuts must be numbers in rising order.")

    @property
    def size(self) -> int:
        return len(self.states)

    @property
    def title(self) -> str:
        """What people see in place of the name."""
        return self.label or self.name

    @property
    def middle(self) -> int:
        """The first state that counts as above the threshold, where nobody has chosen one."""
        return max(1, self.size // 2)

    def state_title(self, state: int) -> str:
        """What people see in place of a state's name, without the unit."""
        return (self.state_labels or self.states)[state]

    def index(self, state: str) -> int:
        if state not in self.states:
            raise InputError(f"'{state}' is not a state of {self.name}. Use one of: {', '.join(self.states)}.")
        return self.states.index(state)

    @overload
    def find_band(self, number: float) -> int: ...
    @overload
    def find_band(self, number: Floats | Ints) -> Ints: ...
    def find_band(self, number: float | Floats | Ints) -> int | Ints:
        """Return the index of the state that contains `number`, or of each number. Upper edges are included."""
        bands = np.searchsorted(self.cuts, number, side="left")
        return bands if isinstance(bands, np.ndarray) else int(bands)

    @cached_property
    def jump_pairs(self) -> tuple[tuple[int, int], ...]:
        """The possible jumps as (from, to), sorted. Every `jump` axis has this order."""
        return () if self.role == "baseline" else self._pairs(self.jumps)

    @cached_property
    def misread_pairs(self) -> tuple[tuple[int, int], ...]:
        """The possible misreadings as (true, read), sorted."""
        return self._pairs(self.misread)

    @property
    def ordered(self) -> bool:
        """Whether the states form a scale: cut from a number, or passed through one step at a time."""
        return bool(self.cuts) or (bool(self.jump_pairs) and all(abs(i - j) == 1 for i, j in self.jump_pairs))

    def _pairs(self, given: str | tuple[Pair, ...]) -> tuple[tuple[int, int], ...]:
        if isinstance(given, str):
            reach = {"any": self.size, "adjacent": 1, "none": 0}[given]
            return tuple((i, j) for i, j in permutations(range(self.size), 2) if abs(i - j) <= reach)
        for a, b in given:
            if a == b:
                raise InputError(f"the pair ['{a}', '{b}'] names one state twice. Remove it.")
        return tuple(sorted({(self.index(a), self.index(b)) for a, b in given}))
