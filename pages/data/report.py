"""A cohort: its quality report, and any patient's timeline."""

from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import Input, Output, State, dcc, html, set_props
from dash.development.base_component import Component

from monro.components.library import confirm, day, heading
from monro.components.quality import account_bars, contents_table, headline, reason_table, verdict
from monro.components.timeline import timeline
from monro.components.widgets import card, icon, notice, page_button, send_button
from monro.components.words import count, sentence
from monro.model.arrays import Floats
from monro.model.errors import InputError
from monro.model.files.study_file import format_study
from monro.model.forecast.holds import uses_levels
from monro.model.records.long_table import format_observations
from monro.model.records.observations import Observations
from monro.model.records.quality import Quality
from monro.model.study import Study
from monro.pages.shell import Role, action, go_to, in_use, me, notify, view
from monro.pages.shell.paths import DATA, TRAIN
from monro.workspace import cohorts, models
from monro.workspace.cohorts import MAPPING, ROWS, StoredCohort
from monro.workspace.models import StoredModel
lazy from monro.model.forecast.underlying import filter_band_probabilities
lazy from monro.model.inference.beliefs import smoothed  # loads numba

_DOWNLOADS = {MAPPING: "Mapping", "observations.csv": "Long table", "study.toml": "Study file"}


def layout(cohort: StoredCohort) -> Component:
    study, quality, patients = cohort.study(), cohort.quality(), cohort.patient_names()
    said = [verdict(quality.files)] * bool(quality.files) + [
        count(quality.observations, "observation"),
        day(cohort.created),
    ]
    top = card(
        None,
        heading(cohort.name, " · ".join(said), page_button("Train a model", TRAIN, "button primary", cohort=cohort.id)),
        headline(study, quality),
        *(notice(warning, "caution") for warning in quality.warnings),
    )
    label: dict[str, Any] = {"aria-label": "Patient"}
    picker = dmc.Select(
        id="data-patient",
        data=patients,
        value=patients[0],
        searchable=True,
        allowDeselect=False,
        limit=100,
        w=170,
        **label,
    )
    steps = [send_button(text, "data-step", {"by": by}) for text, by in (("Previous", -1), ("Next", 1))]
    first = _drawn(study, cohort.rows_of(patients[0]), patients[0], None, "Working out the estimate between them…")
    course = [html.H2("One patient", className="grow"), picker, *steps]
    parts = [
        top,
        _rows(study, quality) if quality.files else None,
        card(None, html.Div(course, className="row"), html.Div(first, id="data-timeline")),
        card("What the cohort holds", contents_table(study, quality)),
        card(None, _tools(cohort), className="no-print"),
        dcc.Store(id="data-cohort", data=cohort.id),
        *(dcc.Store(id=f"data-{name}") for name in ("step", "save", "delete")),
    ]
    return html.Div(parts, className="stack")


def _rows(study: Study, quality: Quality) -> Component:
    save = send_button([icon("download"), "All the row numbers"], "data-save", {"file": ROWS})
    note = "A row is kept if any of its values is. The reasons count each variable's values apart."
    bars = html.Div([account_bars(quality.files), html.P(note, className="muted small")], className="stack")
    top = html.Div([html.H2("What became of every row", className="grow"), save], className="row")
    return card(None, top, html.Div([bars, reason_table(study, quality.reasons)], className="keep-two"))


def _tools(cohort: StoredCohort) -> Component:
    files = [name for name in _DOWNLOADS if name != MAPPING or (cohort.folder / name).exists()]
    buttons = [send_button([icon("download"), _DOWNLOADS[name]], "data-save", {"file": name}) for name in files]
    warning = "Its rows and its report go for good. Models fitted to it stay."
    delete = [confirm("Delete the cohort", warning, "data-delete", {})] * (cohort.owner != "")
    return html.Div([*buttons, html.Span(className="grow"), *delete], className="row")


@view(Role.MODELLER, Output("data-timeline", "children"), Input("data-patient", "value"), State("data-cohort", "data"))
def show_patient(patient: str, cohort_id: str) -> Component:
    cohort = cohorts.get(me().id, cohort_id)
    study, rows = cohort.study(), cohort.rows_of(patient)
    estimate, note = None, "Train a model on this cohort to see its estimate between the readings."
    if stored := _model_for(cohort):
        try:
            estimate = _estimate(stored, study, rows, patient)
            evidence = "the rows up to then" if _is_numeric(stored, study) else "all these rows"
            note = f"Each ribbon is as wide as its state is likely, given {evidence} and the model “{stored.name}”."
        except InputError as error:
            note = f"The model “{stored.name}” gives no estimate. {sentence(str(error))}"
    return _drawn(study, rows, patient, estimate, note)


def _drawn(
    study: Study, rows: Observations, patient: str, estimate: tuple[Floats, Floats] | None, note: str
) -> Component:
    key = "Dots are readings, solid bars exact times, and pale boxes answers for a whole window."
    return timeline(study, rows, f"{study.outcome.title}, patient {patient}", estimate, f"{key} {note}")


def _model_for(cohort: StoredCohort) -> StoredModel | None:
    """One that was fitted to this cohort; failing that, the model in use, if it suits the cohort."""
    current = in_use()
    fitted = (
        stored
        for stored in (current, *models.visible(me().id))
        if stored.cohort == cohort.id and cohort.suits(stored.model.study)
    )
    return next(
        fitted, current if cohort.suits(current.model.study) and current.synthetic <= cohort.synthetic else None
    )


def _is_numeric(stored: StoredModel, study: Study) -> bool:
    """Whether the model has levels for the outcome of the cohort's `study`."""
    return uses_levels(stored.model, stored.model.study.index(study.outcome.name), ())


def _estimate(stored: StoredModel, study: Study, rows: Observations, patient: str) -> tuple[Floats, Floats]:
    rows = rows[rows["variable"].isin(stored.model.study.recorded.names)]
    times = np.linspace(rows["start"].min(), rows["end"].fillna(rows["start"]).max(), 500)
    if _is_numeric(stored, study):
        return times, filter_band_probabilities(stored.model, rows, times)
    return times, smoothed(stored.model.network, rows, patient, times)[stored.model.study.index(study.outcome.name)]


@action(
    Role.MODELLER,
    Output("data-patient", "value"),
    Input("data-step", "data"),
    State("data-patient", "value"),
    State("data-patient", "data"),
)
def step_patient(step: dict[str, int], patient: str, patients: list[str]) -> str:
    return patients[(patients.index(patient) + step["by"]) % len(patients)]


@action(Role.MODELLER, Input("data-save", "data"), State("data-cohort", "data"))
def download(asked: dict[str, str], cohort_id: str) -> None:
    cohort, name = cohorts.get(me().id, cohort_id), asked["file"]
    if name in (ROWS, MAPPING):
        text = (cohort.folder / name).read_text("utf-8")
    else:
        text = format_study(cohort.study()) if name == "study.toml" else format_observations(cohort.observations())
    set_props("download", {"data": {"content": text, "filename": name}})


@action(Role.MODELLER, Input("data-delete", "data"), State("data-cohort", "data"))
def delete(_: object, cohort_id: str) -> None:
    cohorts.delete(me().id, cohort_id)
    notify("The cohort is deleted.")
    go_to(DATA, new=True)
