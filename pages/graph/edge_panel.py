"""The panel for a selected edge: its support, its effect, and the edits that suit it."""

from dash import html
from dash.development.base_component import Component

from monro.components.explore_link import explore_link
from monro.components.forest import forest_plot, jump_name
from monro.components.matrix_words import at, fit_flags, is_stated
from monro.components.unidentified import render_unidentified_notice
from monro.components.widgets import badge, folded, send_button
from monro.components.words import number, state_name
from monro.model.editing.edges import about, edge_name
from monro.model.editing.stated import inherited, stated_model
from monro.model.knowledge import Edge
from monro.model.model import Unidentified
from monro.model.network import Network
from monro.model.reading.configurations import Configuration, completed
from monro.model.reading.estimates import Ratio, ratios
from monro.model.unidentified import find_unidentified_effect
from monro.model.variable import Variable
from monro.pages.graph.desk import Desk
from monro.pages.graph.knowledge import beliefs, rationale
from monro.pages.graph.parts import SELECTED, edge_buttons, heading, kind_badge, odds, section, support_badge
from monro.pages.graph.stating import changed_stays, effects_form

MOST_RATIOS = 8


def edge_panel(desk: Desk, edge: Edge, state: int | None) -> list[Component | None]:
    """`state` is the parent's state that is compared with its first: by default, its last."""
    study = desk.study
    parent, child = study[edge[0]], study[edge[1]]
    acts = edge in study.graph.present and parent.size > 1 and bool(child.jump_pairs)
    state = state if state and state < parent.size else parent.size - 1
    mechanism = [html.P(found.mechanism) for found in about(study.rationales, edge) if found.mechanism]
    network = desk.model.network if desk.as_saved(child.name) else desk.network
    stating = effects_form(desk, edge, state) if acts else None
    is_unidentified = parent.size > 1 and all(_find_unidentified(desk, edge, x) for x in range(1, parent.size))
    evidence = (
        [badge("No estimate", "caution")] if is_unidentified else [support_badge(desk, edge), _support(desk, edge)]
    )
    return [
        heading(edge_name(study, edge)),
        html.Div([kind_badge(desk, edge), *evidence], className="row"),
        html.Div(edge_buttons(desk, edge, primary=True), className="row no-print"),
        html.P(f"Found in {desk.recurrence[edge]} of resampled cohorts.") if edge in desk.recurrence else None,
        *mechanism,
        *(_effect(desk, network, edge, state) if acts and network else [changed_stays(desk, child)]),
        stating
        and (section("State its effect", stating) if desk.by_hand else folded("State its effect yourself", stating)),
        *([] if parent.tendency_of else [rationale(study, edge), beliefs(study, edge) if acts else None]),
    ]


def _find_unidentified(desk: Desk, edge: Edge, state: int) -> Unidentified | None:
    """Return why the data behind the saved model do not identify the effect of the parent's `state`, or None."""
    parent, child = edge
    if parent not in inherited(desk.model, desk.sketch):
        return None
    model = stated_model(desk.model, desk.sketch) if desk.sketch.effects else desk.model
    return find_unidentified_effect(model, parent, desk.study[parent].states[state], child=child)


def _support(desk: Desk, edge: Edge) -> Component | None:
    if (score := desk.evidence.get(edge)) is None:
        return None
    return html.Span(f"{odds(score)} {'for' if score > 0 else 'against'} it", className="small muted")


def _effect(desk: Desk, network: Network, edge: Edge, state: int) -> list[Component | None]:
    model, (parent, child) = desk.model, (desk.study[name] for name in edge)
    known = child.name in inherited(model, desk.sketch)
    saved = desk.as_saved(child.name)
    if finding := _find_unidentified(desk, edge, state):
        return [_state_buttons(parent, edge, state), render_unidentified_notice(model.study, [finding])]
    usual: Configuration = completed(model, model.study.index(child.name), {}) if known else {}
    usual = {name: s for name, s in usual.items() if name in network.study.names and (saved or not desk.by_hand)}
    given, against = (usual | {parent.name: parent.states[s]} for s in (state, 0))
    v = network.study.index(child.name)
    found = ratios(network, v, network.joint(given), network.joint(against))
    if not found:
        return [_state_buttons(parent, edge, state)]
    rates = network.matrix(child.name, against).values
    shown = sorted(
        sorted(found, key=lambda r: -rates[r.origin, r.target])[:MOST_RATIOS],
        key=lambda r: (r.origin > r.target, r[:2]),
    )
    note = f"{state_name(parent, state)} against {state_name(parent, 0)}"
    note += f"; the {len(shown)} commonest of {len(found)} jumps" if len(shown) < len(found) else ""
    stated = is_stated(model, child) if saved else desk.by_hand
    note += "" if saved or stated else "; intervals come with a refit"
    mark = badge("Stated, not learned", "caution") if stated else None if saved else badge("Preview", "caution")
    return [
        _state_buttons(parent, edge, state),
        html.P([mark, " ", _largest(parent, state, child, shown)]),
        forest_plot(
            [(jump_name(child, r), r) for r in shown], "Rate ratios" + ("" if saved or stated else " (preview)"), note
        ),
        *(fit_flags(model, child.name, parent.name) if saved else []),
        explore_link("Compare these two in Explore", child.name, given, pinned=against) if saved else None,
    ]


def _state_buttons(parent: Variable, edge: Edge, state: int) -> Component | None:
    if parent.size < 3:
        return None
    buttons = [
        send_button(parent.state_title(s), SELECTED, {"names": edge, "state": s}, pressed=s == state)
        for s in range(1, parent.size)
    ]
    return html.Div([html.H3(f"{parent.title} at"), *buttons], className="row no-print")


def _largest(parent: Variable, state: int, child: Variable, found: list[Ratio]) -> str:
    """The clearest effect, in a sentence."""
    setting = f"With {parent.title} {at(parent, state)}"
    clear = [r for r in found if r.clear and 0 < r.value < float("inf")]
    if not clear:
        return f"{setting}, no rate clearly differs."
    most = max(clear, key=lambda r: max(r.value, 1 / r.value))
    jump = f"from {state_name(child, most.origin)} to {state_name(child, most.target)}"
    return f"{setting}, the change {jump} comes {number(most.value)} times as fast."
