"""Each meaning of a row, through a mapping that states it."""

import numpy as np
import pytest
from exports import fates, imported, rows, write
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from monro.model.errors import InputError
from monro.model.files.study_file import builtin_study
from monro.model.records.cells import Answers, Question
from monro.model.records.mapping import Feed, Mapping, Source

ICP, FEVER, MANNITOL = "HVICP", "TILFever", "TILMannitolDose"
STAY = Source(("stay.csv",), patient="id", time="t", time_unit="hours", feeds=(Feed(ICP, "x"),))


def cohort(folder, text, feed, answers=None, **frame):
    """The rows `id,t,x,stop`, beside two readings that make patients a and b stay from 0 to 48."""
    paths = write(folder, data="id,t,x,stop\n" + text, stay="id,t,x\na,0,9\na,48,9\nb,0,9\nb,48,9\n")
    source = replace(STAY, files=("data.csv",), feeds=(feed,), **frame)
    alone = feed.variable == ICP
    return imported(paths[: 1 if alone else 2], Mapping(builtin_study(), (source, STAY), answers or Answers()))


def test_daily_answer_is_a_peak_and_the_highest_of_a_day_counts(tmp_path):
    found = cohort(tmp_path, "a,7,no\na,19,yes\na,31,0\nb,5,88\n", Feed(FEVER, "x", "daily answer", missing=("88",)))
    assert rows(found.observations, FEVER) == [("1", 0, 24, "peak"), ("0", 24, 48, "peak")]
    assert fates(found) == {("set aside", "no value"): [5], ("merged", "another row answers for the same window"): [2]}


def test_a_day_may_start_in_the_morning(tmp_path):
    found = cohort(tmp_path, "a,30,1\na,32,0\n", Feed(FEVER, "x", "daily answer", day_start=7))
    assert rows(found.observations, FEVER) == [("1", 7, 31, "peak"), ("0", 31, 55, "peak")]


def test_daily_total_says_only_that_some_dose_ran(tmp_path):
    feed = Feed(MANNITOL, "x", "daily total", unit="g")
    found = cohort(
        tmp_path, "a,1,0\na,2,140\na,3,141\na,4,-9\na,5,lots\n", feed, Answers(weight="70"), time_unit="day number"
    )
    assert rows(found.observations, MANNITOL) == [
        ("0", 0, 24, "peak"),
        ("0-2", 24, 48, "sometime"),
        ("0-2|>2", 48, 72, "sometime"),
    ]
    assert sorted(fates(found).values()) == [[5], [6]]


@pytest.mark.parametrize(("answers", "key"), [(Answers(), "dose_unit"), (Answers(dose_unit="g"), "weight")])
def test_grams_are_never_guessed(tmp_path, answers, key):
    with pytest.raises(Question) as asked:
        cohort(tmp_path, "a,1,1.5\n", Feed(MANNITOL, "x", "daily total"), answers)
    assert asked.value.key == key


def test_a_dose_without_a_weight_is_set_aside(tmp_path):
    found = cohort(
        tmp_path, "a,1,50,80\nb,1,50,999\n", Feed(MANNITOL, "x", "daily total", unit="g"), Answers(weight="stop")
    )
    assert fates(found) == {("set aside", "the patient has no weight"): [3]}


def test_overlapping_doses_join_and_the_rest_is_off(tmp_path):
    feed = Feed(MANNITOL, "x", "dose", unit="g/kg", hours=3, between="off")
    assert rows(cohort(tmp_path, "a,2,1\na,4,1\na,6,3\n", feed).observations, MANNITOL) == [
        ("0", 0, 2, ""),
        ("0-2", 2, 6, ""),
        (">2", 6, 9, ""),
        ("0", 9, 48, ""),
        ("0", 0, 48, ""),
    ]


def test_time_between_rows_is_asked_about(tmp_path):
    with pytest.raises(Question, match="--between off or unknown"):
        cohort(tmp_path, "a,2,1,5\n", Feed(FEVER, "x", "span"), end="stop")
    found = cohort(tmp_path, "a,2,1,5\n", Feed(FEVER, "x", "span"), Answers(between="unknown"), end="stop")
    assert rows(found.observations, FEVER) == [("1", 2, 5, "")]


def test_a_missing_value_stop_or_time_is_never_off(tmp_path):
    found = cohort(tmp_path, "a,2,NA,5\na,40,1,\nb,,1,7\n", Feed(FEVER, "x", "span", between="off"), end="stop")
    assert rows(found.observations, FEVER) == [("0", 0, 2, ""), ("0", 5, 40, ""), ("1", 40, None, "verified")]


def test_a_stop_before_its_start_is_set_aside(tmp_path):
    found = cohort(tmp_path, "a,9,1,5\na,1,1,2\n", Feed(FEVER, "x", "span", between="unknown"), end="stop")
    assert fates(found) == {("set aside", "it stops before it starts"): [2]}


def test_starts_and_stops_on_rows_of_their_own(tmp_path):
    feed = Feed(FEVER, "", "span", "x", ("on",), ("off",), between="unknown")
    found = cohort(tmp_path, "a,1,off\na,2,on\na,3,on\na,4,off\na,6,off\na,7,other\n", feed)
    assert rows(found.observations, FEVER) == [("1", 2, 6, "")]
    assert fates(found)["set aside", "a stop without a start"] == [2]
    assert fates(found)["set aside", "nothing is mapped to this row"] == [7]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8), st.sampled_from([0, 1, 3])), min_size=1, max_size=6))
def test_overlay_matches_the_highest_dose_hour_by_hour(tmp_path_factory, spans):
    text = "".join(f"a,{start},{dose},{start + length}\n" for start, length, dose in spans)
    feed = Feed(MANNITOL, "x", "span", unit="g/kg", between="off")
    table = cohort(tmp_path_factory.mktemp("spans"), text, feed, end="stop").observations
    found = [
        value
        for value, start, end, _ in rows(table[table["patient"] == "a"], MANNITOL)
        for _ in range(int(end - start))
    ]
    highest = [
        max([dose for start, length, dose in spans if start <= t < start + length], default=0) for t in range(48)
    ]
    assert found == [{0: "0", 1: "0-2", 3: ">2"}[dose] for dose in highest]


def test_rough_times_are_windows_that_do_not_overlap(tmp_path):
    found = cohort(tmp_path, "a,10,9\na,11,30\na,20,9\na,20,17\n", Feed(ICP, "x", "rough", hours=1))
    assert rows(found.observations, ICP) == [
        ("9", 9, 10.5, "sometime"),
        ("30", 10.5, 12, "sometime"),
        ("<=15|15-20", 19, 21, "sometime"),
    ]


def test_signal_gives_five_minute_medians(tmp_path):
    rng = np.random.default_rng(0)
    mmhg = rng.uniform(5, 35, 60).round(1)
    lines = [f"a,{minute},{value}\n" for minute, value in enumerate(mmhg)]
    found = cohort(tmp_path, "".join(rng.permutation(lines + lines[:7])), Feed(ICP, "x", "signal"), time_unit="minutes")
    assert found.observations["value"].tolist() == [f"{median:g}" for median in np.median(mmhg.reshape(-1, 5), axis=1)]
    assert np.allclose(found.observations["start"] * 60, np.arange(2.5, 60, 5))
    assert found.ledger.accounts()[0][1:] == (67, 0, 67, 0)


def test_changes_hold_until_the_next_row(tmp_path):
    found = cohort(tmp_path, "a,0,0\na,2,0\na,3,1\na,5,NA\na,6,1\na,8,0\n", Feed(FEVER, "x", "change"))
    assert rows(found.observations, FEVER) == [
        ("0", 0, 3, ""),
        ("1", 3, 5, ""),
        ("1", 6, 8, ""),
        ("0", 8, None, "entered"),
    ]


def test_a_state_is_entered_once(tmp_path):
    found = cohort(tmp_path, "a,0,0\na,5,1\na,5,1\na,6,1\n", Feed(FEVER, "x", entered=("1",)))
    assert rows(found.observations, FEVER) == [("0", 0, None, ""), ("1", 5, None, "entered"), ("1", 6, None, "")]


def test_answers_without_a_time_take_the_stay(tmp_path):
    found = cohort(tmp_path, "a,,1\nnobody,,1\n", Feed(FEVER, "x", "stay"))
    assert rows(found.observations, FEVER) == [("1", 0, 48, "peak")]
    assert list(fates(found).values()) == [[3]]
    assert rows(cohort(tmp_path, "a,,1\n", Feed(FEVER, "x", "admission")).observations, FEVER) == [("1", 0, None, "")]


def test_a_ladder_says_no_only_if_every_rung_does(tmp_path):
    found = cohort(tmp_path, "a,1,0,1\na,2,0,0\na,3,0,NA\na,4,NA,1\n", Feed(FEVER, "x", also=("stop",)))
    assert [(value, start) for value, start, *_ in rows(found.observations, FEVER)] == [("1", 1), ("0", 2), ("1", 4)]


def test_units_codes_and_the_valid_range(tmp_path):
    feed = Feed(ICP, "x", unit="cmH2O", codes={"HIGH": ">25"}, valid=(-30, 200))
    found = cohort(tmp_path, "a,1,20\na,2,21 cmH2O\na,3,high\na,4,999\n", feed)
    assert found.observations["value"].tolist() == ["14.71", "15.45", ">25"]
    assert fates(found) == {("set aside", "the number is outside the valid range"): [5]}


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        (Feed(FEVER, "absent"), "has no column 'absent'"),
        (Feed("Other", "x"), "'Other' is not a variable"),
        (Feed(FEVER, "x", "span"), "need a stop"),
        (Feed(FEVER, "x", "dose"), "how long a dose acts"),
        (Feed(FEVER, "x", "signal"), "no cut points"),
        (Feed(FEVER, "x", codes={"a": "7"}), "'7', which is not a state"),
        (Feed(ICP, "x", unit="psi"), "cannot turn 'psi'"),
    ],
)
def test_a_faulty_mapping_says_what_to_change(tmp_path, feed, message):
    with pytest.raises(InputError, match=message):
        cohort(tmp_path, "a,1,1\n", feed)
