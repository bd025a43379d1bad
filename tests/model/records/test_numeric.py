"""Numbers and bounds survive every import path, and are cut into bands in one way."""

import numpy as np
import pandas as pd
import pytest
from exports import fates, imported, rows, write
from hypothesis import given
from hypothesis import strategies as st

from monro.components.timeline import row_words
from monro.model.errors import InputError
from monro.model.files.study_file import builtin_study
from monro.model.records.cells import Answers
from monro.model.records.cohort import checked_cohort
from monro.model.records.importer import read_files
from monro.model.records.long_table import format_observations, read_observations
from monro.model.records.mapping import Feed, Mapping, Source
from monro.model.records.numeric import convert_to_bands, format_numeric_values
from monro.model.records.observations import parse_numeric_value, parse_value
from monro.model.study import Study
from monro.model.variable import Variable

STUDY = builtin_study()
ICP, MANNITOL = STUDY["HVICP"], STUDY["TILMannitolDose"]


def read_long_table(directory, texts):
    lines = "".join(f"a;HVICP;{text};{time}\n" for time, text in enumerate(texts))
    return read_observations(write(directory, data="patient;variable;value;start\n" + lines), STUDY)


def import_export(directory, lines, feed, study=STUDY, answers=None, **options):
    """Import `lines` with the columns `id;t;x;y`, where `t` is in minutes."""
    source = Source(("data.csv",), patient="id", time="t", time_unit="minutes", feeds=(feed,), **options)
    return imported(write(directory, data="id;t;x;y\n" + lines), Mapping(study, (source,), answers or Answers()))


def test_find_band_includes_upper_edges():
    assert [ICP.find_band(number) for number in (-3, 15, 15.01, 20, 25, 25.01)] == [0, 0, 1, 1, 2, 3]
    assert ICP.find_band(np.array([[15, 16], [25, 26]])).tolist() == [[0, 1], [2, 3]]
    assert type(ICP.find_band(np.float64(20))) is int


@pytest.mark.parametrize(
    ("text", "expected_value", "expected_weights"),
    [
        ("17.5", ("=", 17.5), (0, 1, 0, 0)),
        ("<5", ("<", 5), (1, 0, 0, 0)),
        ("<20", ("<", 20), (1, 1, 0, 0)),
        ("<=20", ("<=", 20), (1, 1, 0, 0)),
        (">20", (">", 20), (0, 0, 1, 1)),
        (">=20", (">=", 20), (0, 1, 1, 1)),
        (">25", None, (0, 0, 0, 1)),
        ("<=15|22", None, (1, 0, 1, 0)),
        ("<=15:0.7|15-20:0.3", None, (0.7, 0.3, 0, 0)),
    ],
)
def test_parse_numeric_value_and_band_weights(text, expected_value, expected_weights):
    assert parse_numeric_value(ICP, text) == expected_value
    assert parse_value(ICP, text).weights == expected_weights


def test_variable_without_cuts_has_no_numeric_values():
    assert parse_numeric_value(STUDY["TILFever"], "2") is None
    with pytest.raises(InputError, match="not a state"):
        parse_value(STUDY["TILFever"], ">0")


@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([15, 15.000001, 19.999999, 25.0000001]), min_size=1))
def test_formatting_keeps_the_number_and_its_band(numbers):
    numbers = np.array(numbers).round(8)
    values = format_numeric_values(ICP, numbers, np.zeros(len(numbers), int))
    assert [float(text) for text in values] == pytest.approx(numbers, rel=1e-5)
    assert convert_to_bands(ICP, values).tolist() == [ICP.states[band] for band in ICP.find_band(numbers)]


def test_long_table_mixes_numbers_bounds_and_bands_and_round_trips(tmp_path):
    texts = ["17,0", "017,50", "-0", "> 40", "≥40", ">40,5", "<5", "≤ 5", "=<5", "< -2", "> 25", "≤15", "15-20"]
    expected = ["17", "17.5", "0", ">40", ">=40", ">40.5", "<5", "<=5", "<=5", "<-2", ">25", "<=15", "15-20"]
    observations = read_long_table(tmp_path, texts)
    assert observations["value"].tolist() == expected
    paths = write(tmp_path, printed=format_observations(observations))
    assert read_observations(paths, STUDY)["value"].tolist() == expected


@pytest.mark.parametrize("text", [">", ">high", "<>5", ">>40"])
def test_malformed_bound_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"row 3.*or a bound such as >40"):
        read_long_table(tmp_path, ["12", text])


def test_parquet_floats_have_no_rounding_noise(tmp_path):
    numbers = [0.1 * 3 + 17, float(np.float32(21.3)), 15.000000000000002]
    table = pd.DataFrame({"patient": "a", "variable": "HVICP", "value": numbers, "start": [0, 1, 2]})
    table.to_parquet(tmp_path / "data.parquet")
    assert read_observations([tmp_path / "data.parquet"], STUDY)["value"].tolist() == ["17.3", "21.3", "15"]


def test_conversion_applies_to_bounds_and_never_rounds_across_an_edge(tmp_path):
    feed = Feed("HVICP", "x", unit="kPa", valid=(-30, 200))
    cohort = import_export(tmp_path, "a;0;3\na;1;2\na;2;> 5 kPa\na;3;>99\n", feed)
    assert cohort.observations["value"].tolist() == ["22.5", "15.0012", ">37.5"]
    assert fates(cohort) == {("set aside", "the number is outside the valid range"): [5]}


def test_dose_is_divided_by_weight(tmp_path):
    feed, answers = Feed(MANNITOL.name, "x", unit="g"), Answers(weight="y")
    cohort = import_export(tmp_path, "a;0;50;70\na;1;0;70\nb;0;50;80\n", feed, answers=answers)
    assert cohort.observations["value"].tolist() == ["0.7143", "0", "0.625"]


def test_exported_number_is_not_confused_with_a_state_name(tmp_path):
    grade = Variable("grade", ("1", "2", "3"), role="outcome", cuts=(10, 20))
    cohort = import_export(tmp_path, "a;0;3\na;1;30\n", Feed("grade", "x"), Study(variables=(grade,)))
    assert convert_to_bands(grade, cohort.observations["value"]).tolist() == ["1", "3"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["30", "31", "38", ">40", ">40"], "38"),
        (["30", "31", ">40", ">40", ">40"], ">40"),
        (["<=5", "7"], "<=6"),
        (["10.1", "10.2"], "10.15"),
    ],
)
def test_signal_median_accounts_for_bounds(tmp_path, texts, expected):
    lines = "".join(f"a;{minute};{text}\n" for minute, text in enumerate(texts))
    assert import_export(tmp_path, lines, Feed("HVICP", "x", "signal")).observations["value"].tolist() == [expected]


def test_highest_number_counts_within_a_band(tmp_path):
    daily = import_export(tmp_path, "a;0;16\na;60;19\na;120;17\n", Feed("HVICP", "x", "daily answer"))
    assert rows(daily.observations, "HVICP") == [("19", 0, 24, "peak")]
    ladder = import_export(tmp_path, "a;0;16;19\na;60;14;9\n", Feed("HVICP", "x", also=("y",)))
    assert ladder.observations["value"].tolist() == ["19", "14"]


def test_only_a_change_of_band_is_an_entry(tmp_path):
    readings = import_export(tmp_path, "a;0;12\na;60;30\na;120;32\n", Feed("HVICP", "x", entered=(">25",)))
    assert readings.observations["kind"].tolist() == ["", "entered", ""]
    changes = import_export(tmp_path, "a;0;16\na;60;18\n", Feed("HVICP", "x", "change"))
    assert rows(changes.observations, "HVICP") == [("16", 0, 1, ""), ("18", 1, None, "verified")]


def test_quality_report_compares_bands(tmp_path):
    lines = "a,HVICP,16,0\na,HVICP,18,0\na,HVICP,>40,1\nb,HVICP,12,0\nb,HVICP,31,1\n"
    tables = read_files(write(tmp_path, data="patient,variable,value,start\n" + lines))
    cohort, quality = checked_cohort(tables, Mapping(STUDY))
    assert len(cohort.observations) == 5
    assert (quality.end_in_top, quality.variables[0].disagreements) == (2, 0)
    assert quality.variables[0].shares == pytest.approx((0.2, 0.4, 0, 0.4))
    assert not any("disagree" in warning for warning in quality.warnings)


def test_timeline_describes_numbers_and_bounds():
    assert row_words(ICP, "17.5", "") == "17.5 mmHg (15–20)"
    assert row_words(ICP, ">=40", "sometime") == "≥40 mmHg (>25) at some time"
    assert row_words(ICP, "12", "peak") == "12 mmHg (≤15) at the highest"
