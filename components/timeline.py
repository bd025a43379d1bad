"""One patient's rows along time, with a model's estimate of the outcome between its readings."""

from typing import Any

import numpy as np
import pandas as pd
from dash.development.base_component import Component

from monro.components.plots import figure, plain, plot
from monro.components.theme import INK, MUTED, VIOLET, state_colours, tint
from monro.components.words import number, state_name
from monro.model.arrays import Floats
from monro.model.records.observations import Observations, parse_numeric_value, parse_value
from monro.model.study import Study
from monro.model.variable import Variable

Trace = dict[str, Any]


def row_words(variable: Variable, value: str, kind: str) -> str:
    """What a row of the long table says, as in "On at some time"."""
    named = np.flatnonzero(parse_value(variable, value).weights).tolist()
    states = " or ".join(state_name(variable, state) for state in named)
    if is_numeric := parse_numeric_value(variable, value) is not None:
        amount = f"{value.replace('<=', '≤').replace('>=', '≥')} {variable.unit}".rstrip()
        states = f"{amount} ({' or '.join(map(variable.state_title, named))})"
    if kind == "peak" and named == [0] and not is_numeric:
        return f"{states} throughout"
    if kind == "sometime" or (kind == "peak" and variable.size == 2 and not is_numeric):
        return f"{states} at some time"
    return {"peak": f"{states} at the highest", "entered": f"Entered {states}"}.get(kind, states)


def timeline(
    study: Study,
    rows: Observations,
    title: str,
    estimate: tuple[Floats, Floats] | None,
    note: str,
    marked: tuple[float, float] | None = None,
) -> Component:
    """`estimate` is times, and the outcome's probabilities `[time, state]`. The outcome has a lane for each state.

    `marked` is a period to shade.
    """
    outcome, unit = study.outcome, study.time_unit
    others = [v for v in study.recorded.variables if v.name != outcome.name and (rows["variable"] == v.name).any()]
    places = {variable.name: -1.3 - 0.8 * k for k, variable in enumerate(others)}
    traces = _ribbons(outcome, *estimate) if estimate else []
    numbers: list[tuple[str, ...]] = []
    for variable in (outcome, *others):
        marks = _marks(variable, rows[rows["variable"] == variable.name], places.get(variable.name))
        traces += _traces(marks)
        single = marks[~marks.index.duplicated()].head(1000)
        numbers += [
            (variable.title, f"{a:.6g}", f"{b:.6g}" if b > a else "", text)
            for a, b, text in zip(single["start"], single["end"], single["words"], strict=True)
        ]
    yaxis = {
        "range": [min(places.values(), default=0) - 0.55, outcome.size - 0.45],
        "tickvals": [*range(outcome.size), *places.values()],
        "ticktext": [
            plain(text) for text in (*(state_name(outcome, k) for k in range(outcome.size)), *(v.title for v in others))
        ],
        "ticklabelstandoff": 8,
        "showgrid": False,
    }
    reach = [float(rows["start"].min()), float(rows["end"].fillna(rows["start"]).max())]
    xaxis = {"title": {"text": unit.capitalize()}, "range": reach, "fixedrange": False} | (
        {"dtick": 24} if unit == "hours" and 48 <= reach[1] - reach[0] < 400 else {}
    )
    shade = {"yref": "paper", "y0": 0, "y1": 1, "fillcolor": tint(VIOLET, 0.25), "line": {"width": 0}, "layer": "below"}
    shapes = [shade | {"x0": marked[0], "x1": marked[1]}] if marked else []
    drawing = figure(traces, xaxis=xaxis, yaxis=yaxis, barmode="overlay", dragmode="zoom", shapes=shapes)
    height = 70 + 30 * outcome.size + 24 * len(others)
    return plot(drawing, title, ("Variable", f"From ({unit})", "To", "Value"), numbers, height, note)


def _ribbons(variable: Variable, times: Floats, chances: Floats) -> list[Trace]:
    """In each state's lane, a ribbon as wide as its probability."""
    return [
        {
            "x": np.r_[times, times[::-1]].round(4).tolist(),
            "y": (state + 0.46 * np.r_[chances[:, state], -chances[::-1, state]]).round(3).tolist(),
            "mode": "none",
            "fill": "toself",
            "fillcolor": tint(colour, 0.4),
            "hoverinfo": "skip",
        }
        for state, colour in enumerate(state_colours(variable))
    ]


def _marks(variable: Variable, rows: pd.DataFrame, place: float | None) -> pd.DataFrame:
    """A mark for each row; without a `place`, one in the lane of each state that the row names."""
    named = {value: np.flatnonzero(parse_value(variable, value).weights).tolist() for value in rows["value"].unique()}
    values, kinds = rows["value"].astype("str"), rows["kind"].astype("str")
    said = list(zip(values, kinds, strict=True))
    words = {pair: row_words(variable, *pair) for pair in set(said)}
    marks = rows[["start", "end"]].assign(
        words=[words[pair] for pair in said],
        state=pd.Series([named[value] if place is None else named[value][:1] for value in values], rows.index, object),
        window=kinds.isin(["peak", "sometime"]),
    )
    marks = marks.explode("state").astype({"state": int})
    idle = (marks["state"] == 0) & (variable.role == "therapy")
    colours = np.array(state_colours(variable))[marks["state"]]
    height = np.where(idle, 0.08, 0.56)
    return marks.assign(
        y=marks["state"] if place is None else place,
        colour=colours,
        height=height,
        label=place is not None and variable.role != "therapy" and len(marks) < 8,
    )


def _traces(marks: pd.DataFrame) -> list[Trace]:
    def hover(part: pd.DataFrame) -> Trace:
        texts = [
            plain(f"{words}, {number(start, 3)}") for words, start in zip(part["words"], part["start"], strict=True)
        ]
        return {"hovertext": texts, "hoverinfo": "text"}

    points, spans = marks[marks["end"].isna()], marks[marks["end"].notna()]
    bars = {
        "type": "bar",
        "orientation": "h",
        "base": spans["start"].tolist(),
        "x": (spans["end"] - spans["start"]).tolist(),
        "y": spans["y"].tolist(),
        "width": spans["height"].tolist(),
        "text": [plain(words) if label else "" for words, label in zip(spans["words"], spans["label"], strict=True)],
        "textposition": "inside",
        "insidetextanchor": "start",
        "textangle": 0,
        "constraintext": "none",
        "textfont": {
            "size": 11,
            "color": np.where(spans["window"], MUTED, np.where(spans["state"], "white", INK)).tolist(),
        },
        "marker": {
            "color": [
                tint(c, 0.3 if window else 0.95) for c, window in zip(spans["colour"], spans["window"], strict=True)
            ],
            "line": {"color": spans["colour"].tolist(), "width": spans["window"].astype(int).tolist()},
        },
    }
    dots = {
        "x": points["start"].tolist(),
        "y": points["y"].tolist(),
        "mode": "markers+text" if points["label"].any() else "markers",
        "text": [plain(words) for words in points["words"]],
        "textposition": "middle right",
        "cliponaxis": False,
        "marker": {
            "color": points["colour"].tolist(),
            "size": 7 if len(points) < 300 else 3,
            "line": {"color": MUTED, "width": 0.5 * (len(points) < 300)},
        },
    }
    return [trace | hover(part) for trace, part in ((bars, spans), (dots, points)) if len(part)]
