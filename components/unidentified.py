"""Notices that stand in for effects and rates that the data do not identify."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from monro.components.widgets import notice
from monro.model.model import Unidentified
from monro.model.study import Study
from monro.model.unidentified import format_findings


def render_unidentified_notice(study: Study, findings: Sequence[Unidentified]) -> Component:
    return notice([html.Strong("No estimate. "), " ".join(format_findings(study, findings))], "caution")
