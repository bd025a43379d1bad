"""Load a model, and read data with that model's study."""

import sys
from argparse import Namespace

from msgspec.structs import replace

from monro.commands.inputs import read_cohort
from monro.model.errors import InputError
from monro.model.files.load import load_model, states_time_unit
from monro.model.files.study_file import builtin_study, read_study
from monro.model.model import Model
from monro.model.records.mapping import read_mapping
from monro.model.records.observations import Observations
from monro.model.study import Study


def read_model_and_data(arguments: Namespace) -> tuple[Model, Observations]:
    """Return `arguments.model`, and the rows of `arguments.data` for its variables.

    Rows of other variables are accepted and dropped if `--study`, the mapping or the built-in study defines them.
    """
    mapping_study = read_mapping(arguments.mapping).study if arguments.mapping else None
    given = read_study(arguments.study) if arguments.study else mapping_study
    model = load_model(
        arguments.model, given.time_unit if given and not states_time_unit(arguments.model) else None, given
    )
    study = model.study.without_tendencies()
    if arguments.study and given and not given.suits(study):
        raise InputError(f"{arguments.study} differs from the model's study in states or time unit. Leave out --study.")
    observations = read_cohort(arguments, _extend_study(study, given or builtin_study()))[1].observations
    observations = observations[observations["variable"].isin(study.recorded.names)]
    present = {*observations["variable"].unique(), *(variable.name for variable in study.hidden)}
    if absent := [name for name in study.names if name not in present]:
        print(f"Taken to be unknown, for having no rows: {', '.join(absent)}.", file=sys.stderr)
    return model, observations


def _extend_study(study: Study, other: Study) -> Study:
    """Return `study` with the further variables of `other`, if the two are compatible."""
    if not other.suits(study):
        return study
    added = [variable for variable in other.recorded.variables if variable.name not in study.recorded.names]
    return replace(study, variables=(*study.variables, *added))
