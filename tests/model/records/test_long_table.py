import io

import pandas as pd
import pytest
from exports import rows, write
from hypothesis import given
from hypothesis import strategies as st

from monro.model.errors import InputError
from monro.model.files.study_file import builtin_study
from monro.model.records import limits, tables
from monro.model.records.long_table import format_observations, read_observations
from monro.model.records.numeric import convert_to_bands
from monro.model.study import Study
from monro.model.variable import Variable

HEADER = "patient,variable,value,start,end,kind\n"
CLEAN = HEADER + (
    "007,HVICP,12.5,0,,\n007,TILSedation,1,0,3.5,\n007,HVICP,22,2.25,,verified\n"
    "007,TILSedation,0,3.5,30,\n7,TILFever,1,0,24,peak\n7,HVICP,15-20|20-25,1,,\n"
)
EXPECTED = [
    ("007", "HVICP", "12.5", 0, None, ""),
    ("007", "TILSedation", "1", 0, 3.5, ""),
    ("007", "HVICP", "22", 2.25, None, "verified"),
    ("007", "TILSedation", "0", 3.5, 30, ""),
    ("7", "TILFever", "1", 0, 24, "peak"),
    ("7", "HVICP", "15-20|20-25", 1, None, ""),
]
LINES = CLEAN.splitlines(keepends=True)
ORDINARY = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "upper case": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": ("Unité 3\n" + CLEAN).replace("\n", "\r\n").encode("cp1252"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Export, unit 3, April\n\n" + CLEAN,
    "comments": "# one, two, three, four, five, six\n# made in 2026, a, b, c, d, e, f\n" + CLEAN,
    "wide title": "Export, unit 3, April, 2026, a, b, c, d\n" + CLEAN,
    "padded title": "Export,,,,,\n" + CLEAN,
    "unsorted and repeated": "".join([HEADER, *LINES[:0:-1], *LINES]),
    "1.0 for 1": CLEAN.replace(",1,0,", ",1.0,0,").replace(",0,3.5,30", ",0.0,3.5,30"),
    "yes and no": CLEAN.replace(",1,0,", ",Yes,0,").replace(",0,3.5,30", ",no,3.5,30"),
    "short rows": CLEAN.replace(",,\n", "\n").replace(",\n", "\n"),
    "R's NA": CLEAN.replace(",,\n", ",NA,NA\n"),
}


def read(folder, text, study=None):
    return read_observations(write(folder, data=text), study or builtin_study())


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_files_give_the_clean_result(tmp_path, name):
    assert rows(read(tmp_path, ORDINARY[name])) == EXPECTED


def test_parquet_and_several_files(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN), dtype={"patient": str})
    table[:3].to_parquet(tmp_path / "a.parquet")
    table[2:].to_csv(tmp_path / "b.csv", index=False)
    found = read_observations([tmp_path / "a.parquet", tmp_path / "b.csv"], builtin_study())
    assert rows(found) == EXPECTED
    assert list(zip(found["file"], found["row"], strict=True))[2:4] == [("a.parquet", 3), ("b.csv", 3)]


def test_parquet_durations_keep_their_unit(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN), dtype={"patient": str})
    table.assign(**{name: pd.to_timedelta(table[name], unit="h") for name in ("start", "end")}).to_parquet(
        path := tmp_path / "rows.parquet"
    )
    assert rows(read_observations([path], builtin_study())) == EXPECTED


def test_workbook_with_a_title_and_typed_cells(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book, day = openpyxl.Workbook(), pd.Timestamp("2026-04-03").to_pydatetime()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Unit 3"],
        [],
        HEADER.split(",")[:4],
        ["007", "HVICP", 22.5, day],
        ["007", "TILFever", 1, day.replace(hour=6)],
    ):
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    found = read_observations([tmp_path / "book.xlsx"], builtin_study())
    assert rows(found) == [("007", "HVICP", "22.5", 0, None, ""), ("007", "TILFever", "1", 6, None, "")]
    assert found["row"].tolist() == [4, 5]


def test_upper_edges_are_included_and_zero_is_a_reading(tmp_path):
    text = HEADER + "".join(f"a,HVICP,{mmhg},{k},,\n" for k, mmhg in enumerate([-2, 0, 15, 15.01, 20, 25, 25.1, 88]))
    bands = convert_to_bands(builtin_study()["HVICP"], read(tmp_path, text)["value"])
    assert bands.tolist() == ["<=15"] * 3 + ["15-20"] * 2 + ["20-25", ">25", ">25"]


@pytest.mark.parametrize(
    "times",
    [
        ("2026-04-13 22:00", "2026-04-14T01:30:00"),
        ("13/04/2026 22:00", "14/04/2026 01:30"),
        ("4/13/26 10:00 PM", "4/14/26 1:30 AM"),
        ("13.04.2026 20:30", "13.04.2026 24:00:00"),
        ("13 Apr 2026 22:00", "14 Apr 2026 01:30"),
        ("2026-03-29T00:30+01:00", "2026-03-29T05:00+02:00"),
    ],
)
def test_timestamps_count_from_each_patients_first(tmp_path, times):
    text = HEADER + f"a,HVICP,9,{times[1]},,\na,HVICP,9,{times[0]},,\nb,HVICP,9,{times[1]},,\n"
    assert read(tmp_path, text)["start"].tolist() == [0, 3.5, 0]


def test_missing_is_never_no_even_where_a_label_says_none(tmp_path):
    text = HEADER + "a,HVICP,9,0,,\na,TILFever,,1,,\na,TILFever,NA,2,,\na,HosComplEventHypocapnia,None,3,,\n"
    assert rows(read(tmp_path, text)) == [("a", "HVICP", "9", 0, None, "")]


def test_readings_that_disagree_are_both_kept(tmp_path):
    assert read(tmp_path, HEADER + "a,HVICP,9,0,,\na,HVICP,30,0,,\n")["value"].tolist() == ["30", "9"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,ICP2,9,1,,", r"row 4: 'ICP2' is not a variable.*HVICP"),
        ("a,TILFever,2,1,,", r"row 4: '2' is not a state of TILFever. Use one of: 0, 1"),
        ("a,TILFever,0:1|1,1,,", r"row 4: .* is not a state"),
        (",HVICP,9,1,,", "row 4: '' is no patient"),
        ("a,HVICP,9,,,", "row 4: there is no start"),
        ("a,HVICP,9,soon,,", "row 4: 'soon' is not a time"),
        ("a,HVICP,9,2026-01-01,,", "row 4: '2026-01-01' is not a time like the others"),
        ("a,HVICP,9,inf,,", "row 4: 'inf' is not a time"),
        ("a,HVICP,9,３,,", "row 4: '３' is not a time"),  # noqa: RUF001
        ("a,TILFever,1,5,4,", "row 4: '4' is an end that is not after"),
        ("a,TILFever,1,5,,peak", "row 4: 'peak' is not a kind that fits"),
        ("a,TILFever,1,5,6,entered", "row 4: 'entered' is not a kind that fits"),
        ("a,HVICP,9,5,1,,,x", "row 4 has more cells than the header"),
        ('a,HVICP,9,"1,234",,', "row 4: '1,234' could have a decimal mark.*--decimal"),
        ("A,HVICP,9,1,,", "differ only in case.*--patient-case"),
    ],
)
def test_errors_name_the_file_the_row_and_the_remedy(tmp_path, row, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read(tmp_path, f"{HEADER}a,HVICP,9,0,,\n\n{row}\n" + "a,HVICP,9,2,,\n" * 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        (HEADER, "no observations"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table in text"),
        ("patient,variable,value,start,stop\na,TILFever,1,0,2\n", "'stop', but no 'end'"),
        ("patient,variable,value,start,start\na,TILFever,1,0,2\n", "two columns named 'start'"),
        (HEADER + 'a,HVICP,9,0,,"\na,HVICP,9,1,,\na,HVICP,9,2,,"\n', "row 2 opens a quotation"),
        (HEADER + "a,HVICP,9,03/04/2026,,\n", "day or the month first. Add --dates"),
        (HEADER + "a,HVICP,9,2026-04-03 10:00Z,,\na,HVICP,9,2026-04-03 11:00,,\n", "row 3.*no time zone"),
        (HEADER + "a,HVICP,9,2026-04-03,,\na,HVICP,9,2026-13-04,,\n", "row 3.*not a time"),
    ],
)
def test_files_that_cannot_be_read(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_damaged_files(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04PAR1 and no more")
    with pytest.raises(InputError, match=f"{name}: it is damaged"):
        read_observations([tmp_path / name], builtin_study())


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 1,000 MB"):
        read_observations([tmp_path / "huge.csv"], builtin_study())
    monkeypatch.setattr(tables, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="the limit is 5"):
        read(tmp_path, CLEAN)


def test_printed_table_is_safe_in_a_spreadsheet_and_reads_back(tmp_path):
    study = Study((Variable("@v", ("-1", "=2+2")),))
    first = read(tmp_path, HEADER + "+cmd(),@v,=2+2,-3,,\n+cmd(),@v,-1,0.1,,\n", study)
    text = format_observations(first)
    assert text == HEADER + "'+cmd(),'@v,'=2+2,-3.0,,\n'+cmd(),'@v,-1,0.1,,\n"
    assert rows(read(tmp_path, text, study)) == rows(first)


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;\t\n"|:./-+e019 aZé\r', max_size=8))
def test_any_damage_gives_a_result_or_an_input_error(tmp_path_factory, at, length, text):
    try:
        found = read(tmp_path_factory.mktemp("fuzz"), CLEAN[:at] + text + CLEAN[at + length :])
    except InputError:
        return
    assert found["start"].notna().all() and not (found["end"] <= found["start"]).any()
