"""A cohort: what an import gives."""

from collections.abc import Sequence
from typing import NamedTuple

from monro.model.errors import InputError
from monro.model.records.cells import Question
from monro.model.records.importer import import_tables
from monro.model.records.ledger import Ledger
from monro.model.records.mapping import Mapping
from monro.model.records.observations import Observations
from monro.model.records.quality import Quality, assess
from monro.model.records.studies import restricted
from monro.model.records.tables import Table
from monro.model.study import Study
lazy from monro.model.inference.evidence import Evidence, compile_evidence  # loads numba
lazy from monro.model.inference.feasibility import check_possible

_DISAGREES = "disagrees with another row at that moment; a fit takes one of them to be right"
_OUTVOTED = "an interval, a window or a verified row contradicts it; a fit leaves it out"


class Cohort(NamedTuple):
    study: Study
    observations: Observations
    ledger: Ledger


def make_cohort(
    tables: Sequence[Table], mapping: Mapping, keep_hidden: bool = False, without: Sequence[str] = ()
) -> Cohort:
    """Variables without rows leave the study, unless `keep_hidden`: a fit would take them for hidden variables."""
    observations, ledger = import_tables(tables, mapping, without)
    if observations.empty:
        raise InputError(_why_empty(tables, mapping, ledger))
    found = set(observations["variable"].unique())
    found |= {v.name for v in mapping.study.hidden if any(one.name in found for one in v.measurements)}
    study = mapping.study if keep_hidden else restricted(mapping.study, found)
    return Cohort(study, observations, ledger)


def checked_cohort(tables: Sequence[Table], mapping: Mapping, keep_hidden: bool = False) -> tuple[Cohort, Quality]:
    """A cohort whose rows can all be true, and its quality report."""
    cohort = make_cohort(tables, mapping, keep_hidden)
    try:
        evidence = _check(cohort.study, cohort.observations)
    except InputError as error:
        if not mapping.answers.contradictions:
            choices = {"set-aside": "Set aside every such patient, and list their rows in the report"}
            raise Question(str(error), "contradictions", choices, "Or add --contradictions set-aside") from None
        cohort = make_cohort(tables, mapping, keep_hidden, _contradictory(cohort.study, cohort.observations))
        evidence = _check(cohort.study, cohort.observations)
    for rows, remark in ((evidence.merged, _DISAGREES), (evidence.outvoted, _OUTVOTED)):
        cohort.ledger.note_all(cohort.observations.iloc[rows], "kept", remark)
    return cohort, assess(*cohort, evidence.disagreements())


def _check(study: Study, observations: Observations) -> Evidence:
    evidence = compile_evidence(study, observations)
    check_possible(evidence)
    return evidence


def _contradictory(study: Study, observations: Observations) -> list[str]:
    """The patients whose rows cannot all be true, found by halving."""
    try:
        _check(study, observations)
    except InputError:
        patients = list(observations["patient"].unique())
        if len(patients) == 1:
            return patients
        first = observations["patient"].isin(patients[: len(patients) // 2])
        return _contradictory(study, observations[first]) + _contradictory(study, observations[~first])
    return []


def _why_empty(tables: Sequence[Table], mapping: Mapping, ledger: Ledger) -> str:
    if not ledger.entries:
        return f"{tables[0].name} has a header but no rows. Export it again."
    entry = max(ledger.entries, key=lambda entry: (bool(entry.variable), len(entry.rows)))
    if entry.variable:
        return (
            f"no row could be used. {entry.file}, row {entry.rows[0]}: {entry.reason}. Correct the file or the mapping."
        )
    return (
        f"{entry.file}: no column is mapped to a variable of the study ({', '.join(mapping.study.names)}). "
        "Map one, or use the long table's columns: patient, variable, value, start."
    )
