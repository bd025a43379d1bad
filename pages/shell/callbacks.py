"""The one way to register a callback or a route: with the role that it needs, and a failure that shows."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import dash
from dash import Output, State, ctx, no_update, set_props
from dash._callback_context import context_value
from dash.dependencies import DashDependency
from dash.exceptions import PreventUpdate
from flask import Blueprint, g

from monro.components.widgets import Tone, notice
from monro.components.words import sentence
from monro.model.errors import InputError
from monro.pages.shell.identity import me
from monro.pages.shell.tab import MODEL
from monro.workspace import audit, faults
from monro.workspace.people import Role
from monro.workspace.storage import new_id

TOASTS = "toasts"


def view[F: Callable[..., Any]](role: Role, *dependencies: DashDependency, **options: Any) -> Callable[[F], F]:
    """A callback that shows something. If it fails, the reason replaces its first `children`, and the rest empty."""
    outputs = [dependency for dependency in dependencies if isinstance(dependency, Output)]

    def failed(message: str) -> Any:
        values: list[Any] = [{"children": None, "figure": {}}.get(o.component_property, no_update) for o in outputs]
        if None in values:
            values[values.index(None)] = notice(message, "danger")
        else:
            notify(message, "danger")
        return _returned(values, outputs)

    return _register(role, dependencies, failed, options)


def action[F: Callable[..., Any]](role: Role, *dependencies: DashDependency, **options: Any) -> Callable[[F], F]:
    """A callback that does something, never because its input merely appeared. If it fails, a toast says why."""

    def failed(message: str) -> Any:
        notify(message, "danger")
        outputs = [dependency for dependency in dependencies if isinstance(dependency, Output)]
        return _returned([no_update] * len(outputs), outputs)

    return _register(role, dependencies, failed, {"prevent_initial_call": True} | options, needs_trigger=True)


def route[F: Callable[..., Any]](role: Role, blueprint: Blueprint, rule: str, **options: Any) -> Callable[[F], F]:
    """A Flask route, for uploads and downloads. An `InputError` answers 400 with its message."""

    def register(function: F) -> F:
        @wraps(function)
        def guarded(**arguments: Any) -> Any:
            try:
                me().require(role)
                return function(**arguments)
            except InputError as error:
                return sentence(str(error)), 400 if me().role >= role else 403, {"Content-Type": "text/plain"}
            except OSError as error:
                return explained(error), 507, {"Content-Type": "text/plain"}

        guarded.role = role  # type: ignore[attr-defined]
        blueprint.route(rule, **options)(guarded)
        return function

    return register


def notify(message: str, tone: Tone = "good") -> None:
    """Show a toast, from inside a callback."""
    toast = {
        "action": "show",
        "id": new_id(),
        "message": sentence(message),
        "className": f"toast {tone}",
        "autoClose": 12000 if tone in ("danger", "caution") else 4000,
        "closeButtonProps": {"aria-label": "Close"},
    }
    set_props(TOASTS, {"sendNotifications": [toast]})


def explained(error: Exception) -> str:
    """What to tell the user. A fault of Monro's own goes to the log."""
    return sentence(faults.reason(error))


def _audit_export(values: list[Any]) -> None:
    """Whichever callback sends a file, it is on record before it leaves."""
    updates = context_value.get()["updated_props"]
    if sent := updates.pop("download", None):
        ids = [value for value in (*values, g.model_id) if re.fullmatch("[0-9a-f]{16}|demo", str(value))]
        audit.record(me().id, "exported", " of ".join([sent["data"]["filename"], *ids[:1]]))
        updates["download"] = sent


def _register[F: Callable[..., Any]](
    role: Role,
    dependencies: tuple[DashDependency, ...],
    failed: Callable[[str], Any],
    options: dict[str, Any],
    needs_trigger: bool = False,
) -> Callable[[F], F]:
    def register(function: F) -> F:
        @wraps(function)
        def guarded(*arguments: Any) -> Any:
            *values, g.model_id = arguments
            if needs_trigger and all(trigger["value"] is None for trigger in ctx.triggered):
                raise PreventUpdate
            try:
                me().require(role)
                result = function(*values)
                _audit_export(values)
                return result
            except PreventUpdate:
                raise
            except Exception as error:
                return failed(explained(error))

        guarded.role = role  # type: ignore[attr-defined]
        dash.callback(*dependencies, State(MODEL, "data"), **options)(guarded)
        return function

    return register


def _returned(values: list[Any], outputs: list[Output]) -> Any:
    """One value for each output, in the shape that Dash expects."""
    if not outputs:
        return None
    slots = ctx.outputs_list if len(outputs) > 1 else [ctx.outputs_list]
    shaped = [
        [value] * len(slot) if output.has_wildcard() and isinstance(slot, list) else value
        for value, slot, output in zip(values, slots, outputs, strict=True)
    ]
    return shaped if len(outputs) > 1 else shaped[0]
