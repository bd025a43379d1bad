"""The frame around every page: navigation, the model in use, and the routing between pages."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ClientsideFunction, Input, Output, State, clientside_callback, ctx, dcc, html, no_update, set_props
from dash.development.base_component import Component
from flask import g

from monro.components.theme import MANTINE
from monro.components.widgets import badge, empty, icon, notice, page_button, send_button
from monro.components.words import listing
from monro.model.reading.misreading import explain_relabelling
from monro.pages.shell.callbacks import TOASTS, action, explained, notify, view
from monro.pages.shell.identity import me
from monro.pages.shell.page import Page
from monro.pages.shell.paths import CARD, LEARN
from monro.pages.shell.tab import DESTINATION, KEPT, MODEL, in_use, use_model
from monro.workspace import models
from monro.workspace.models import StoredModel
from monro.workspace.people import Role
from monro.workspace.storage import new_id

ACCOUNT = "/account"
PURPOSE = "Monro is for research and education. It gives no doses, rankings or alarms."
SYNTHETIC = "Synthetic model: its numbers are invented, and are not for a real patient."


def build(pages: Sequence[Page]) -> Component:
    clientside_callback(
        ClientsideFunction("monro", "visit"),
        Output("visit", "data"),
        Input("url", "pathname"),
        Input("url", "hash"),
        Input(DESTINATION, "data"),
    )
    clientside_callback(ClientsideFunction("monro", "entitle"), Input("navigation", "children"))

    @view(
        Role.GUEST,
        Output("page", "children"),
        Output("navigation", "children"),
        Output("model-name", "children"),
        Output(MODEL, "data"),
        Input("visit", "data"),
        Input(MODEL, "data"),
        State(KEPT, "data"),
    )
    def show_page(visit: dict[str, Any], model_id: str | None, kept: dict[str, Any]) -> tuple[Any, ...]:
        handed = visit["handed"] if "visit.data" in ctx.triggered_prop_ids else {}
        g.arrival = handed or kept.get(visit["path"], {})
        if me().name:
            set_props("person", {"children": _person()})
        if me().role == Role.GUEST:  # no other page, and not even the name of another model
            shown = next(page.for_guests for page in pages if page.for_guests)()
            return html.Div(shown, key=new_id()), [], None, no_update
        stored = _model_for(g.arrival.get("model"), model_id)
        g.model_id = stored.id
        page = next((page for page in pages if page.path == visit["path"]), None)
        return (
            _content(pages, page, stored),
            _navigation(pages, page),
            _name(stored),
            no_update if stored.id == model_id else stored.id,
        )

    stores = [dcc.Store(id=name) for name in (MODEL, DESTINATION, "visit", "model-picked", "model-menu-opened")]
    frame: Component = dmc.MantineProvider(
        [
            dcc.Location(id="url", refresh=False),
            *stores,
            dcc.Store(id=KEPT, data={}),
            dcc.Download(id="download"),
            dmc.NotificationContainer(id=TOASTS, position="bottom-center"),
            _header(),
            html.Div("Monro is not answering, so what you see may be out of date. Reload the page.", id="offline"),
            html.Main(id="page"),
            html.Footer([PURPOSE, " ", page_button("Glossary", LEARN, "link no-print", glossary=True)], id="footer"),
        ],
        theme=MANTINE,
        defaultColorScheme="auto",
    )
    return frame


def _header() -> Component:
    name = send_button(html.Span(id="model-name"), "model-menu-opened", {}, "model-button opener")
    switcher = html.Div([name, html.Div(id="model-menu", className="menu")], className="switcher dropdown")
    scheme = dmc.ColorSchemeToggle(
        lightIcon=icon("moon"), darkIcon=icon("sun"), color="gray", size="lg", **{"aria-label": "Light or dark"}
    )
    brand = dcc.Link([html.Span(className="mark"), "Monro"], href="/", className="brand")
    return html.Header([brand, html.Nav(id="navigation"), switcher, scheme, html.Div(id="person")], id="header")


def _person() -> Component:
    label = f"Account of {me().name}"
    account = dcc.Link(me().name[0], href=ACCOUNT, title=label, className="person-initial")
    leave = html.Button("Sign out", className="button quiet")
    return html.Form([account if me().role > Role.GUEST else None, leave], method="post", action="/sign-out")


def _model_for(linked: str | None, current: str | None) -> StoredModel:
    owner = me().id
    if linked and (stored := models.find(owner, str(linked))):
        if stored.owner == owner:  # a reload must not swap the model that one has just trained for another
            models.choose(owner, stored.id)
        return stored
    if linked:
        notify("This link was made with a model that is not published, so you see it with another.", "caution")
    return models.find(owner, current) or models.chosen(owner)


def _content(pages: Sequence[Page], page: Page | None, stored: StoredModel) -> Component:
    if page is None:
        return empty("There is no such page", "Choose one at the top.")
    try:
        me().require(page.role)
        others = [other for other in pages if other != page and page.listed and page.role == Role.VIEWER]
        reminders = [html.Div(other.reminder(), className="reminder") for other in others if other.reminder]
        if warning := explain_relabelling(stored.model):
            reminders.insert(
                0, html.Div(notice([html.Strong("Unreliable model. "), warning], "danger"), className="reminder")
            )
        return html.Div([*reminders, page.layout()], key=new_id())
    except Exception as error:  # the frame stays, as the way out
        return notice(explained(error), "danger")


def _navigation(pages: Sequence[Page], current: Page | None) -> list[Component]:
    def link(page: Page) -> Component:
        kind = "clinical" if page.role == Role.VIEWER else "modelling"
        return dcc.Link(page.title, href=page.path, className=f"{kind} current" if page == current else kind)

    allowed = [page for page in pages if page.listed and page.role <= me().role]
    return [link(page) for page in sorted(allowed, key=lambda page: page.role > Role.VIEWER)]


def _name(stored: StoredModel) -> list[Component]:
    parts = [html.Span("Model", className="muted"), html.Strong(stored.name)]
    if stored.model.origin == "stated":
        parts.append(badge("Stated, not learned", "caution"))
    elif stored.model.stated:
        names = listing([stored.model.study[name].title for name in stored.model.stated])
        parts.append(badge("Partly stated, not learned", "caution", title=f"An expert stated the rates of {names}."))
    if stored.synthetic:
        parts += [badge("Synthetic", "caution", title=SYNTHETIC), html.Span(SYNTHETIC, className="print-only")]
    return [*parts, icon("down")]


@action(Role.VIEWER, Output("model-menu", "children"), Input("model-menu-opened", "data"))
def list_models(_: object) -> list[Component]:
    default, current = models.default(), in_use()

    def entry(stored: StoredModel) -> Component:
        marks = [badge("Default")] * (stored == default) + [badge("Synthetic", "caution")] * stored.synthetic
        label = [html.Span(stored.name), *marks]
        return send_button(label, "model-picked", {"id": stored.id}, "menu-item", pressed=stored == current)

    about = page_button([html.Span("About this model"), icon("arrow")], CARD, "menu-item about")
    return [about, *(entry(stored) for stored in models.visible(me().id))]


@action(Role.VIEWER, Input("model-picked", "data"))
def switch_model(picked: dict[str, str]) -> None:
    use_model(picked["id"])
