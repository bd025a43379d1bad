"""One case, as a resident or a room sees it: the vignette and the question, and then the answer. Never the notes."""

from functools import lru_cache
from typing import Any

import msgspec
from dash import Input, dcc, html

from monro.components.forecast_words import Telling, entered, plan_name, plan_words
from monro.components.forms import field, form, text
from monro.components.widgets import badge, card, empty, icon, page_button, send_button
from monro.model.errors import InputError
from monro.model.forecast.outlook import outlook
from monro.model.forecast.ranges import estimate_ranges
from monro.model.forecast.scenario import Scenario
from monro.model.forecast.solve import DISPLAY
from monro.model.model import Model
from monro.pages import scenario
from monro.pages.explore.answer import answer as matrix_answer
from monro.pages.explore.controls import described
from monro.pages.explore.selection import fitted_to
from monro.pages.learn.parts import dots, go, heading, within
from monro.pages.scenario import answer
from monro.pages.scenario.edits import checked
from monro.pages.scenario.edits import fitted_to as scenario_fitted_to
from monro.pages.shell import Role, action, go_to, me
from monro.pages.shell.paths import EXPLORE, LEARN, SCENARIO
from monro.workspace import cases, models
from monro.workspace.cases import Case, CaseSet

COMMIT = "case-commit"


def class_view(link: str, number: Any) -> list[Any]:
    """A resident's own copy: the answer is not even calculated until this resident has guessed."""
    teacher, found = cases.for_class(link)
    cases.join(me().id, link)
    if not found.cases:
        return [heading(found.title), empty("There are no cases in this set yet", "Ask your teacher.")]
    k = within(number, len(found.cases))
    guess = cases.guess(me().id, link, found.cases[k])
    commit = send_button("Commit to it", COMMIT, {"link": link, "id": found.cases[k].id}, "button primary")
    asking = form(field("Your guess, which nobody else sees", text("guess", maxLength=300)), commit)
    reply = html.P([html.Span("Your guess: ", className="muted"), html.Strong(guess)]) if guess else asking
    return [*_case(teacher, found, k, reply, bool(guess), {"class": link}), dcc.Store(id=COMMIT)]


def classes_card() -> Any:
    buttons = [go(found.title, "button primary", **{"class": link}) for link, found in cases.joined(me().id).items()]
    return card("From your teacher", html.Div(buttons, className="row")) if buttons else None


def room_view(key: str, number: Any, shown: bool) -> list[Any]:
    """The teacher's, for a projector."""
    found = cases.get(me().id, key)
    if not found.cases:
        raise InputError("this set has no cases yet. Add one from Explore or Scenario.")
    k = within(number, len(found.cases))
    reply = None if shown else go("Show the answer", "button primary", present=key, case=k, shown=True)
    return _case(me().id, found, k, reply, shown, {"present": key}, go("Edit the set", "link", set=key))


@action(Role.GUEST, Input(COMMIT, "data"))
def commit_guess(made: dict[str, str]) -> None:
    for k, case in enumerate(cases.for_class(made["link"])[1].cases):
        if case.id == made["id"]:
            cases.commit(me().id, made["link"], case, made["guess"])
            return go_to(LEARN, **{"class": made["link"], "case": k})
    raise InputError("your teacher has removed this case. Choose another at the top.")


def facts(model: Model, case: Case) -> list[str]:
    """What the view was given."""
    study = model.study
    if case.page == "explore":
        selection = fitted_to(model, case.view)
        lines = [described(study, {selection.variable: str(selection.state)}), described(study, selection.parents)]
        other = dict(item for item in (selection.pinned or {}).items() if item not in selection.parents.items())
        return list(filter(None, lines)) + [f"Compared with {described(study, other)}"] * bool(other)
    given = _scenario(model, case)
    plans = [f"{plan_name(k)}: {plan_words(study, plan, given.time_unit)}" for k, plan in enumerate(given.plans, 1)]
    return entered(study, given) + plans


def _case(
    teacher: str, found: CaseSet, k: int, reply: Any, shown: bool, place: dict[str, Any], back: Any = None
) -> list[Any]:
    case = found.cases[k]
    if (stored := models.find(teacher, case.model)) is None:
        raise InputError("the model of this case was deleted. Its teacher must save the case again.")
    if teacher != me().id:
        models.check_may_leave(stored)
    source = [
        "Answered by the model ",
        html.Strong(stored.name),
        " ",
        badge("Synthetic", "caution") if stored.synthetic else None,
    ]
    words = [html.H1(case.title), html.P(case.vignette, className="learn-text"), html.P(html.Strong(case.question))]
    onward = go(["Next case", icon("arrow")], "button primary", **place, case=k + 1) if found.cases[k + 1 :] else None
    may_try = me().role > Role.GUEST and models.find(me().id, case.model)
    tools = [_own_copy(case) if may_try else None, onward] if shown else []
    talk = card(None, *words, reply, *tools, html.P(source, className="small muted"), className="learn-talk")
    given = html.Ul([html.Li(line) for line in facts(stored.model, case)], className="learn-facts")
    stage = _answer(stored.model, case) if shown else [card("What is known", given)]
    top = heading(found.title, dots(len(found.cases), k, "Cases", "case", **place), back=back)
    return [top, html.Div([talk, html.Div(stage, className="stack")], className="learn-split")]


def _own_copy(case: Case) -> Any:
    if case.page == "explore":
        return page_button("Try it in Explore", EXPLORE, "button", **case.view | {"model": case.model})
    return page_button("Try it in Scenario", SCENARIO, "button", scenario=case.view, model=case.model)


def _scenario(model: Model, case: Case) -> Scenario:
    given = checked({"horizon": Scenario().horizon} | case.view)
    return scenario_fitted_to(model, given)


@lru_cache(maxsize=8)
def _told(model: Model, given: bytes) -> Telling:
    """A whole class asks for the same answer at once."""
    result = outlook(model, msgspec.json.decode(given, type=Scenario), tolerance=DISPLAY)
    return Telling.from_estimate(result, estimate_ranges(result))


def _answer(model: Model, case: Case) -> list[Any]:
    if case.page == "explore":
        reading, comparison = matrix_answer(model, fitted_to(model, case.view))
        return [card(None, *reading), comparison]
    telling = _told(model, msgspec.json.encode(_scenario(model, case)))
    parts = {"words": answer.words(telling), "pictures": answer.pictures(telling), "tiles": answer.tiles(telling)}
    usual = card(None, *(html.Div(part, className=f"forecast-{name}") for name, part in parts.items()))
    compared = [
        html.Div(answer.comparison(telling), className="forecast-comparison"),
        html.Div(answer.plan_curves(telling)),
    ]
    plans = card(
        None, html.Div(compared, className="scenario-compared"), html.P(scenario.LIMITS, className="small muted")
    )
    return [plans, usual] if telling.outlook.arms[1:] else [usual]
