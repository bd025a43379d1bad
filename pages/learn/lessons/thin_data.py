"""When not to believe a matrix."""

from typing import Any

import numpy as np
from dash import html

from monro.components.matrix_plots import rates_plot
from monro.components.matrix_words import doubts
from monro.components.plots import figure, plot
from monro.components.theme import ACCENT, MUTED, tint
from monro.components.words import count, duration, number, state_name
from monro.model.demo.cohort import PATIENTS
from monro.model.model import Model
from monro.model.reading.configurations import FEW_PATIENTS
from monro.model.teaching.specimens import FIGURES, PRESSURE, published
from monro.model.teaching.thin_data import full_table
from monro.pages.learn.step import PUBLISHED, Knob, Lesson, Step, beside, matrix_rows, nearest

SIZE = Knob("Patients in the cohort", PATIENTS, 100, {100: "100", 1000: "1,000", 2000: "2,000", 4000: "4,000"})


def _figure(name: int) -> Any:
    return rates_plot(matrix_rows(published(name), 0), f"The study's Figure {name}")


def the_specimen() -> Step:
    matrix = published(6).matrix(PRESSURE.name, {})
    stay, guesses = matrix.mean_sojourn[0], (matrix.mean_sojourn[0], 0.25, 1000)

    def revealed() -> list[Any]:
        flags = [doubts(Model(published(k)), published(k).matrix(PRESSURE.name, {})) for k in FIGURES]
        return [
            beside(*(html.Div([_figure(k), *flag], className="stack") for k, flag in zip(FIGURES, flags, strict=True)))
        ]

    return Step(
        "A published matrix",
        "This is ICP on low-dose mannitol after an evacuated mass lesion, as a study printed it. The study gives no "
        "unit of time; read it per hour, like its worked example.",
        lambda: [_figure(6)],
        f"How long does a patient stay at {state_name(PRESSURE, 0)}, on average?",
        [duration(guess) for guess in guesses],
        nearest(stay, guesses),
        f"1 ÷ {number(matrix.exit_rates[0], 4)} of an hour. Then ICP skips a band, and stays at "
        f"{state_name(PRESSURE, 2)} for days. Its neighbour, Figure 7, goes round all "
        "four bands in seconds. Always turn a rate into a stay, and ask whether you have seen that patient.",
        revealed,
        source=PUBLISHED,
    )


def _coverage(patients: float = PATIENTS, shown: bool = True) -> list[Any]:
    """A square for each configuration, the best covered first."""
    seen = np.sort(full_table(int(patients)).patients)[::-1]
    kinds = shown * ((seen > 0).astype(int) + (seen >= FEW_PATIENTS))
    colours = [tint(MUTED, 0.18), tint(ACCENT, 0.4), ACCENT]
    grid = {"type": "heatmap", "z": kinds.reshape(27, -1).tolist(), "zmin": 0, "zmax": 2, "xgap": 2, "ygap": 2}
    style = {"colorscale": list(zip((0, 0.5, 1), colours, strict=True)), "showscale": False, "hoverinfo": "skip"}
    drawing = figure([grid | style], xaxis={"visible": False}, yaxis={"visible": False, "autorange": "reversed"})
    names = ("never seen", f"seen in under {FEW_PATIENTS} patients", f"seen in {FEW_PATIENTS} or more")
    rows = [(names[k], f"{(kinds == k).sum():,}") for k in (2, 1, 0)] if shown else [("all", f"{len(seen):,}")]
    keys = [
        html.Span([html.Span(className="swatch", style={"background": colour}), f"{amount} {name}"])
        for (name, amount), colour in zip(rows, colours[::-1], strict=False)
    ]
    drawn = plot(drawing, "One square for each of ICP's matrices", ("Matrices", "Number"), rows, 320)
    return [drawn, html.Div(keys if shown else None, className="keys")]


def too_many_matrices() -> Step:
    patients = full_table().patients
    covered, guesses = (patients >= FEW_PATIENTS).sum(), [len(patients) * share for share in (0.15, 0.5, 0.95)]
    return Step(
        "More matrices than patients",
        f"ICP has one matrix for each configuration of CT class, hypocapnia and six therapies: {len(patients):,} in "
        f"all. We simulated perfect records of {count(PATIENTS, 'patient')}.",
        lambda: _coverage(shown=False),
        f"How many of the matrices were seen in at least {FEW_PATIENTS} patients?",
        [f"About {number(guess)}" for guess in guesses],
        nearest(int(covered), guesses),
        f"{covered:,}, while {(patients == 0).sum():,} were never seen at all. Recruiting helps slowly, because "
        "doctors keep to a few combinations.",
        _coverage,
        (SIZE,),
    )


def _funnel(patients: float = PATIENTS) -> list[Any]:
    found = full_table(int(patients))
    time, rates = found.time[found.rates > 0], found.rates[found.rates > 0]
    dots = {"x": time.round(5).tolist(), "y": rates.round(4).tolist(), "mode": "markers", "hoverinfo": "skip"}
    limit = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": found.fastest_true, "y1": found.fastest_true}
    label = {"xref": "paper", "x": 1, "y": float(np.log10(found.fastest_true)), "yanchor": "bottom", "xanchor": "right"}
    axis = {"type": "log", "dtick": 1, "tickformat": ",~r"}
    drawing = figure(
        [dots | {"marker": {"size": 5, "color": tint(ACCENT, 0.45)}}],
        xaxis=axis | {"title": {"text": "Patient-hours behind the row"}},
        yaxis=axis | {"title": {"text": "Counted rate of leaving, per hour"}},
        shapes=[limit | {"line": {"color": MUTED, "dash": "dot", "width": 1.5}}],
        annotations=[label | {"text": "No true rate is faster", "showarrow": False}],
    )
    rows = [(number(time[k]), number(rates[k])) for k in np.argsort(-rates)[:20]]
    note = "One dot for each row of each matrix that had a jump"
    return [plot(drawing, "Absurd rates come from thin rows", ("Patient-hours", "The fastest rates"), rows, 380, note)]


def absurd_rates() -> Step:
    found = full_table()
    fastest, guesses = found.rates.argmax(), (5, 30, 1000)
    return Step(
        "Each row by itself",
        f"In that cohort, no true rate of leaving exceeds {number(found.fastest_true)} per hour. Now estimate every "
        "row by itself, as jumps divided by time.",
        _coverage,
        "What is the fastest rate in the table?",
        [f"About {guess:,} per hour" for guess in guesses],
        nearest(np.log(found.rates[fastest]), np.log(guesses).tolist()),
        f"{number(found.rates[fastest])} per hour, from a row with {duration(found.time[fastest])} of data behind it. "
        "So Monro pools configurations, and Explore says how many patients stand behind each row. Look at that line "
        "first.",
        _funnel,
        (SIZE,),
    )


LESSON = Lesson(
    "When not to believe a matrix",
    "Thin data, with two published matrices as the specimen.",
    (the_specimen, too_many_matrices, absurd_rates),
)
