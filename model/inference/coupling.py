"""An E-step for records in which one variable's jumps coincide with another's.

In a CTBN, two jumps at one instant have the product of their rates as likelihood. A latent state with occupancy `p`
and rates `1 / p` makes that product unbounded, so EM diverges. Such jumps are one event: only the leading jump is
evidence about the latent state, and the following jump gets a constant rate. The M-step still counts both.
"""

from dataclasses import replace
from itertools import permutations
from typing import Any

import msgspec
import numpy as np

from monro.model.arrays import Bools, Floats, Ints
from monro.model.inference.estep import EStep
from monro.model.inference.evidence import Evidence, Marks
from monro.model.inference.layouts import Layouts
from monro.model.inference.paths import Paths
from monro.model.inference.statistics import STRIDE
from monro.model.inference.sweeper import Pass
from monro.model.network import Family, Initial, Network, Term
from monro.model.variable import Variable

# A maximum lag, in gaps between readings of the outcome, and the share of a variable's jumps that must be within it.
# A longer lag needs a larger share, because a latent common cause explains some such jumps correctly.
MIN_COUPLED_SHARE_BY_LAG = {0.25: 0.1, 1.0: 0.75}
MIN_COUPLED_COUNT = 3
MIN_EXCESS_RATIO = 3.0  # of the count within the maximum lag to the background count
_BACKGROUND_WINDOWS = 3  # the background count is the mean over this many further windows of the maximum lag
_MIN_SPONTANEOUS_SHARE = 1e-3  # keeps every jump possible
_GATE_LEAD_IN_STAYS = 1e-6


def build_estep(kind: type[EStep], evidence: Evidence, rng: np.random.Generator, paths: Paths | None = None) -> EStep:
    """Return an E-step of `kind`, wrapped in `CoupledEStep` if the evidence has following jumps and latent states."""
    is_following = find_following_jumps(evidence)
    if is_following.any() and evidence.open.any():
        return CoupledEStep(kind, is_following, evidence, rng, paths)
    return kind(evidence, rng, paths)


def find_following_jumps(evidence: Evidence) -> Bools:
    """Return, for each mark, whether it is a recorded jump that closely follows another variable's, beyond chance.

    At one instant the outcome leads, then the variables in the study's order. The outcome never follows.
    """
    marks, study = evidence.marks, evidence.study
    outcome = study.index(study.outcome.name)
    is_reading = (marks.variable == outcome) & (marks.value >= 0)
    gaps = np.diff(marks.time[is_reading])[np.diff(evidence.patient[is_reading]) == 0]
    reading_gap = float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 0.0
    # One time axis for the cohort, with the patients too far apart for any window to span two of them.
    spacing = 2 * (evidence.stays.max() + (_BACKGROUND_WINDOWS + 1) * max(MIN_COUPLED_SHARE_BY_LAG) * reading_gap)
    time = marks.time - evidence.start[evidence.patient] + spacing * evidence.patient
    jumps = {v: np.flatnonzero(marks.jumps & (marks.variable == v)) for v in np.unique(marks.variable[marks.jumps])}
    is_following = np.zeros(len(time), bool)
    for leader, follower in permutations(jumps, 2):
        if follower == outcome:
            continue
        leading_times, following_times = np.r_[-np.inf, time[jumps[leader]]], time[jumps[follower]]
        leads_ties = leader == outcome or leader < follower
        latest = np.searchsorted(leading_times, following_times, "right" if leads_ties else "left")
        lag = following_times - leading_times[latest - 1]
        for lag_in_gaps, min_share in MIN_COUPLED_SHARE_BY_LAG.items():
            max_lag = lag_in_gaps * reading_gap
            is_close = lag <= max_lag
            background = np.sum(~is_close & (lag <= (_BACKGROUND_WINDOWS + 1) * max_lag)) / _BACKGROUND_WINDOWS
            if is_close.sum() >= max(min_share * len(lag), MIN_COUPLED_COUNT + MIN_EXCESS_RATIO * background):
                is_following[jumps[follower][is_close]] = True
    return is_following


class CoupledEStep(EStep):
    """Runs another E-step with one auxiliary, fully observed gate variable for each following variable.

    A gate is on for a moment before each following jump, and makes the follower's rates constant. While it is off,
    they are scaled to the share of jumps that follow no other. Callers see neither the gates nor their jumps.
    """

    @property
    def has_likelihood(self) -> bool:
        return False

    def __init__(
        self, kind: type[EStep], is_following: Bools, evidence: Evidence, rng: np.random.Generator, paths: Paths | None
    ) -> None:
        super().__init__(evidence, rng, paths)
        self.name, self.exact = kind.name, kind.exact
        marks = evidence.marks
        self._followers = np.unique(marks.variable[is_following]).tolist()
        gated = _add_gates(evidence, is_following, self._followers)
        self._inner = kind(gated, rng, _add_gate_jumps(self.paths, gated))
        self._spontaneous_shares = [
            _compute_spontaneous_shares(evidence, self.paths, v, is_following) for v in self._followers
        ]

    @property
    def kind(self) -> type[EStep]:
        return type(self._inner)

    def _run(self, network: Network, smooth: bool, draw: bool) -> Pass:
        result = self._inner(self._add_gate_terms(network), smooth=smooth, draw=draw)
        self.effective_sample_size = self._inner.effective_sample_size
        count, paths = len(network.families), result.paths
        statistics = result.statistics.where(result.statistics.event < count * STRIDE)
        is_study_jump = paths.variable < count
        jumps = [column[is_study_jump] for column in _get_jump_columns(paths)]
        return Pass(
            _build_paths(paths.initial[:, :count], *jumps),
            replace(statistics, states=statistics.states[:, :count]),
            result.log_likelihood,
        )

    def _add_gate_terms(self, network: Network) -> Network:
        families, study = list(network.families), self._inner.evidence.study
        for gate, (v, shares) in enumerate(zip(self._followers, self._spontaneous_shares, strict=True), len(families)):
            factors = [(term.parents, term.factors) for term in families[v].terms] + [((), shares)]
            terms = (Term((*parents, gate), np.stack([off, np.ones_like(off)], axis=-2)) for parents, off in factors)
            families[v] = Family(tuple(terms))
            families.append(Family((Term((), np.full(2, 1 / self.evidence.stays.mean())),)))
        initial = network.initial and network.initial + (Initial((), np.array([1.0, 0.0])),) * len(self._followers)
        return replace(network, study=study, families=tuple(families), initial=initial)


def _compute_spontaneous_shares(evidence: Evidence, paths: Paths, v: int, is_following: Bools) -> Floats:
    """Return, for each jump of variable `v`, the share of the jumps into its target state that follow no other."""
    variable, is_selected = evidence.study.variables[v], paths.variable == v
    following = is_following & (evidence.marks.variable == v)
    keys = evidence.patient[following] + 1j * evidence.marks.time[following]
    is_spontaneous = ~np.isin(paths.patient[is_selected] + 1j * paths.time[is_selected], keys)
    totals = np.bincount(paths.target[is_selected], minlength=variable.size)
    following_counts = totals - np.bincount(paths.target[is_selected], is_spontaneous, variable.size)
    shares = np.maximum(1 - following_counts / np.maximum(totals, 1), _MIN_SPONTANEOUS_SHARE)
    return np.asarray(shares[[target for _, target in variable.jump_pairs]])


def _add_gates(evidence: Evidence, is_following: Bools, followers: list[int]) -> Evidence:
    """Return the evidence with a gate variable, and its marks, for each of `followers`. Value indices are unchanged."""
    marks, study, patient_count = evidence.marks, evidence.study, len(evidence.patients)
    off_layout = len(evidence.layouts.size)
    columns: list[tuple[Any, ...]] = [(evidence.patient, *marks[2:], evidence.allowed)]

    def append_marks(patient: Ints, time: Floats, gate: int, state: int, is_jump: bool) -> None:
        constants = (gate, off_layout + state, -1, is_jump, False, 1 << state)
        templates = columns[0][2:]
        columns.append(
            (patient, time, *(np.full(len(time), c, t.dtype) for c, t in zip(constants, templates, strict=True)))
        )

    is_new_instant = np.r_[True, np.diff(marks.time) != 0]
    previous_time = np.roll(marks.time, 1)[is_new_instant][np.cumsum(is_new_instant) - 1]
    for gate, v in enumerate(followers, len(study.names)):
        is_selected = is_following & (marks.variable == v)
        patient, time = evidence.patient[is_selected], marks.time[is_selected]
        lead = np.minimum(_GATE_LEAD_IN_STAYS * evidence.stays.mean(), (time - previous_time[is_selected]) / 2)
        append_marks(np.arange(patient_count), evidence.start, gate, 0, False)
        append_marks(patient, time - lead, gate, 1, True)
        append_marks(patient, time, gate, 0, True)
    merged = [np.concatenate(column) for column in zip(*columns, strict=True)]
    order = np.lexsort((merged[1], merged[0]))
    patient, *mark_columns, allowed = (column[order] for column in merged)
    prefix = max(study.names, key=len)  # so that no gate has the name of another variable
    gates = tuple(Variable(f"{prefix} gate {v}", ("off", "on")) for v in followers)
    return replace(
        evidence,
        study=msgspec.structs.replace(study, variables=study.variables + gates),
        marks=Marks(np.searchsorted(patient, np.arange(patient_count + 1)), marks.end, *mark_columns),
        layouts=_add_gate_layouts(evidence.layouts),
        allowed=allowed,
    )


def _add_gate_layouts(layouts: Layouts) -> Layouts:
    """Return `layouts` with two more, which fix a variable in state 0 and in state 1."""
    extended = Layouts._make(np.pad(array, [(0, 2)] + [(0, 0)] * (array.ndim - 1)) for array in layouts)
    extended.size[-2:], extended.state[-1, 0], extended.closing[-2:, 0], extended.find[-2:] = 1, 1, 1, -1
    extended.find[[-2, -1], 0, [0, 1]] = 0
    return extended


def _add_gate_jumps(paths: Paths, gated: Evidence) -> Paths:
    marks, count = gated.marks, paths.initial.shape[1]
    is_selected = marks.jumps & (marks.variable >= count)
    added = (
        gated.patient[is_selected],
        marks.time[is_selected],
        marks.variable[is_selected],
        (gated.allowed[is_selected] >> 1).astype(np.int8),
    )
    columns: list[Any] = [np.concatenate(pair) for pair in zip(_get_jump_columns(paths), added, strict=True)]
    order = np.lexsort((columns[1], columns[0]))
    initial = np.pad(paths.initial, [(0, 0), (0, len(gated.study.names) - count)])
    return _build_paths(initial, *(column[order] for column in columns))


def _get_jump_columns(paths: Paths) -> tuple[Any, ...]:
    return paths.patient, paths.time, paths.variable, paths.target


def _build_paths(initial: Ints, patient: Ints, time: Floats, variable: Ints, target: Ints) -> Paths:
    first = np.searchsorted(patient, np.arange(len(initial) + 1))
    return Paths(np.ascontiguousarray(initial), first, time, variable, target)
