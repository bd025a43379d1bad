"""The rates table: one row for each jump and configuration of the parents."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monro.model.arrays import Floats, Ints
from monro.model.errors import InputError, located
from monro.model.files.foreign import Listed, check_enumerable, empty_rates, network_of, study_of
from monro.model.files.study_file import builtin_study
from monro.model.intensity import jump_numbers
from monro.model.model import Model, Support, Unidentified
from monro.model.reading.substitution import substitute_configurations
from monro.model.records.cells import Answers, Question, is_missing, quote, read_numbers
from monro.model.records.tables import Table, plain
from monro.model.study import Study
from monro.model.unidentified import format_findings, get_unidentified
from monro.model.variable import RATES_COLUMNS

NOT_ESTIMABLE = "not_estimable"
_BLOCK = 64  # configurations whose intervals are worked out at once: few enough to stay in the cache


def rates_table(model: Model, support: bool = False) -> pd.DataFrame:
    """Rates per unit of the study's time. `support` adds the time and jumps behind each, where the model has them.

    A rate that the data do not identify is a placeholder, with bounds 0 and infinity and a reason in `not_estimable`.
    """
    network, study = model.network, model.study
    check_enumerable(network)
    changing = [v for v, variable in enumerate(study.variables) if variable.jump_pairs]
    parents = [study.names[p] for p in sorted({p for v in changing for p in network.families[v].parents})]
    uncertain = any(network.families[v].uncertain for v in changing)
    columns = [*RATES_COLUMNS[: 6 if uncertain else 4], *(RATES_COLUMNS[6:] if support else ()), *parents]
    table = pd.concat([_rows(model, v) for v in changing] or [pd.DataFrame()], ignore_index=True)
    if NOT_ESTIMABLE in table:
        columns.append(NOT_ESTIMABLE)
        table = table.fillna({NOT_ESTIMABLE: ""})
    return table.reindex(columns=columns).fillna(dict.fromkeys(parents, ""))


def _rows(model: Model, v: int) -> pd.DataFrame:
    study, family = model.study, model.network.families[v]
    variable, joint = study.variables[v], model.network.configurations(v)
    origin, target = np.array(variable.jump_pairs).T
    states = np.array(variable.states, object)
    columns = {"from": np.tile(states[origin], len(joint)), "to": np.tile(states[target], len(joint))}
    substitution = substitute_configurations(model, v)
    columns["rate"] = family.rates(substitution.joint).ravel()
    if family.uncertain:
        blocks = [family.interval(joint[k : k + _BLOCK]) for k in range(0, len(joint), _BLOCK)]
        columns["lower"], columns["upper"] = np.concatenate(blocks, axis=1).reshape(2, -1)
    if (is_unidentified := (reasons := _format_reasons(model, v, substitution.findings)) != "").any():
        columns[NOT_ESTIMABLE] = reasons
        if family.uncertain:
            columns["lower"][is_unidentified], columns["upper"][is_unidentified] = 0, np.inf
    if v in model.support:
        time, jumps = _dense(model.support[v], [study.shape[p] for p in family.parents], variable.size)
        columns["support_time"], columns["support_jumps"] = time[:, origin].ravel(), jumps[:, origin, target].ravel()
    for p in family.parents:
        columns[study.names[p]] = np.array(study.variables[p].states, object)[joint[:, p].repeat(len(origin))]
    return pd.DataFrame({"variable": variable.name} | columns)


def _format_reasons(model: Model, v: int, findings: list[tuple[Unidentified, ...]]) -> NDArray[np.object_]:
    """Return, for each row of variable `v`, why its configuration or its origin state is unidentified, or ""."""
    variable = model.study.variables[v]
    state_findings = [f for f in get_unidentified(model, variable.name) if f.variable == variable.name and not f.other]
    by_jump = [
        tuple(f for f in state_findings if f.state == variable.states[origin]) for origin, _ in variable.jump_pairs
    ]
    texts = {
        key: [" ".join(format_findings(model.study, key + by_origin)) for by_origin in by_jump] for key in set(findings)
    }
    return np.array([texts[key] for key in findings], object).ravel()


def _dense(support: Support, sizes: list[int], states: int) -> tuple[Floats, Floats]:
    """Time `[configuration, state]` and jumps `[configuration, from, to]`; NaN where the model gives none."""
    time, jumps = np.full((*sizes, states), np.nan), np.full((*sizes, states, states), np.nan)
    at = (*support.configuration.T, support.state)
    time[at], jumps[at] = support.time, support.jumps
    return time.reshape(-1, states), jumps.reshape(-1, states, states)


def parse_rates(table: Table, time_unit: str, known: Study | None = None) -> Model:
    """Bounds and support are not kept: a forecast needs to know how the rates' errors go together."""
    rows = _without_remarks(
        table, _with_rates(table, _one_case(_whole_numbers(_clean(table)))), known or builtin_study()
    )
    parents = [column for column in rows.columns if column not in RATES_COLUMNS]
    groups = {str(name): group for name, group in rows.groupby("variable", sort=False)}
    listed = {name: _listed(table, name, rows, groups.get(name, rows[:0]), parents) for name in (*groups, *parents)}
    with located(table.name):
        study = study_of(listed, table.name.rsplit(".", 1)[0], time_unit, known)
        rates = [_rates(study, v, groups.get(name, rows[:0])) for v, name in enumerate(study.names)]
    return Model(network_of(study, rates))


def _clean(table: Table) -> pd.DataFrame:
    """The jumps and the parents' states as text, with nothing for NA."""
    if absent := [name for name in RATES_COLUMNS[:4] if not table.find(name)]:
        raise InputError(
            f"{table.name} is not a model: it has no column '{absent[0]}'. "
            "Choose a Monro model, a causal-hub model, or a table with the columns variable, from, to and rate."
        )
    rows = pd.DataFrame({name: table[name] for name in RATES_COLUMNS[:3]})
    for column in rows:
        if (empty := rows[column] == "").any():
            raise InputError(f"{table.name}, row {empty.idxmax()}: '{column}' is empty. Fill it in.")
    variables = set(rows["variable"].unique())
    names = {plain(name): name for name in sorted(variables)}
    own = {table.find(name) for name in (*RATES_COLUMNS, NOT_ESTIMABLE)} | {
        "column 1"
    }  # the last: row names from R or pandas
    others = {column: table[column] for column in table.columns if column not in own}
    if (packed := table.find("parent_configuration")) is not None:  # Y=y0;Z=z0
        pairs = [dict(pair.partition("=")[::2] for pair in text.split(";") if pair) for text in others.pop(packed)]
        others |= {str(name): cells for name, cells in pd.DataFrame(pairs, rows.index, dtype="str").fillna("").items()}
    for column, cells in others.items():
        name = column if column in variables else names.get(plain(column), column)
        absent_cell = is_missing(cells) & ~cells.isin(rows["from"][rows["variable"] == name]).to_numpy()
        absent_cell &= pd.Series(absent_cell, rows.index).groupby(rows["variable"]).transform("all").to_numpy()
        if not absent_cell.all():
            rows[name] = cells.mask(absent_cell, "")
    return rows


def _owners(rows: pd.DataFrame) -> pd.DataFrame:
    """For each cell, the variable whose state it is."""
    return pd.DataFrame({column: rows["variable"] if column in ("from", "to") else column for column in rows.columns})


def _whole_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """With 1 for 1.0, in the variables whose states are all whole numbers."""
    whole, owners = rows.apply(lambda cells: cells.str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)), _owners(rows)
    others = {"variable"}.union(
        *(owners[column][~whole[column].str.fullmatch(r"(-?\d+)?")].unique() for column in rows)
    )
    return rows.where(owners.isin(others), whole)


def _one_case(rows: pd.DataFrame) -> pd.DataFrame:
    """Names that differ only in case take their commonest spelling, unless the table plainly tells them apart."""
    keys = (_owners(rows) + "=" + rows).apply(lambda cells: cells.str.lower())
    spellings = pd.DataFrame({"key": keys.melt()["value"], "text": rows.melt()["value"]}).value_counts().index
    commonest = dict(reversed(spellings.tolist()))
    if len(commonest) == len(spellings):
        return rows
    merged = keys.apply(lambda column: column.map(commonest))
    clashes = [table.duplicated().sum() + (table["from"] == table["to"]).sum() for table in (rows, merged)]
    return merged if clashes[0] == clashes[1] else rows


def _without_remarks(table: Table, rows: pd.DataFrame, known: Study) -> pd.DataFrame:
    """A column is a parent if it is a variable, or if two rows differ in nothing else."""
    variables = {*RATES_COLUMNS, *rows["variable"].unique(), *known.names}
    strangers = [column for column in rows.columns if column not in variables]
    for column in strangers:
        if rows[column][rows[column] != ""].nunique() == 1:
            rows = rows.drop(columns=column)
        elif not rows.drop(columns=["rate", *strangers], errors="ignore").duplicated().any():
            raise InputError(
                f"{table.name}: the column '{column}' could be a parent, or a remark. "
                "Remove it; or give each jump a row for each of its states, with a rate of 0 if need be."
            )
    return rows


def _with_rates(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    try:
        rate = read_numbers(table["rate"], table.name, Answers())
    except Question as question:
        raise InputError(f"{question.text} Write every rate with a decimal point.") from None
    diagonal = (rows["from"] == rows["to"]).to_numpy()
    if (faulty := ~(rate >= 0) & ~diagonal).any():
        raise InputError(f"{quote(table.name, table['rate'][faulty])} is not a rate. Use a number that is 0 or more.")
    rows = rows.assign(rate=rate)[~diagonal].drop_duplicates()
    if (again := rows.duplicated([column for column in rows if column != "rate"])).any():
        raise InputError(f"{table.name}, row {again.idxmax()}: an earlier row gives this jump another rate. Keep one.")
    if rows.empty:
        raise InputError(f"{table.name} has no rates. Add a row for each jump.")
    return rows


def _listed(table: Table, name: str, rows: pd.DataFrame, own: pd.DataFrame, columns: list[str]) -> Listed:
    parents = [column for column in columns if (own[column] != "").any()]
    for parent in parents:
        if (empty := own[parent] == "").any():
            raise InputError(
                f"{table.name}, row {empty.idxmax()}: {parent} is empty, but other rows make it a parent of {name}. "
                "Give its state in all of them, or in none."
            )
    states = [*own["from"].unique(), *own["to"].unique(), *(rows[name].unique() if name in columns else ())]
    highest = own.groupby(["from", "to"])["rate"].max()
    return Listed([s for s in dict.fromkeys(states) if s], parents, set(highest.index), set(highest.index[highest > 0]))


def _rates(study: Study, v: int, own: pd.DataFrame) -> Floats:
    def places(column: str, variable: int) -> Ints:
        return pd.Index(study.variables[variable].states).get_indexer(pd.Index(own[column]))

    own = own[own["rate"] > 0]
    rates, jump = empty_rates(study, v), jump_numbers(study.variables[v])
    configuration = (places(study.names[p], p) for p in study.parents(v))
    rates[(*configuration, jump[places("from", v), places("to", v)])] = own["rate"]
    return rates
