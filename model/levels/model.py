"""The model of a numeric outcome. docs/numbers.md states it in full.

On the standardized scale, the outcome's underlying value at time t is

    value(t) = clock(t) + e0(t) + exp(e1(t)) * (level(t) + tendency(t))

`level` and `tendency` are birth-death chains on an even grid, and (e0, e1) is the sum of the parents' effects. A
reading is that value plus normal noise, rounded, or else an artefact. Other variables jump at rates smooth in it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from msgspec import Meta, Struct

from monro.model.arrays import Floats, Ints
from monro.model.levels.scale import Positive, Scale
from monro.model.study import Study

NO_VARIABLE = -1
COMPONENT_COUNT = 3  # of a timed effect: the main response, a fast one that can delay it, and a slow one for tolerance
Count = Annotated[int, Meta(ge=1, le=64)]
RAMP_CENTERS = np.linspace(-2.25, 2.25, 7)  # of the basis of log rates, on the standardized scale

BlockKind = Literal[
    "curvature",
    "clock",
    "level",
    "tendency",
    "noise",
    "artefact",
    "trigger",
    "time_constants",
    "initial",
    "effect",
    "rate",
]


class Block(NamedTuple):
    """The key of an array of parameters.

    kind            variable  parent   array
    curvature                          [1], of the `Scale`
    clock                              [knot], the mean value at each of `Design.clock_knots`
    level, tendency                    [log variance rate, its slope, log sd, skew, initial mean, initial log sd]
    noise                              [log sd, its slope, log odds of an artefact, their slope]
    artefact                           [location, log width] of their Cauchy distribution, in units of the spread
    trigger                            [log odds of the last reading's weight in the rates, log of its decay time]
    time_constants  any                logs of [onset, offset, the fast component's, the slow component's]
    initial         any                [(intercept, slope), state after the first], log odds at the first instant
    effect          outcome   any      [state after the first, component, (e0, e1)]
    rate            any       none     [1, jump], log rates
    rate            any       outcome  [ramp, jump]
    rate            any       other    [state after the first, jump], log rate ratios
    """

    kind: BlockKind
    variable: int = NO_VARIABLE
    parent: int = NO_VARIABLE


class Grid(Struct, frozen=True, dict=True):
    """The joint states of the two chains, with the tendency varying fastest. Their sums lie on one even lattice."""

    spacing: Positive  # between levels
    level_count: Count
    tendency_count: Count
    tendency_stride: Count  # levels between two tendencies

    @cached_property
    def levels(self) -> Floats:
        return _build_centered_range(self.level_count) * self.spacing

    @cached_property
    def tendencies(self) -> Floats:
        return _build_centered_range(self.tendency_count) * self.spacing * self.tendency_stride

    @cached_property
    def point_index(self) -> Ints:
        """`[joint state]`: the index of level + tendency in `points`."""
        return np.add.outer(np.arange(self.level_count), np.arange(self.tendency_count) * self.tendency_stride).ravel()

    @cached_property
    def points(self) -> Floats:
        return _build_centered_range(int(self.point_index[-1]) + 1) * self.spacing

    @cached_property
    def coordinates(self) -> Floats:
        """`[joint state, (level, tendency)]`"""
        return np.column_stack([self.levels.repeat(self.tendency_count), np.tile(self.tendencies, self.level_count)])


class Design(Struct, frozen=True):
    """What a fit chooses from the data before it optimizes. Times are in the study's unit."""

    scale: Scale
    grid: Grid
    lag: Positive  # the median gap between the readings that the fit used
    min_gap: Positive  # closer readings are not independent
    moves_per_lag: Count  # instants at which the level may move
    clock_knots: Annotated[tuple[float, ...], Meta(min_length=1)]  # times since a patient's first row
    run_lengths: tuple[float, ...]  # [variable] how long after its start an effect is stated; 0 if it acts at once
    component_counts: tuple[
        Annotated[int, Meta(ge=1, le=COMPONENT_COUNT)], ...
    ]  # [variable] first-order responses in its effect
    scheduled_states: tuple[tuple[int, int], ...]  # (variable, state) whose runs end by the clock, whatever the outcome
    untimed_doses: tuple[
        int, ...
    ] = ()  # therapies with runs too short for their onset to be seen, and no recorded times

    def is_timed(self, variable: int) -> bool:
        """Whether the variable's changes had recorded times, which further components need."""
        return self.component_counts[variable] > 1

    @property
    def untimed_therapies(self) -> list[int]:
        return [v for v, length in enumerate(self.run_lengths) if length and not self.is_timed(v)]

    @property
    def typical_elapsed(self) -> float:
        """The time since the first row at which a patient is met, where no record says."""
        return self.clock_knots[len(self.clock_knots) // 2]


class Occupancy(NamedTuple):
    """Where the cohort spent its time. States are numbered through all variables, as in `state_offsets`."""

    shares: Floats  # [joint state of the grid]
    mean_coefficients: Floats  # [state, (level, tendency)]: the mean in a configuration is the sum of its states' rows
    covariance: Floats  # [2, 2] around that mean
    activations: Floats  # [state, channel]: its mean activation in the state, over that after a typical run


@dataclass(frozen=True, eq=False)
class LevelModel:
    """An edge is present if it has a block. The errors of `vector` are `loadings` times standard normals."""

    study: Study
    design: Design
    parameters: Mapping[Block, Floats]
    loadings: Floats | None = None  # [parameter, component]
    occupancy: Occupancy | None = None

    @cached_property
    def outcome(self) -> int:
        return self.study.index(self.study.outcome.name)

    @cached_property
    def state_offsets(self) -> Ints:
        """`[variable + 1]`: the index of each variable's first state among the states of all variables."""
        return np.cumsum([0, *self.study.shape])

    @cached_property
    def slices(self) -> dict[Block, slice]:
        """Each block's range in `vector`."""
        bounds = accumulate((values.size for values in self.parameters.values()), initial=0)
        return {block: slice(*pair) for block, pair in zip(self.parameters, pairwise(bounds), strict=True)}

    @cached_property
    def vector(self) -> Floats:
        return np.concatenate([values.ravel() for values in self.parameters.values()])

    @property
    def curvature(self) -> float:
        return float(self.parameters[Block("curvature")][0])

    def get_indices(self, blocks: Iterable[Block]) -> Ints:
        """Return the indices of `blocks` in `vector`."""
        return np.asarray(np.r_[0:0, *(self.slices[block] for block in blocks)], int)

    def get_edge_block(self, parent: int, child: int) -> Block:
        return Block("effect" if child == self.outcome else "rate", child, parent)

    def get_parents(self, child: int) -> tuple[int, ...]:
        return tuple(v for v in range(len(self.study.names)) if self.get_edge_block(v, child) in self.parameters)

    def standardize(self, values: Floats) -> Floats:
        return self.design.scale.standardize(values, self.curvature)

    def with_vector(self, vector: Floats) -> Self:
        parameters = {block: vector[self.slices[block]].reshape(old.shape) for block, old in self.parameters.items()}
        return replace(self, parameters=parameters)

    def select_blocks(self, blocks: Iterable[Block]) -> Self:
        """Return the model with only `blocks`, and without its uncertainty."""
        return replace(self, parameters={block: self.parameters[block] for block in blocks}, loadings=None)

    def draw_models(self, count: int) -> list[Self]:
        """Return `count` antithetic draws from the parameters' normal posterior; the same ones on every call."""
        assert self.loadings is not None
        errors = np.random.default_rng(0).standard_normal((count // 2, self.loadings.shape[1])) @ self.loadings.T
        return [self.with_vector(self.vector + error) for error in (*errors, *-errors)]


def list_block_shapes(study: Study, design: Design) -> dict[Block, tuple[int, ...]]:
    """Return the shape of each block that a model can have, with every edge."""
    outcome = study.index(study.outcome.name)
    shapes: dict[Block, tuple[int, ...]] = {Block("curvature"): (1,), Block("clock"): (len(design.clock_knots),)}
    shapes |= {Block("level"): (6,), Block("tendency"): (6,), Block("noise"): (4,)}
    shapes |= {Block("artefact"): (2,), Block("trigger"): (2,)}
    for v, variable in enumerate(study.variables):
        if v == outcome:
            continue
        jump_count = len(variable.jump_pairs)
        shapes[Block("initial", v)] = (2 if jump_count else 1, variable.size - 1)
        shapes[Block("time_constants", v)] = (COMPONENT_COUNT + 1 if design.run_lengths[v] > 0 else 0,)
        shapes[Block("effect", outcome, v)] = (variable.size - 1, design.component_counts[v], 2)
        shapes[Block("rate", v)] = (1, jump_count)
        for parent, size in enumerate(study.shape):
            row_count = len(RAMP_CENTERS) if parent == outcome else size - 1
            shapes[Block("rate", v, parent)] = (row_count if parent != v else 0, jump_count)
    return {block: shape for block, shape in shapes.items() if all(shape)}


def _build_centered_range(count: int) -> Floats:
    return np.arange(count) - (count - 1) / 2
