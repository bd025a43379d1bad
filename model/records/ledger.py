"""What became of every row."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from monro.model.arrays import Ints

Fate = Literal["kept", "merged", "set aside"]


class Entry(NamedTuple):
    file: str
    variable: str  # empty where the whole row is meant
    fate: Fate
    reason: str
    rows: Ints


class Account(NamedTuple):
    file: str
    rows: int
    kept: int
    merged: int
    set_aside: int


@dataclass
class Ledger:
    """A row of a wide file has a fate for each variable. The row's own fate is the best of them."""

    rows: dict[str, Ints] = field(default_factory=dict)  # file: the numbers of all its rows
    entries: list[Entry] = field(default_factory=list)

    def note(self, file: str, variable: str, fate: Fate, reason: str, rows: Ints | pd.Index[int]) -> None:
        if len(rows):
            self.entries.append(Entry(file, variable, fate, reason, np.asarray(rows, np.int32)))

    def note_all(self, table: pd.DataFrame, fate: Fate, reason: str) -> None:
        """Note these observations under their own files and variables. One whose row is not positive is derived."""
        for (file, variable), rows in table["row"].groupby([table["file"], table["variable"]]):
            self.note(str(file), str(variable), fate, reason, rows.to_numpy()[rows > 0])

    def close(self) -> None:
        """Set aside the rows of which nothing has been said."""
        for file, fates in self._fates().items():
            self.note(file, "", "set aside", "nothing is mapped to this row", self.rows[file][fates == 0])

    def accounts(self) -> tuple[Account, ...]:
        counts = {file: np.bincount(fates, minlength=4).tolist() for file, fates in self._fates().items()}
        return tuple(Account(file, sum(n), n[3], n[2], n[1] + n[0]) for file, n in counts.items())

    def table(self) -> pd.DataFrame:
        """Every entry, with one line for each run of consecutive rows."""
        parts = []
        for file, variable, fate, reason, rows in self.entries:
            rows = np.unique(rows)
            opens = np.diff(rows, prepend=-1) != 1
            runs = {"first_row": rows[opens], "last_row": rows[np.roll(opens, -1)]}
            parts.append(pd.DataFrame({"file": file, **runs, "variable": variable, "fate": fate, "reason": reason}))
        return pd.concat(parts).sort_values(["file", "first_row"], kind="stable")

    def _fates(self) -> dict[str, Ints]:
        """For each row of each file: 0 if nothing is said, 1 set aside, 2 merged, 3 kept."""
        best = {file: np.zeros(rows.max(initial=0) + 1, np.int8) for file, rows in self.rows.items()}
        for entry in self.entries:
            fates = best[entry.file]
            fates[entry.rows] = np.maximum(fates[entry.rows], ("set aside", "merged", "kept").index(entry.fate) + 1)
        return {file: fates[self.rows[file]] for file, fates in best.items()}
