"""Files as tables of text, with the row numbers that a spreadsheet would show; and tables as CSV."""

import csv
import io
import re
import zipfile
from collections.abc import Container
from dataclasses import dataclass
from itertools import count, islice, pairwise
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet
lazy from python_calamine import CalamineError

from monro.model.errors import InputError, located
from monro.model.records.limits import MAX_COLUMNS, MAX_ROWS, check_count, check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
_TOP = 60  # rows in which the header is looked for
_FORMULA = r"[=@]|[+-].*[A-Za-z(]"  # text that a spreadsheet would run


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` is text without outer spaces, indexed by row number. Empty rows and repeated headers are gone."""

    name: str
    cells: pd.DataFrame

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is there, whatever its case and spacing."""
        columns = {plain(column): column for column in reversed(self.columns)}
        exact = (name if name in self.cells else columns.get(plain(name)) for name in names)
        return next(filter(None, exact), None)

    def __getitem__(self, name: str) -> pd.Series[str]:
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.name} has no column '{name}'. Its columns are: {', '.join(self.columns)[:300]}.")
        if f"{column} (2)" in self.cells and not self.cells[column].equals(self.cells[f"{column} (2)"]):
            raise InputError(f"{self.name} has two columns named '{column}'. Rename or remove one.")
        return self.cells[column]


def plain(text: str) -> str:
    """A name without its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", text).casefold()


def read_tables(path: Path, rows: int = MAX_ROWS + 1) -> list[Table]:
    """The table in a CSV, TSV or Parquet file, or one for each sheet of a workbook; at most `rows` rows of each."""
    check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    with located(path.name):
        try:
            grids = (_workbook if suffix in WORKBOOKS else _parquet if suffix in PARQUET else _text)(path, rows)
        except InputError:
            raise
        except (ValueError, csv.Error, zipfile.BadZipFile, pa.ArrowException) as error:
            raise _damaged(error) from None
        if not grids:
            raise InputError("it holds no table. Choose a file with a header and at least two columns.")
        names = [f"{path.name} [{sheet}]" if len(grids) > 1 else path.name for sheet in grids]
        return [_table(name, *grid) for name, grid in zip(names, grids.values(), strict=True)]


_Grids = dict[str, tuple[list[str], pd.DataFrame]]  # sheet: header, and the rows below it


def _text(path: Path, rows: int) -> _Grids:
    readings = charset_normalizer.from_path(path, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"])
    text = min(readings, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)  # valid UTF-8 wins
    if text is None or "\0" in (start := str(text)[: 2**20]):
        raise InputError("this is not a table in text. Save it as CSV, or name it .xlsx or .parquet if it is one.")
    tops = {mark: list(islice(csv.reader(io.StringIO(start, ""), delimiter=mark), _TOP)) for mark in "\t;,|"}
    separator = max(tops, key=lambda mark: _fit(tops[mark]))
    top, encoding, header = tops[separator], text.encoding, _header(tops[separator])
    quoted = '"' in str(text)
    check_count(str(text).count("\n") - _TOP, MAX_ROWS, "rows or more", "Split the file.")
    del text, readings
    if header is None:
        return {}
    width = max(map(len, top[header:]))
    check_count(width, MAX_COLUMNS, "columns", "Leave out those that you do not need.")
    body = pd.read_csv(
        path,
        sep=separator,
        encoding=encoding,
        names=range(width),
        skiprows=header + 1,
        nrows=rows,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        compression=None,
    )
    body.index = pd.RangeIndex(header + 2, header + 2 + len(body))
    if quoted:
        _check_quotes(body, separator, _extent(top[header]))
    return {"": (top[header], body)}


def _check_quotes(body: pd.DataFrame, separator: str, width: int) -> None:
    """A stray quotation mark makes one cell of all the rows down to the next, which would vanish unseen."""
    for _, cells in body.items():
        broken = cells[cells.str.contains("\n", regex=False)]
        if (swallowed := broken.index[broken.str.count(re.escape(separator)) >= max(width - 1, 2)]).size:
            raise InputError(f"row {swallowed[0]} opens a quotation that takes in later rows. Remove that mark.")


def _workbook(path: Path, rows: int) -> _Grids:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(part.file_size for part in archive.infolist()))
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, nrows=rows, engine="calamine")
    except CalamineError as error:
        raise _damaged(error) from None
    grids: _Grids = {}
    for name, sheet in sheets.items():
        top = sheet.head(_TOP).to_numpy().tolist()
        if (header := _header(top)) is not None:
            grids[name] = top[header], sheet.set_axis(sheet.index + 1).iloc[header + 1 :]
    return grids


def _parquet(path: Path, rows: int) -> _Grids:
    with path.open("rb") as stream:
        try:
            file = parquet.ParquetFile(stream)
            check_count(file.metadata.num_rows, MAX_ROWS, "rows", "Split the file.")
            check_size(path, sum(file.metadata.row_group(k).total_byte_size for k in range(file.num_row_groups)))
            batch = file.read() if file.metadata.num_rows <= rows else next(file.iter_batches(rows))
        except OSError as error:
            raise _damaged(error) from None
    flat = {
        name: data for name, data in zip(batch.column_names, batch.columns, strict=True) if not data.type.num_fields
    }
    body = pd.DataFrame(dict(enumerate(map(_as_text, flat.values()))))
    return {"": (list(flat), body.set_axis(body.index + 1))}


def _as_text(data: pa.ChunkedArray) -> pd.Series[str]:
    if pa.types.is_duration(data.type):  # as a bare number, it would lose its unit
        data = data.cast(pa.int64()).cast(pa.timestamp(data.type.unit))
    cells: pd.Series[str] = data.cast(pa.string()).fill_null("").to_pandas()
    return cells


def _damaged(error: Exception) -> InputError:
    if ragged := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
        return _too_wide(int(ragged[2]))
    return InputError(f"it is damaged, or not what its name says ({str(error).strip()[:150]}). Export it again.")


def _too_wide(row: int) -> InputError:
    return InputError(f"row {row} has more cells than the header. Quote text that contains the separator.")


def _extent(row: list[str]) -> int:
    return max((k + 1 for k, cell in enumerate(row) if cell.strip()), default=0)


def _header(top: list[list[str]]) -> int | None:
    """The first row that is as wide as the table. A title is narrower, or has a row of names under it."""
    extents = [_extent(row) if sum(bool(cell.strip()) for cell in row) > 1 else 0 for row in top]
    if not any(extents):
        return None
    width = np.quantile([extent for extent in extents if extent], 0.8, method="higher" if len(top) < 4 else "lower")
    wide = [k for k, extent in enumerate(extents) if extent >= width]
    return next((k for k, below in pairwise(wide) if not _is_title(top[k], top[below])), wide[0])


def _is_title(row: list[str], below: list[str]) -> bool:
    """Prose that happens to hold separators. Data are told from a header by their digits."""
    comment, names = row[0].startswith("# "), not re.search(r"\d", "".join(below))
    return (comment and below[0].startswith("# ")) or (names and (comment or len(row) != len(below)))


def _fit(top: list[list[str]]) -> tuple[int, int]:
    """How well a separator splits these rows: how many it splits, from a header down, and into how many cells."""
    header = _header(top)
    return (0, 0) if header is None else (sum(len(row) > 1 for row in top[header:]), len(top[header]))


def _table(name: str, header: list[str], body: pd.DataFrame) -> Table:
    check_count(len(body), MAX_ROWS, "rows or more", "Split the file.")
    check_count(body.shape[1], MAX_COLUMNS, "columns", "Leave out those that you do not need.")
    columns: dict[str, pd.Series[str]] = {}
    filled, repeats = np.zeros(len(body), bool), np.ones(len(body), bool)
    for k in range(body.shape[1]):
        cells = _unguarded(body.iloc[:, k].astype("str").str.strip())
        used = (cells != "").to_numpy()
        if k >= _extent(header) and used.any():
            raise _too_wide(int(body.index[used][0]))
        title = re.sub(f"^'({_FORMULA})", r"\1", header[k].strip()) if k < len(header) else ""
        if title or used.any():
            filled |= used
            repeats &= (cells == title).to_numpy()
            columns[_unused(title or f"column {k + 1}", columns)] = cells
    table, keep = pd.DataFrame(columns), filled & ~repeats
    return Table(name, table if keep.all() else table[keep])


def _unused(title: str, taken: Container[str]) -> str:
    return next(name for n in count(1) if (name := f"{title} ({n})" if n > 1 else title) not in taken)


def _unguarded(cells: pd.Series[str]) -> pd.Series[str]:
    return cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True) if cells.str.startswith("'").any() else cells


def format_csv(table: pd.DataFrame) -> str:
    """CSV in which an apostrophe guards text that a spreadsheet would run as a formula. `read_tables` removes it."""

    def guarded(text: str) -> str:
        return f"'{text}" if re.match(_FORMULA, text.lstrip()) else text

    texts = {
        name: table[name].astype("category").map(guarded) for name in table.select_dtypes(exclude="number").columns
    }
    return table.assign(**texts).rename(columns=guarded).to_csv(index=False, lineterminator="\n")
