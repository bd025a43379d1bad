"""The synthetic physiology behind the demonstration. Every number is an assumption; see docs/demonstration.md.

ICP is continuous: `load + 0.06 max(load - 15, 0)^2` mmHg, where the load is the sum of a patient-level offset, a slow
and a fast Ornstein-Uhlenbeck process, and the effects of the other eight variables. Those eight are a Markov jump
process whose rates are smooth in ICP.
"""

from typing import NamedTuple

import numpy as np

from monro.model.arrays import Floats, Ints
from monro.model.demo import assumed
from monro.model.demo.assumed import (
    DRAINAGE,
    FEVER,
    HYPEROSMOLAR,
    HYPERVENTILATION,
    HYPOCAPNIA,
    ICP,
    MANNITOL,
    MARSHALL,
    SEDATION,
)
from monro.model.files.study_file import builtin_study
from monro.model.forecast.courses import Courses
from monro.model.forecast.simulate import choose
from monro.model.study import Study

STEP_MINUTES = 5
STEPS_PER_HOUR = 60 // STEP_MINUTES
READING_INTERVAL_HOURS = 2

OFFSET_MEAN_MMHG, OFFSET_SD_MMHG = 16.7, 3.5
VARIATION_SDS_MMHG, VARIATION_DECAY_HOURS = (3.0, 1.8), (10.0, 0.5)  # slow, fast
KNEE_MMHG, CURVATURE_PER_MMHG = 15.0, 0.06
READING_SD_MMHG = 1.0
ARTEFACT_SHARE, ARTEFACT_RANGE_MMHG = 0.003, (0, 70)
BAND_CENTRES_MMHG = (12.0, 17.5, 22.5, 28.0)  # where the factors of ICP's bands in `assumed.EFFECTS` apply


class Effect(NamedTuple):
    """A variable's contribution to the load, which approaches `mmhg[state]` exponentially."""

    mmhg: tuple[float, ...]  # [state]; for a short dose, the load that one whole dose adds
    onset_hours: float
    washout_hours: float
    dose_minutes: int = 0  # if positive, the variable returns to its first state after this long


EFFECTS = {
    HYPOCAPNIA: Effect((0, 0.7, 1.4), 2, 2),
    MARSHALL: Effect((0, 0.5, 2, 2.5, 1, 2.5), 4, 4),
    DRAINAGE: Effect((0, -3), 0.25, 1),
    FEVER: Effect((0, -1.2), 2, 2),
    HYPEROSMOLAR: Effect((0, -4), 0, 4, dose_minutes=30),
    HYPERVENTILATION: Effect((0, -2.5), 0.15, 0.5),
    MANNITOL: Effect((0, -4.5, -6.5), 0, 3, dose_minutes=20),
    SEDATION: Effect((0, -2.5), 0.75, 2),
}
# The edges that a graph search has to find, with factors as in `assumed.EFFECTS`.
INTERACTIONS = {
    (HYPERVENTILATION, HYPOCAPNIA): assumed.EFFECTS[HYPERVENTILATION, HYPOCAPNIA],
    (SEDATION, HYPERVENTILATION): assumed.EFFECTS[SEDATION, HYPERVENTILATION],
    (SEDATION, FEVER): ((1, 2), (1, 1)),
}


class SimulatedCohort(NamedTuple):
    courses: Courses  # over the built-in study's variables; ICP's column is unused
    readings: Floats  # [patient, reading], in whole mmHg, every `READING_INTERVAL_HOURS` from 0; NaN after the stay


class _JumpTable:
    """The jumps of the eight discrete variables, and their rates per hour."""

    def __init__(self, study: Study) -> None:
        jumps = [
            (name, origin, target, rate)
            for name, effect in EFFECTS.items()
            for (origin, target), rate in assumed.RATES[name].items()
            if origin == 0 or not effect.dose_minutes
        ]
        self.variables, self.origins, self.targets = np.array([(study.index(n), a, b) for n, a, b, _ in jumps]).T
        self._pressures = np.arange(0, 40, 0.1)
        factors = [assumed.EFFECTS[ICP, name][target < origin] for name, origin, target, _ in jumps]
        log_factors = [np.interp(self._pressures, BAND_CENTRES_MMHG, np.log(row)) for row in factors]
        self._rates = np.exp(log_factors).T * [rate for *_, rate in jumps]  # [pressure, jump]
        self._interactions = [
            (study.index(parent), index, np.array(directions[target < origin]))
            for (parent, child), directions in INTERACTIONS.items()
            for index, (name, origin, target, _) in enumerate(jumps)
            if name == child
        ]

    def compute_rates(self, states: Ints, icp: Floats) -> Floats:
        """Return the rates `[patient, jump]` in `states`, `[patient, variable]`, and at `icp`, `[patient]`."""
        rates = self._rates[np.minimum(10 * np.maximum(icp, 0), len(self._pressures) - 1).astype(int)]
        rates *= states[:, self.variables] == self.origins
        for parent, jump, factors in self._interactions:
            rates[:, jump] *= factors[states[:, parent]]
        return np.asarray(rates)


class _EffectTable:
    """`EFFECTS` as a recursion over steps: `effect = retained * effect + added`, both `[variable, state]`."""

    def __init__(self, study: Study) -> None:
        self._variables = np.arange(len(study.variables))
        self._retained, self._added, self._initial = np.zeros((3, len(study.variables), max(study.shape)))
        self.dose_steps = np.zeros(len(study.variables), int)
        for name, (mmhg, onset_hours, washout_hours, dose_minutes) in EFFECTS.items():
            index, targets = study.index(name), np.array(mmhg, float)
            cells = index, slice(len(targets))
            decay_hours = np.where((targets == 0) | bool(dose_minutes), washout_hours, onset_hours)
            self._retained[cells] = np.exp(-1 / (decay_hours * STEPS_PER_HOUR))
            self.dose_steps[index] = dose_minutes // STEP_MINUTES
            if dose_minutes:
                self._added[cells] = targets / self.dose_steps[index]
            else:
                self._added[cells], self._initial[cells] = targets * (1 - self._retained[cells]), targets

    def get_initial(self, states: Ints) -> Floats:
        return self._initial[self._variables, states]

    def advance_effects(self, effects: Floats, states: Ints) -> Floats:
        cells = self._variables * self._added.shape[1] + states
        return np.asarray(self._retained.take(cells) * effects + self._added.take(cells))


def compute_icp(load: Floats) -> Floats:
    return np.asarray(load + CURVATURE_PER_MMHG * np.maximum(load - KNEE_MMHG, 0) ** 2)


def sample_readings(icp: Floats, rng: np.random.Generator) -> Floats:
    """Return `icp` as charted: with noise, rare artefacts, and in whole mmHg."""
    artefacts = rng.uniform(*ARTEFACT_RANGE_MMHG, len(icp))
    return np.round(np.where(rng.random(len(icp)) < ARTEFACT_SHARE, artefacts, rng.normal(icp, READING_SD_MMHG)))


def simulate_cohort(stay_hours: Ints, rng: np.random.Generator) -> SimulatedCohort:
    """Simulate one patient for each of `stay_hours`. A change of state is timed to the minute, within its step."""
    study, count = builtin_study(), len(stay_hours)
    jump_table, effect_table = _JumpTable(study), _EffectTable(study)
    patients = np.argsort(-stay_hours, kind="stable")  # so that those still monitored are a prefix of each array
    last_steps = stay_hours[patients] * STEPS_PER_HOUR
    states = np.zeros((count, len(study.variables)), int)
    for name in EFFECTS:
        states[:, study.index(name)] = choose(np.outer(assumed.ADMISSION[name], np.ones(count)), rng)
    effects, offsets = effect_table.get_initial(states), rng.normal(OFFSET_MEAN_MMHG, OFFSET_SD_MMHG, count)
    variation = rng.normal(0, VARIATION_SDS_MMHG, (count, 2))
    correlations = np.exp(-1 / (np.array(VARIATION_DECAY_HOURS) * STEPS_PER_HOUR))
    innovation_sds = VARIATION_SDS_MMHG * np.sqrt(1 - correlations**2)
    stop_steps = np.where(states > 0, effect_table.dose_steps, 0)  # [patient, variable]: where a running dose ends
    readings = np.full((count, stay_hours.max() // READING_INTERVAL_HOURS + 1), np.nan)
    changes: list[tuple[Ints, Floats, Ints]] = [(patients, np.zeros(count), states.copy())]
    for step in range(last_steps[0] + 1):
        icp = compute_icp(offsets[: len(states)] + variation.sum(axis=1) + effects.sum(axis=1))
        reading_index, remainder = divmod(step, READING_INTERVAL_HOURS * STEPS_PER_HOUR)
        if remainder == 0:
            readings[patients[: len(icp)], reading_index] = sample_readings(icp, rng)
        count = int(np.count_nonzero(last_steps > step))
        states, stop_steps = states[:count], stop_steps[:count]
        variation = correlations * variation[:count] + innovation_sds * rng.standard_normal((count, 2))
        effects = effect_table.advance_effects(effects[:count], states)

        stoppers, stopped = np.nonzero(stop_steps == step + 1)
        rates = jump_table.compute_rates(states, icp[:count])
        rates[stoppers] = 0  # no jump coincides with the end of a dose
        jumpers = np.flatnonzero(rng.exponential(STEPS_PER_HOUR, count) < rates.sum(axis=1))
        jumps = choose(rates[jumpers].T, rng)
        jumped = jump_table.variables[jumps]
        states[stoppers, stopped], states[jumpers, jumped] = 0, jump_table.targets[jumps]
        stop_steps[jumpers, jumped] = step + 1 + effect_table.dose_steps[jumped]  # never reached if that is 0
        changed = np.union1d(jumpers, stoppers)
        minutes = step * STEP_MINUTES + rng.integers(1, STEP_MINUTES, len(changed))
        changes.append((patients[changed], minutes / 60, states[changed]))
    return SimulatedCohort(_build_courses(changes, stay_hours), readings)


def _build_courses(changes: list[tuple[Ints, Floats, Ints]], stay_hours: Ints) -> Courses:
    """Build courses from batches of (patients, times, new joint states), in the order of time."""
    open_ended = Courses.gathered((patients, times, times, states) for patients, times, states in changes)
    ends = np.where(open_ended.closes, stay_hours[open_ended.course], np.roll(open_ended.start, -1))
    return Courses(open_ended.course, open_ended.start, ends, open_ended.states)
