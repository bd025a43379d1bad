"""The quality report: what an import did with its rows, and what the cohort holds."""

from collections.abc import Sequence
from math import prod

import numpy as np
import pandas as pd
from msgspec import Struct

from monro.model.arrays import Ints
from monro.model.model import FEWEST_PATIENTS
from monro.model.records.ledger import Account, Ledger
from monro.model.records.numeric import convert_observations_to_bands
from monro.model.records.observations import Observations, parse_value
from monro.model.study import Study
from monro.model.variable import Variable

LONG_GAP = 3  # times the usual gap
_LISTED = 10  # files


class Reason(Struct, frozen=True):
    file: str
    variable: str
    fate: str
    reason: str
    count: int
    first_rows: tuple[int, ...]

    @property
    def rows(self) -> str:
        more = ", …" if self.count > len(self.first_rows) else ""
        return f"row{'s' * (self.count > 1)} {', '.join(map(str, self.first_rows))}{more}"


class Contents(Struct, frozen=True):
    """One variable's rows. Nothing is carried forward, so `shares` are of whatever its rows mostly are."""

    variable: str
    rows: int
    patients: int
    basis: str  # "time", "readings" or "windows"
    shares: tuple[float, ...]  # [state]; a row that names several states is split between them
    disagreements: int  # moments at which two readings are in different bands
    configurations: int  # of its parents
    seen: int  # going by each parent's latest row
    well_seen: int  # in five patients or more


class Gaps(Struct, frozen=True):
    """Between one patient's readings of the outcome."""

    median: float
    longest: float
    long: int  # over three times the median


class Quality(Struct, frozen=True):
    """Times are in the study's unit."""

    files: tuple[Account, ...]
    reasons: tuple[Reason, ...]
    observations: int
    patients: int
    follow_up: float
    stay_quartiles: tuple[float, ...]
    gaps: Gaps | None
    end_in_top: int  # patients whose last row of the outcome is its last state
    variables: tuple[Contents, ...]
    warnings: tuple[str, ...]


def assess(study: Study, observations: Observations, ledger: Ledger, warnings: Sequence[str] = ()) -> Quality:
    """`observations` are sorted by patient and start, as the importer leaves them, and are not empty."""
    study = study.recorded
    table = convert_observations_to_bands(study.variables, observations).astype({"patient": "category"})
    last = table["end"].fillna(table["start"]).groupby(table["patient"]).max()
    stays = last - table.groupby("patient")["start"].min()
    outcome = table[table["variable"] == study.outcome.name]
    final = outcome.groupby("patient")["value"].last()
    latest = _latest_states(study, table)
    return Quality(
        files=ledger.accounts(),
        reasons=reasons(ledger),
        observations=len(table),
        patients=len(stays),
        follow_up=float(stays.sum()),
        stay_quartiles=tuple(stays.quantile([0.25, 0.5, 0.75])),
        gaps=_gaps(outcome),
        end_in_top=int((final == study.outcome.states[-1]).sum()),
        variables=tuple(_contents(study, v, table, latest) for v in range(len(study.variables))),
        warnings=(*warnings, *_warnings(study, stays, len(final))),
    )


def reasons(ledger: Ledger) -> tuple[Reason, ...]:
    """One for each variable and reason. Where many files share it, they are counted together under the first."""
    groups: dict[tuple[str, ...], Reason] = {}
    for file, variable, fate, reason, rows in ledger.entries:
        key = (fate, file if len(ledger.rows) <= _LISTED else "", variable, reason)
        if fate != "kept":
            old = groups.get(key) or Reason(file, variable, fate, reason, 0, tuple(np.sort(rows)[:3].tolist()))
            groups[key] = Reason(old.file, variable, fate, reason, old.count + len(rows), old.first_rows)
    return tuple(sorted(groups.values(), key=lambda reason: (reason.fate == "merged", -reason.count)))


def _gaps(outcome: pd.DataFrame) -> Gaps | None:
    gaps = outcome[outcome["end"].isna()].groupby("patient")["start"].diff()
    gaps = gaps[gaps > 0]
    return (
        Gaps(float(gaps.median()), float(gaps.max()), int((gaps > LONG_GAP * gaps.median()).sum()))
        if len(gaps)
        else None
    )


def _weights(variable: Variable, values: pd.Series[str]) -> tuple[Ints, np.ndarray]:
    """Each row's place among the distinct values, and those as shares `[value, state]`."""
    codes, texts = pd.factorize(values)
    weights = np.array([parse_value(variable, text).weights for text in texts]).reshape(-1, variable.size)
    return codes, weights / weights.sum(axis=1, keepdims=True)


def _latest_states(study: Study, table: pd.DataFrame) -> Ints:
    """`[variable, moment]`: the state in each variable's latest row, or -1. The last row holds the patient."""
    patient, start = table["patient"].cat.codes.to_numpy(), table["start"].to_numpy()
    moments = np.flatnonzero(np.r_[(np.diff(patient) != 0) | (np.diff(start) != 0), True])
    latest = np.full((len(study.variables) + 1, len(moments)), -1, np.int32)
    latest[-1] = patient[moments]
    for v, variable in enumerate(study.variables):
        if (own := np.flatnonzero(table["variable"] == variable.name)).size:
            codes, weights = _weights(variable, table["value"].iloc[own])
            at = np.searchsorted(own, moments, "right") - 1
            latest[v] = np.where((at >= 0) & (patient[own[at]] == latest[-1]), weights.argmax(axis=1)[codes[at]], -1)
    return latest[:, np.r_[True, (np.diff(latest) != 0).any(axis=0)]]


def _contents(study: Study, v: int, table: pd.DataFrame, latest: Ints) -> Contents:
    variable, parents = study.variables[v], list(study.parents(v))
    rows = table[table["variable"] == variable.name]
    points = rows["end"].isna().to_numpy()
    lasting = ~points & (rows["kind"] == "").to_numpy()
    bases = {"time": lasting, "readings": points, "windows": ~points & ~lasting}
    basis = max(bases, key=lambda name: bases[name].sum())
    codes, weights = _weights(variable, rows["value"])
    amount = bases[basis] * (np.nan_to_num(rows["end"] - rows["start"]) if basis == "time" else 1)
    shares = np.bincount(codes, amount, len(weights)) @ weights / (amount.sum() or 1)
    readings = rows[points]
    again = (readings["start"].diff() == 0) & (readings["patient"].cat.codes.diff() == 0)
    differs = again & (readings["value"].cat.codes.diff() != 0)
    known = latest[[*parents, -1]][:, (latest[parents] >= 0).all(axis=0)]
    visits = pd.DataFrame(known.T).drop_duplicates()
    patients = visits.groupby(list(range(len(parents)))).size() if parents else pd.Series([len(visits)])
    return Contents(
        variable.name,
        len(rows),
        rows["patient"].nunique(),
        basis,
        tuple(shares.tolist()),
        int((~again).cumsum()[differs].nunique()),
        min(prod(study.shape[p] for p in parents), 2**62),
        len(patients),
        int((patients >= FEWEST_PATIENTS).sum()),
    )


def _warnings(study: Study, stays: pd.Series[float], with_outcome: int) -> list[str]:
    names = pd.Series(stays.index.astype("str"))
    alike = names[names.str.lstrip("0").duplicated(keep=False)]
    warnings = []
    if len(alike):
        pair = alike[alike.str.lstrip("0") == alike.iloc[0].lstrip("0")]
        warnings.append(f"Patients {' and '.join(pair)} differ only in leading zeros, and are kept apart.")
    if with_outcome < len(stays):
        warnings.append(
            f"{len(stays) - with_outcome:,} of {len(stays):,} patients have no rows of {study.outcome.title}."
        )
    if (outliers := stays[stays > 30 * stays.median()]).size and stays.median() > 0:
        warnings.append(f"Patient {outliers.idxmax()} is followed for over 30 times the usual stay. Check the dates.")
    return warnings


def grouped(accounts: Sequence[Account]) -> list[Account]:
    """The first few files, and the rest as one."""
    if len(accounts) <= _LISTED:
        return list(accounts)
    rest = accounts[_LISTED // 2 :]
    return [
        *accounts[: _LISTED // 2],
        Account(f"{len(rest):,} more files", *np.sum([a[1:] for a in rest], axis=0).tolist()),
    ]
