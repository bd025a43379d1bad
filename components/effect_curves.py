"""What a parent does to a numeric outcome, as sentences and as curves over time."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from monro.components.forecast_plots import time_axis
from monro.components.forecast_words import signed
from monro.components.plots import figure, plain, plot
from monro.components.theme import ACCENT, MUTED, VIOLET, tint
from monro.components.words import duration, number, state_name
from monro.model.reading.effects import ParentEffects, StateEffect
from monro.model.study import HOURS_PER, Study

_LINE_STYLES = ((ACCENT, "solid"), (VIOLET, "dash"), (MUTED, "dot"))
_ZERO_LINE = {"color": MUTED, "width": 1}
_TABLE_STRIDE = 6


class EffectFormatter:
    """Formats the effects of all parents with one precision and on one vertical axis."""

    def __init__(self, study: Study, parents: Sequence[ParentEffects], time_unit: str) -> None:
        self.study, self.time_unit = study, time_unit
        curves = [effect.curve for entry in parents for effect in entry.effects]
        largest = max((float(abs(curve.estimate).max()) for curve in curves), default=0.0)
        self.decimals = max(1 - int(np.floor(np.log10(largest or 1))), 0)
        plotted = [effect.curve for entry in parents if not entry.is_immediate for effect in entry.effects]
        values = np.concatenate([[0.0], *(series for curve in plotted for series in curve if series is not None)])
        margin = 0.06 * (np.ptp(values) or 1)
        self.value_range = [float(values.min() - margin), float(values.max() + margin)]

    def render_sentence(self, entry: ParentEffects, effect: StateEffect) -> Component:
        """Return one state's effect at its `quoted_index`, and how fast it sets in or wears off."""
        parent, index, (estimate, lower, upper) = entry.parent, effect.quoted_index, effect.curve
        is_dose, unit = effect.duration < inf, f" {self.study.outcome.unit}".rstrip()
        subject = [state_name(parent, effect.state)] if parent.size > 2 or parent.role != "therapy" else []
        subject += [f"one dose over {self._format_time(effect.duration)}"] if is_dose else []
        prefix = ", ".join(subject) or "kept on"
        words: list[Any] = [f"{prefix[0].upper()}{prefix[1:]}: "]
        bounds = [] if lower is None or upper is None else [float(lower[index]), float(upper[index])]
        if bounds and bounds[0] <= 0 <= bounds[1]:
            interval = " to ".join(map(self._format_change, bounds))
            return html.P([*words, "no clear difference", html.Span(f" ({interval}{unit})", className="muted"), "."])
        interval = " to ".join(f"{size:.{self.decimals}f}" for size in sorted(map(abs, bounds)))
        direction = "higher" if estimate[index] > 0 else "lower"
        words.append(html.Strong(f"{abs(estimate[index]):.{self.decimals}f}{unit} {direction}"))
        words.append(html.Span(f" ({interval})" if bounds else "", className="muted"))
        return html.P([*words, "." if entry.is_immediate else self._format_timing(effect)])

    def render_plot(self, entry: ParentEffects) -> Component:
        """Return the curve of each state, over its 95% band."""
        scale, traces, rows = self.study.hours_per_unit / HOURS_PER[self.time_unit], [], []
        for k, effect in enumerate(entry.effects):
            (colour, dash), (estimate, lower, upper) = _LINE_STYLES[k % len(_LINE_STYLES)], effect.curve
            times, name = (effect.times * scale).round(4), state_name(entry.parent, effect.state)
            if lower is not None and upper is not None:
                outline = {"x": np.r_[times, times[::-1]].tolist(), "y": np.r_[upper, lower[::-1]].tolist()}
                style = {"mode": "none", "fill": "toself", "fillcolor": tint(colour, 0.2), "hoverinfo": "skip"}
                traces.append(outline | style | {"showlegend": False})
            line = {"name": plain(name), "mode": "lines", "line": {"color": colour, "width": 2.2, "dash": dash}}
            hover = {"hovertemplate": f"%{{y:+.{self.decimals}f}}"}
            traces.append({"x": times.tolist(), "y": estimate.tolist()} | line | hover)
            for index in sorted({*range(0, len(times), _TABLE_STRIDE), effect.quoted_index, len(times) - 1}):
                change, *bounds = (self._format_change(series[index]) for series in effect.curve if series is not None)
                rows.append((name, number(times[index]), change, " to ".join(bounds)))
        drawing = figure(
            traces,
            xaxis=time_axis(entry.effects[0].times[-1] * scale, self.time_unit, "{} since it started"),
            yaxis={"range": self.value_range, "nticks": 6, "ticklabelstandoff": 5},
            shapes=[{"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 0, "y1": 0, "line": _ZERO_LINE}],
            hovermode="x",
            showlegend=len(entry.effects) > 1,
            legend={"x": 1, "xanchor": "right", "y": 0, "yanchor": "bottom", "bgcolor": "rgba(0, 0, 0, 0)"},
        )
        unit = self.study.outcome.unit
        header = ("State", self.time_unit.capitalize(), f"Change ({unit})" if unit else "Change", "95% interval")
        return plot(drawing, f"{entry.parent.title} over time", header, rows, 170, f"Change in {unit}" if unit else "")

    def _format_timing(self, effect: StateEffect) -> str:
        quoted, half = self._format_time(effect.times[effect.quoted_index]), effect.half_time
        if effect.duration == inf:
            return f" after {quoted}" + (f", and half of that within {self._format_time(half)}." if half else ".")
        wearing_off = f" Half has worn off by {self._format_time(half)}." if half else ""
        return f" at its strongest, {quoted} after it starts.{wearing_off}"

    def _format_change(self, change: float) -> str:
        return signed(f"{change:z.{self.decimals}f}")

    def _format_time(self, time: float) -> str:
        return duration(time * self.study.hours_per_unit)
