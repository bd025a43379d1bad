"""From a draft to a new model: by a fit, or as it was stated."""

from typing import Any

import msgspec
from dash import Input, Output, State, set_props
from msgspec.structs import replace

from monro.components.words import listing
from monro.model.editing.stated import stated_model, unstated
from monro.model.errors import InputError
from monro.model.files.study_file import study_from_document
from monro.model.settings import Settings
from monro.pages.graph.desk import Desk, open_desk
from monro.pages.graph.edits import Fields
from monro.pages.graph.parts import REVISION
from monro.pages.graph.status import FIT, progress
from monro.pages.shell import Role, action, notify, use_model, view
from monro.workspace import drafts, fitting, jobs, models
from monro.workspace.storage import new_id

CLOCK = "graph-clock"


@action(Role.MODELLER, Input(FIT, "data"))
def start_fit(fields: Fields) -> None:
    desk = open_desk()
    if desk.cohort is None or desk.by_hand:
        raise InputError("this draft cannot be fitted to data. Reload the page to see why.")
    if desk.job and desk.job.active:
        raise InputError("a fit of this draft is under way. Wait for it, or cancel it.")
    used = desk.model.fit.settings if desk.model.fit else Settings()
    chosen = {name: fields[name] for name in ("graph", "outcome", "search", "tendency")}
    settings = msgspec.convert(msgspec.to_builtins(used) | chosen, Settings)
    number = len(jobs.owned(desk.owner, fitting.FIT)) + 1
    name = fields["name"].strip() or f"{desk.cohort.name}, {'refit' if settings.graph == 'keep' else 'search'} {number}"
    job = fitting.start(desk.owner, name, desk.cohort.id, desk.study, settings, desk.stored.id)
    drafts.update(desk.owner, desk.stored, lambda draft: replace(draft, job=job.id))
    set_props(CLOCK, {"disabled": False})
    set_props("graph-waiting", {"data": [True, desk.preparing]})
    _redraw()


@view(
    Role.VIEWER,
    Output("graph-progress", "children"),
    Output(CLOCK, "disabled"),
    Input(CLOCK, "n_intervals"),
    State("graph-waiting", "data"),
)
def watch(_: int, was: list[bool] | None) -> tuple[Any, bool]:
    """Ticks while a fit or the preview's statistics are under way."""
    desk = open_desk()
    waiting = [bool(desk.job and desk.job.active), desk.preparing]
    if waiting != was:
        set_props("graph-waiting", {"data": waiting})
        if was and was[0] and desk.job and desk.job.state == "done":
            set_props("graph-adopt", {"data": {"id": new_id()}})  # not here: the next tick may overtake this answer
        elif was and (was[0] != waiting[0] or desk.reshaped):  # else leave alone whatever is being typed
            _redraw()
    return progress(desk.job), not any(waiting)


@action(Role.MODELLER, Input("graph-cancel", "data"))
def cancel(_: Fields) -> None:
    desk = open_desk()
    if desk.job:
        jobs.cancel(desk.owner, desk.job.id)


@action(Role.VIEWER, Input("graph-adopt", "data"))
def adopt(_: Fields) -> None:
    _adopt(open_desk())


@action(Role.VIEWER, Input("graph-save", "data"))
def save_stated(fields: Fields) -> None:
    desk = open_desk()
    if missing := unstated(desk.model, desk.sketch):
        raise InputError(f"state the typical stays of {listing([variable.title for variable in missing])} first.")
    name = fields["name"].strip() or f"{desk.stored.name}, edited"
    cohort = None if desk.reshaped else desk.stored.cohort  # stated rates are no longer the cohort's
    based_on = None if desk.sketch.fresh else desk.stored.id
    saved = models.save(desk.owner, name, stated_model(desk.model, desk.sketch), cohort, based_on)
    drafts.discard(desk.owner, desk.stored)
    _switch(desk, saved.id, name)


def _adopt(desk: Desk) -> None:
    """Switch to the fit's model. Edits made while it ran stay in the earlier model's draft."""
    if desk.job is None or desk.job.state != "done":
        return
    if desk.study == study_from_document(desk.job.arguments["study"]) and not desk.by_hand:
        drafts.discard(desk.owner, desk.stored)
    else:
        drafts.update(desk.owner, desk.stored, lambda draft: replace(draft, job=None))
    _switch(desk, desk.job.result, desk.job.title)


def _switch(desk: Desk, model_id: str, name: str) -> None:
    use_model(model_id)
    notify(f"Now using “{name}”. {desk.stored.name} is still in the list at the top.")


def _redraw() -> None:
    set_props(REVISION, {"data": {"id": new_id()}})
