"""A forecast as pictures: 100 icons, the bands over time, and plans side by side."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dash import html
from dash.development.base_component import Component

from monro.components.plots import figure, plain, plot
from monro.components.theme import ACCENT, MUTED, VIOLET, state_colours, tint
from monro.components.words import number, percent, state_name
from monro.model.arrays import Floats, Ints
from monro.model.variable import Variable

ARM_COLOURS = (MUTED, ACCENT, VIOLET, "#b8688f")
_ARM_DASHES = ("dot", "solid", "dash", "dashdot")
_PERSON = '<g id="p"><circle cx="10" cy="5" r="3.6"/><path d="M3 19.5v-2.5a7 6.2 0 0 1 14 0v2.5z"/></g>'
_ROWS = 12  # of a curve's table of numbers


class Curve(NamedTuple):
    name: str
    arm: int  # picks its colour and dashes
    times: Floats
    chances: Floats


def icon_array(
    variable: Variable, chances: Floats, threshold: int, above: str, exceedance: float | None = None
) -> Component:
    """100 people. Those above the threshold come first, in the colours of their states; the rest are outlines.

    `threshold` is the first state wholly above. `exceedance`, the probability of being above, adds the share of the
    band that a threshold inside it divides.
    """
    colours, counts = state_colours(variable)[threshold:][::-1], _counts(chances)[threshold:][::-1]
    if exceedance is not None and (remainder := round(100 * exceedance) - counts.sum()) > 0:
        colours, counts = [*colours, state_colours(variable)[threshold - 1]], np.r_[counts, remainder]
    styles = [f'fill="{colour}" stroke="{colour}"' for colour in np.repeat(colours, counts)]
    filled = len(styles)
    styles += [f'fill="none" stroke="{MUTED}" stroke-opacity=".6"'] * (100 - filled)
    people = (f'<use href="#p" x="{k % 10 * 21}" y="{k // 10 * 23 + 1}" {style}/>' for k, style in enumerate(styles))
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="1 0 208 229"><defs>{_PERSON}</defs>{"".join(people)}</svg>'
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    swatches = [html.Span(className="swatch", style={"background": colour}) for colour in colours[:3]]
    keys = [
        html.Span([html.Span(swatches, className="swatches"), f"{filled} {above}"]),
        html.Span([html.Span(className="swatch hollow"), f"{100 - filled} not"]),
    ]
    picture = html.Img(src=source, alt=f"100 people, of whom {filled} are {above}")
    return html.Figure([picture, html.Figcaption(keys, className="keys")], className="icon-array")


def band_keys(variable: Variable) -> Component:
    keys = [
        html.Span([html.Span(className="swatch", style={"background": colour}), state_name(variable, state)])
        for state, colour in enumerate(state_colours(variable))
    ]
    return html.Div(keys, className="keys")


def bands_plot(variable: Variable, times: Floats, chances: Floats, unit: str, height: int = 232) -> Component:
    """The highest state lies at the bottom, so that the chance of being above any edge reads off the axis."""
    colours, names = state_colours(variable), [state_name(variable, state) for state in range(variable.size)]
    traces = [
        {
            "x": times.round(4).tolist(),
            "y": (100 * chances[:, state]).round(2).tolist(),
            "name": plain(names[state]),
            "stackgroup": "bands",
            "mode": "lines",
            "line": {"width": 1, "color": colours[state]},
            "fillcolor": tint(colours[state], 0.8),
            "hovertemplate": "%{y:.0f} of 100",
        }
        for state in reversed(range(variable.size))
    ]
    last = _counts(chances[-1])[::-1]
    joint = " " if variable.unit else "at"
    texts = [f"<b>{share}</b> {joint} {plain(name)}" for share, name in zip(last, names[::-1], strict=True)]
    drawing = figure(
        traces,
        xaxis=time_axis(times[-1], unit),
        yaxis={"range": [0, 100], "dtick": 25, "showgrid": False, "ticklabelstandoff": 5},
        hovermode="x",
        **_end_labels(np.cumsum(last) - last / 2, texts, 100, height),
    )
    rows = [[number(times[k], 3), *map(percent, chances[k])] for k in _some(len(times))]
    note = "Of 100 patients, under usual care"
    return plot(drawing, f"{variable.title} over time", (unit.capitalize(), *names), rows, height, note)


def curves_plot(curves: Sequence[Curve], title: str, unit: str, height: int = 210, top: float = 0) -> Component:
    traces = [
        {
            "x": curve.times.round(4).tolist(),
            "y": (100 * curve.chances).round(2).tolist(),
            "name": curve.name,
            "mode": "lines",
            "line": {"color": ARM_COLOURS[curve.arm], "width": 2.2, "dash": _ARM_DASHES[curve.arm]},
            "hovertemplate": "%{y:.0f} of 100",
        }
        for curve in curves
    ]
    top = top or min(102.0, max(5.0, 115 * max(float(curve.chances.max()) for curve in curves)))
    ends = sorted(curves, key=lambda curve: curve.chances[-1])
    texts = [f"<b>{100 * curve.chances[-1]:.0f}</b>  {curve.name}" for curve in ends]
    drawing = figure(
        traces,
        xaxis=time_axis(curves[0].times[-1], unit),
        yaxis={"range": [0, top], "nticks": 6, "ticklabelstandoff": 5},
        hovermode="x",
        **_end_labels(np.array([100 * curve.chances[-1] for curve in ends]), texts, top, height),
    )
    times = curves[0].times[_some(len(curves[0].times))]
    rows = [[number(t, 3), *(percent(np.interp(t, c.times, c.chances)) for c in curves)] for t in times]
    return plot(drawing, title, (unit.capitalize(), *(curve.name for curve in curves)), rows, height, "Of 100 patients")


def render_paths_plot(variable: Variable, times: Floats, paths: Floats, threshold: float, unit: str) -> Component:
    """Return simulated `paths[path, time]` of a numeric outcome, each in the colour of the band that it ends in."""
    colours, names = state_colours(variable), [f"Course {k + 1}" for k in range(len(paths))]
    traces = [
        {
            "x": times.round(4).tolist(),
            "y": path.tolist(),
            "name": name,
            "mode": "lines",
            "line": {"color": colours[variable.find_band(float(path[-1]))], "width": 1.6},
            "hovertemplate": f"%{{y:.3~r}} {plain(variable.unit)}",
        }
        for name, path in zip(names, paths, strict=True)
    ]
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": threshold, "y1": threshold}
    drawing = figure(
        traces,
        xaxis=time_axis(times[-1], unit),
        yaxis={"title": {"text": plain(variable.unit)}, "nticks": 6, "ticklabelstandoff": 5},
        shapes=[line | {"line": {"color": MUTED, "width": 1.5, "dash": "dot"}}],
    )
    rows = [[number(times[k], 3), *(number(float(value), 3) for value in paths[:, k])] for k in _some(len(times))]
    note = "Simulated under usual care, without reading noise. The dotted line is the threshold"
    return plot(drawing, "Possible courses", (unit.capitalize(), *names), rows, 240, note)


def time_axis(end: float, unit: str, title: str = "{} from now") -> dict[str, Any]:
    steps = (0.25, 0.5, 1, 2, 3, 6, 12, 24, 48)
    return {
        "range": [0, float(end)],
        "dtick": next((step for step in steps if end / step <= 6), None),
        "title": {"text": title.format(unit.capitalize())},
        "showgrid": False,
        "ticklabelstandoff": 3,
        "hoverformat": ".2~f",
    }


def _end_labels(places: Floats, texts: Sequence[str], top: float, height: int) -> dict[str, Any]:
    """Labels in the right margin at these rising heights, moved apart where they would touch."""
    gap = top * min(16 / (height - 56), 1 / len(texts))
    offsets = gap * (np.arange(len(texts)) + 0.5)
    heights = np.clip(np.maximum.accumulate(places - offsets), 0, top - gap * len(texts)) + offsets
    style = {"xref": "paper", "x": 1, "xanchor": "left", "xshift": 4, "showarrow": False}
    annotations = [style | {"y": float(y), "text": text} for y, text in zip(heights, texts, strict=True)]
    width = min(12 + 6.6 * max(len(text) - len("<b></b>") for text in texts), 170)
    return {"annotations": annotations, "margin": {"l": 8, "r": width, "t": 8, "b": 8}}


def _some(count: int) -> list[int]:
    return sorted(set(np.linspace(0, count - 1, _ROWS + 1).round().astype(int).tolist()))


def _counts(chances: Floats) -> Ints:
    """Whole numbers that make 100, rounded so that the count above any edge is its own chance, rounded."""
    return np.diff(np.round(100 * np.cumsum(chances[::-1])), prepend=0).astype(int)[::-1]
