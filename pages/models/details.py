"""One model of the library: what it is, how to make it again, and what can be done with it."""

import re

from dash import Input, State, dcc, html, set_props
from dash.development.base_component import Component

from monro.components.fit_summary import fit_figures
from monro.components.forms import field, form, text
from monro.components.library import confirm, day, heading
from monro.components.widgets import card, icon, page_button, send_button
from monro.model.files.causal_hub import format_causal_hub
from monro.model.files.model_file import format_model
from monro.model.files.rates_table import rates_table
from monro.model.files.study_file import format_study
from monro.model.records.long_table import format_observations
from monro.model.records.tables import format_csv
from monro.pages.models import comparing
from monro.pages.shell import Role, action, go_to, in_use, me, notify, use_model
from monro.pages.shell.paths import CARD, DATA, EXPLORE, MODELS
from monro.workspace import cohorts, models, recipes
from monro.workspace.models import StoredModel

_EXPORTS = {"monro.json": "Monro file", "rates.csv": "Rates table", "causal-hub.json": "causal-hub"}


def layout(stored: StoredModel) -> list[Component | None]:
    published = models.published()
    standing = (
        "Everyone's default"
        if stored == published[0]
        else "Published earlier"
        if stored in published
        else "Only you see it"
    )
    about = [standing, stored.model.origin.capitalize(), *["Synthetic"] * stored.synthetic, day(stored.created)]
    ways = {"Model card": CARD, "Open in Explore": EXPLORE}
    opening = (page_button(label, path, "button", model=stored.id) for label, path in ways.items())
    buttons = [*opening, _publishing(stored, published)]
    top = card(None, heading(stored.name, " · ".join(about), *buttons), *fit_figures(stored.model), _tools(stored))
    stores = [dcc.Store(id=f"models-{name}") for name in ("do", "publish", "save")]
    return [top, comparing.layout(stored), _making(stored), dcc.Store(id="models-chosen", data=stored.id), *stores]


def _publishing(stored: StoredModel, published: list[StoredModel]) -> Component | None:
    if me().role < Role.ADMINISTRATOR:
        return None
    if stored != published[0]:
        return send_button("Publish as everyone's default", "models-publish", {"do": "publish"}, "button primary")
    return (
        send_button([icon("undo"), f"Roll back to “{published[1].name[:30]}”"], "models-publish", {"do": "back"})
        if published[1:]
        else None
    )


def _tools(stored: StoredModel) -> Component:
    tools = [send_button([icon("download"), label], "models-save", {"file": name}) for name, label in _EXPORTS.items()]
    if stored.model.levels:
        tools.append(html.Span("The last two hold only its summary over bands.", className="small muted"))
    if stored.owner == me().id:
        naming = form(
            field("Name", text("name", stored.name)),
            send_button("Save the name", "models-do", {"do": "rename"}),
            className="stack keep-form",
        )
        rename = html.Details([html.Summary("Rename", className="button"), naming], className="confirm")
        tools += [
            html.Span(className="grow"),
            rename,
            confirm("Delete", "The model goes for good.", "models-do", {"do": "delete"}),
        ]
    return html.Div(tools, className="row keep-foot no-print")


def _making(stored: StoredModel) -> Component | None:
    fit = stored.model.fit
    if fit is None:
        return None
    cohort, settings = cohorts.find(me().id, stored.cohort), fit.settings
    chosen = ", ".join(
        f"{key.replace('_', ' ')}: {getattr(settings, key)}"
        for key in settings.__struct_fields__
        if key not in ("seed", "outcome")
    )
    again = recipes.command(settings, stored.synthetic)
    facts = {
        "Cohort": page_button(cohort.name, DATA, cohort=cohort.id) if cohort else "Not in your workspace",
        "Its fingerprint": html.Code(fit.cohort.fingerprint),
        "Settings": chosen,
        "Seed": str(settings.seed),
        "To make it again": "An expert changed it after this fit" if stored.model.stated else html.Code(again),
    }
    inputs = [
        send_button([icon("download"), name], "models-save", {"file": name})
        for name in ("observations.csv", "study.toml")
    ]
    listed = html.Dl(
        [part for name, fact in facts.items() for part in (html.Dt(name), html.Dd(fact))], className="keep-facts"
    )
    return card("How it was made", listed, html.Div(inputs, className="row no-print") if cohort else None)


@action(Role.ADMINISTRATOR, Input("models-publish", "data"), State("models-chosen", "data"))
def publish(asked: dict[str, str], chosen: str) -> None:
    if asked["do"] == "publish":
        models.publish(me().id, chosen)
    else:
        models.roll_back(chosen, me().id)
    default = models.default()
    notify(f"“{default.name}” is now everyone's default.")
    use_model(default.id)
    go_to(MODELS, chosen=default.id)


@action(Role.MODELLER, Input("models-do", "data"), State("models-chosen", "data"))
def change(asked: dict[str, str], chosen: str) -> None:
    if asked["do"] == "rename":
        models.rename(me().id, chosen, asked["name"])
        return go_to(MODELS, chosen=chosen)
    used = in_use().id == chosen
    models.delete(me().id, chosen)
    notify("The model is deleted.")
    if used:
        use_model(models.default().id)
    return go_to(MODELS, chosen=models.default().id)


@action(Role.MODELLER, Input("models-save", "data"), State("models-chosen", "data"))
def download(asked: dict[str, str], chosen: str) -> None:
    stored, name = models.get(me().id, chosen), asked["file"]
    if name in _EXPORTS:
        models.check_may_leave(stored)
    makers = {
        "monro.json": lambda: format_model(stored.model).decode(),
        "rates.csv": lambda: format_csv(rates_table(stored.model)),
        "causal-hub.json": lambda: format_causal_hub(stored.model).decode(),
        "observations.csv": lambda: format_observations(cohorts.get(me().id, stored.cohort or "").observations()),
        "study.toml": lambda: format_study(recipes.starting_study(me().id, stored)),
    }
    marks = [stored.name, "synthetic" * (stored.synthetic and "synthetic" not in stored.name.lower())]
    marks.append(f"per {stored.model.study.time_unit[:-1]}" * (name == "rates.csv"))
    prefix = re.sub(r"\W+", "-", " ".join(marks)).strip("-").lower() + "." if name in _EXPORTS else ""
    set_props("download", {"data": {"content": makers[name](), "filename": prefix + name}})
