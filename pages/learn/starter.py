"""The set of four invented cases that ships with Monro. Its notes quote no number, since the model gives those."""

from typing import Any

from monro.model.demo.assumed import (
    DRAINAGE,
    FEVER,
    HYPEROSMOLAR,
    HYPERVENTILATION,
    HYPOCAPNIA,
    ICP,
    MANNITOL,
    MARSHALL,
    SEDATION,
)
from monro.workspace.cases import Case, CaseSet
from monro.workspace.models import DEMO

_SEDATED: dict[str, Any] = dict.fromkeys((DRAINAGE, FEVER, HYPEROSMOLAR, HYPERVENTILATION, MANNITOL, HYPOCAPNIA), "0")
_SEDATED |= {SEDATION: "1", MARSHALL: "2"}

STARTER = CaseSet(
    "Four invented patients",
    (
        Case(
            "One high reading",
            "Of 100 patients like this, how many are still above 20 mmHg in two hours?",
            "scenario",
            {"now": _SEDATED | {ICP: 23.0}},
            DEMO.id,
            "An invented patient, on the second night after a fall, sedated and with open cisterns. The ICP is 23 "
            "mmHg.",
            "Ask who said “all of them”. Then separate being above at two hours from the time spent above until then. "
            "The forecast is for usual care, so some of these patients get treated on the way.",
        ),
        Case(
            "Better, or just a good reading?",
            "Of 100 patients like this, how many are above 20 mmHg in twelve hours?",
            "scenario",
            {
                "now": _SEDATED | {ICP: 18.0},
                "earlier": [
                    {"variable": ICP, "value": x, "ago": ago} for x, ago in ((24, 2), (28, 4), (27, 6), (23, 8))
                ],
                "horizon": 12,
            },
            DEMO.id,
            "An invented patient whose ICP was high all evening. It has just come down to 18 mmHg.",
            "The history matters in two ways: the last reading may be low by chance, and the evening says that this "
            "patient tends to run high. Open the case in Scenario, remove the earlier readings, and compare.",
        ),
        Case(
            "Short and sharp, or long and steady",
            "In six hours, how many fewer of 100 are above 20 mmHg under each plan than under usual care?",
            "scenario",
            {
                "now": _SEDATED | {ICP: 27.0, MARSHALL: "3"},
                "horizon": 6,
                "plans": [
                    {"orders": [{"variable": MANNITOL, "state": "0-2", "duration": 0.33}]},
                    {"orders": [{"variable": DRAINAGE, "state": "1", "duration": 18}]},
                ],
            },
            DEMO.id,
            "An invented patient with compressed cisterns and an ICP of 27 mmHg, despite sedation.",
            "Follow the curves: the answer depends on when you look. Usual care is not “nothing”, which shrinks both "
            "differences. Harms are not modelled and the patients are invented, so this ranks no therapies.",
        ),
        Case(
            "Reading the matrix",
            "Compared with no mannitol, is a stay at 20–25 mmHg on mannitol longer or shorter, and where does it end?",
            "explore",
            {"variable": ICP, "state": "20-25", "parents": _SEDATED | {MANNITOL: "0-2"}, "pinned": _SEDATED},
            DEMO.id,
            "An invented, sedated patient sits at 20–25 mmHg. A dose of mannitol is started.",
            "Compare the rate of falling with the rate of rising: together they set the stay, and their ratio sets its "
            "ending. Point to the line that says how many patients stand behind each row.",
        ),
    ),
)
