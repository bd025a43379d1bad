"""Exports that nobody has mapped."""

from itertools import pairwise

import pandas as pd
import pytest
from exports import fates, imported, rows, write
from hypothesis import given, settings
from hypothesis import strategies as st

from monro.model.demo.export import example_export
from monro.model.errors import InputError
from monro.model.files.study_file import builtin_study
from monro.model.records.cells import Answers, Question
from monro.model.records.cohort import checked_cohort
from monro.model.records.importer import read_files
from monro.model.records.mapping import format_mapping, read_mapping
from monro.model.records.propose import propose
from monro.model.records.studies import with_cuts, with_variable

CENTER = {
    "hourly": "GUPI;HVDate;HVTime;HVHour;HVICP\n007;1970-01-01;22:00:00;22;12,5\n007;1970-01-01;24:00:00;24;88\n"
    "007;1970-01-01;24:00:00;24;88\n007;1970-01-02;None;2;9\n007;1970-01-02;04:00:00;4;NA\n",
    "til": "GUPI,TILDate,TILSedation,TILSedationHigher,TILHyperosmolarThearpy,TILMannitolDose\n"
    '007,1970-01-01,0,1,88,"88,0"\n007,1970-01-02,0,0,1,see notes\n',
    "people": "subjectId,Imaging.MarshallCTClassification,Hospital.HosComplEventHypocapnia,Weight\n007,3,1,80\n",
}


def test_center_tbi_with_its_traps(tmp_path):
    found = imported(write(tmp_path, **CENTER), dose_unit="g")
    assert [row[1:] for row in rows(found.observations)] == [
        ("HosComplEventHypocapnia", "1", 0, 48, "peak"),
        ("MarshallCTClassification", "3", 0, None, ""),
        ("TILMannitolDose", "0-2", 0, 24, "sometime"),
        ("TILSedation", "1", 0, 24, "peak"),
        ("HVICP", "12.5", 22, None, ""),
        ("HVICP", "88", 24, None, ""),
        ("TILHyperosmolarTherapy", "1", 24, 48, "peak"),
        ("TILSedation", "0", 24, 48, "peak"),
    ]
    assert set(found.observations["patient"]) == {"007"}
    assert found.ledger.accounts()[0] == ("hourly.csv", 5, 2, 1, 2)
    assert "TILFever" not in found.study.names


def test_mimic_infusions(tmp_path):
    chart = "subject_id,charttime,itemid,valuenum\n1,2137-10-09 00:00,220765,0\n"
    chart += "1,2137-10-09 10:00,226,21\n1,2137-10-09 10:00,220045,80\n"
    infusions = (
        "subject_id,starttime,endtime,itemid,amount,patientweight\n"
        "1,2137-10-09 01:00,2137-10-09 01:15,227531,50,80\n1,2137-10-09 02:00,2137-10-09 06:00,222168,400,80\n"
    )
    table = imported(write(tmp_path, chart=chart, infusions=infusions)).observations
    assert rows(table, "HVICP") == [("0", 0, None, ""), ("21", 10, None, "")]
    assert rows(table, "TILMannitolDose") == [("0", 0, 1, ""), ("0-2", 1, 4, ""), ("0", 4, 10, "")]
    assert rows(table, "TILSedation") == [("0", 0, 2, ""), ("1", 2, 6, ""), ("0", 6, 10, "")]


def test_eicu_is_unsorted_and_in_minutes(tmp_path):
    found = imported(
        write(tmp_path, vitals="patientunitstayid,observationoffset,heartrate,icp\n5,35,80,26\n5,30,80,9\n5,40,80,\n")
    )
    assert rows(found.observations, "HVICP") == [("9", 0.5, None, ""), ("26", 0.5833, None, "")]


def test_monitor_files_are_named_after_their_patients(tmp_path):
    lines = "".join(f"{46023 + k / 1440:.6f};{9.5 if k < 7 else 27.5};{70 + k % 3}\n" for k in range(10)).replace(
        ".", ","
    )
    found = imported(write(tmp_path, **dict.fromkeys(("007", "008"), "DateTime;icp[mmHg];abp[mmHg]\n" + lines)))
    assert [(row[0], *row[2:4]) for row in rows(found.observations)] == [
        (patient, value, start) for patient in ("007", "008") for value, start in (("9.5", 0), ("27.5", 0.0833))
    ]


def test_an_unknown_patient_column_is_asked_for(tmp_path):
    paths = write(tmp_path, ward="Fall,hours,ICP\nx,0,9\nx,2,9\ny,0,30\n")
    with pytest.raises(Question, match="which column names the patient"):
        imported(paths)
    assert imported(paths, patient="Fall").observations["patient"].tolist() == ["x", "x", "y"]


def test_ambiguous_dates_and_bare_times_are_asked_about(tmp_path):
    paths = write(tmp_path, ward="Patient,Date,Time,ICP\na,03/04/2026,10:00,9\na,04/04/2026,2:00 pm,9\n")
    with pytest.raises(Question, match="row 2: '03/04/2026'"):
        imported(paths)
    assert imported(paths, dates="day-first").observations["start"].tolist() == [0, 28]
    assert imported(paths, dates="month-first").observations["start"].tolist() == [0, 31 * 24 + 4]
    with pytest.raises(Question, match="--time-unit"):
        imported(write(tmp_path, ward="patient,time,icp\na,30,9\n"))


def test_a_therapy_by_date_alone_is_a_daily_answer(tmp_path):
    found = imported(write(tmp_path, days="patient,date,Sedation\na,2026-04-03,yes\na,2026-04-04,no\n"))
    assert rows(found.observations, "TILSedation") == [("1", 0, 24, "peak"), ("0", 24, 48, "peak")]


def test_a_saved_mapping_serves_other_files_and_carries_its_study(tmp_path):
    study = with_variable(builtin_study(), with_cuts(builtin_study()["HVICP"], [15, 22, 25]))
    mapping = propose(read_files(write(tmp_path, **CENTER)), study, Answers(dose_unit="g"))
    (tmp_path / "m.toml").write_text(format_mapping(mapping))
    assert read_mapping(tmp_path / "m.toml") == mapping
    later = write(tmp_path, may="GUPI,HVDate,HVTime,HVICP\n9,1970-01-01,02:00,21.5\n9,1970-01-01,04:00,22.5\n")
    assert imported(later, mapping).observations["value"].tolist() == ["21.5", "22.5"]
    assert imported(later, mapping).study["HVICP"].states[1:3] == ("15-22", "22-25")
    with pytest.raises(InputError, match="none of the mapping's layouts"):
        imported(write(tmp_path, other="a,b\n1,2\n"), mapping)


def test_every_row_of_the_example_is_accounted_for(tmp_path):
    files = {name.removesuffix(".csv"): content for name, content in example_export(40).items()}
    tables = read_files(write(tmp_path, **files))
    cohort, quality = checked_cohort(tables, propose(tables, answers=Answers(dose_unit="g")))
    listed = cohort.ledger.table()
    for table, account in zip(tables, quality.files, strict=True):
        runs = listed[listed["file"] == table.name]
        assert {n for a, b in zip(runs["first_row"], runs["last_row"], strict=True) for n in range(a, b + 1)} == set(
            table.cells.index
        )
        assert account.kept + account.merged + account.set_aside == len(table.cells)
    assert quality.patients == 40 and quality.gaps.median == 2 and cohort.study == builtin_study()


def test_quality_report_counts(tmp_path):
    text = "patient,variable,value,start,end\n" + "".join(f"a,HVICP,9,{t},\n" for t in (0, 1, 2, 3, 13))
    text += "a,HVICP,30,1,\na,TILFever,0,0,10\na,TILFever,1,10,40\n01,HVICP,30,0,\n1,TILFever,1,0,10\n"
    tables = read_files(write(tmp_path, data=text))
    cohort, quality = checked_cohort(tables, propose(tables))
    assert cohort.ledger.table().query("reason != ''")["first_row"].tolist() == [3, 7]
    icp, fever = quality.variables
    assert (quality.patients, quality.follow_up, quality.end_in_top) == (3, 50, 1)
    assert (quality.gaps.median, quality.gaps.longest, quality.gaps.long) == (1, 10, 1)
    assert (icp.basis, icp.disagreements, icp.configurations, icp.seen, icp.well_seen) == ("readings", 1, 2, 2, 0)
    assert icp.shares == pytest.approx((5 / 7, 0, 0, 2 / 7)) and fever.shares == pytest.approx((0.2, 0.8))
    assert "01 and 1 differ only in leading zeros" in " ".join(quality.warnings)


def test_patients_whose_rows_contradict_are_refused_or_set_aside(tmp_path):
    text = "patient,hours,HosComplEventHypocapnia\na,0,0\na,1,1\nb,0,1\nb,1,0\nc,0,0\n"
    tables = read_files(write(tmp_path, data=text))
    with pytest.raises(Question, match=r"patient b.*--contradictions set-aside"):
        checked_cohort(tables, propose(tables))
    cohort, _ = checked_cohort(tables, propose(tables, answers=Answers(contradictions="set-aside")))
    assert set(cohort.observations["patient"]) == {"a", "c"}
    assert list(fates(cohort).values()) == [[4, 5]]


@settings(max_examples=20)
@given(st.sampled_from(list(CENTER)), st.integers(0, 200), st.integers(0, 40), st.text(',;\n"-:./019 aN', max_size=6))
def test_any_damage_gives_a_full_account_or_an_input_error(tmp_path_factory, name, at, length, text):
    damaged = CENTER | {name: CENTER[name][:at] + text + CENTER[name][at + length :]}
    try:
        found = imported(write(tmp_path_factory.mktemp("fuzz"), **damaged), dose_unit="g", weight="70")
    except InputError:
        return
    assert all(a.rows == a.kept + a.merged + a.set_aside for a in found.ledger.accounts())


def test_mimic_rows_are_all_used_with_both_probes(reference):
    path = reference / "mimic-demo" / "mimic4_demo_icp.csv"
    raw, found = pd.read_csv(path, parse_dates=["charttime"]), imported([path])
    numbers = raw["valuenum"].map("{:g}".format)
    hours = (raw["charttime"] - raw.groupby("subject_id")["charttime"].transform("min")) / pd.Timedelta("1h")
    expected = set(zip(raw["subject_id"].astype(str), numbers, hours.round(4), strict=True))
    assert {(row[0], *row[2:4]) for row in rows(found.observations)} == expected
    assert found.ledger.accounts()[0].set_aside == 0 and raw["itemid"].nunique() == 2
    events = imported([reference / "mimic-demo" / "mimic4_demo_icp_therapy_events.csv"])
    assert len(rows(events.observations, "HVICP")) == len(expected)
    assert events.study.names == ("HVICP", "TILMannitolDose", "TILSedation")


def test_cav_gets_a_study_of_its_own(reference):
    found, long = imported([reference / "msm" / "cav.csv"]), pd.read_csv(reference / "msm/cav-panel/observations.csv")
    assert (found.study.time_unit, found.study.outcome.states) == ("years", ("1", "2", "3", "4"))
    assert all(origin != 3 for origin, _ in found.study.outcome.jump_pairs)
    assert found.observations["start"].tolist() == pytest.approx(long["start"].tolist())
    assert found.observations["value"].tolist() == long["value"].astype(str).tolist()


def test_causal_hub_trajectories_give_the_expected_counts_and_times(reference):
    table = imported([reference / "peers" / "causalhub_trajectories.csv"], time_unit="hours").observations
    expected = pd.read_csv(reference / "peers" / "causalhub_trajectories_stats.csv", keep_default_na=False)
    parents, counts, times = {"X": "YZ", "Y": "X", "Z": ""}, {}, {}
    for _, own in table.groupby("patient"):
        joint = own.astype({"value": str}).pivot(index="start", columns="variable", values="value").ffill()
        for (start, now), (end, later) in pairwise(joint.iterrows()):
            for name, given_ in parents.items():
                key = (name, ";".join(f"{p}={now[p]}" for p in given_), now[name])
                times[key] = times.get(key, 0) + end - start
                counts[*key, later[name]] = counts.get((*key, later[name]), 0) + 1
    for *key, target, count, time in expected.itertuples(False):
        assert (counts.get((*key, target), 0), times[*key]) == (count, pytest.approx(time))


def test_causal_hub_evidence_keeps_every_interval(reference):
    path = reference / "peers" / "causalhub_evidence.csv"
    raw, table = pd.read_csv(path), imported([path], time_unit="hours").observations
    assert len(table) == len(raw)
    lengths = (table["end"] - table["start"]).groupby(table["value"].astype(str)).sum()
    assert lengths.to_dict() == pytest.approx(
        (raw["end_time"] - raw["start_time"]).groupby(raw["state"]).sum().to_dict()
    )


def test_utf8_with_one_special_character_is_not_taken_for_windows_text(tmp_path):
    text = "patient_id,timestamp,ICP\n012,2026-04-02 23:00:00,−2\n012,2026-04-03 01:00:00,26.5\n"
    assert rows(imported(write(tmp_path, ward=text)).observations, "HVICP") == [
        ("-2", 0, None, ""),
        ("26.5", 2, None, ""),
    ]


def test_each_row_is_read_in_the_unit_that_it_states(tmp_path):
    doses = (("01", "50000,mg"), ("05", "200,grams"), ("09", "250,ml"), ("13", "50,"))
    text = "stay_id,starttime,endtime,itemid,amount,amountuom,patientweight\n" + "".join(
        f"1,2137-10-09 {hour}:00,2137-10-09 {hour}:15,227531,{dose},80\n" for hour, dose in doses
    )
    found = imported(write(tmp_path, infusions=text))
    given = [row[:3] for row in rows(found.observations, "TILMannitolDose") if row[0] != "0"]
    assert given == [("0-2", 0, 3), (">2", 4, 7), ("0-2", 12, 15)]
    assert fates(found) == {("set aside", "the row's unit cannot be turned into the variable's"): [4]}


def test_files_are_joined_by_the_identifier_that_all_of_them_have(tmp_path):
    chart = "subject_id,stay_id,charttime,itemid,valuenum\n1,111,2137-10-09 00:00,220765,9\n"
    infusions = "subject_id,starttime,endtime,itemid\n1,2137-10-09 02:00,2137-10-09 06:00,222168\n"
    assert set(imported(write(tmp_path, chart=chart, infusions=infusions)).observations["patient"]) == {"1"}


def test_dates_and_times_are_found_under_any_name(tmp_path):
    text = "Patient;Datum;Uhrzeit;ICP (mmHg)\na;13.03.2026;08:00;12,5\na;14.03.2026;10:00;21\n"
    assert imported(write(tmp_path, ward=text)).observations["start"].tolist() == [0, 26]
    with pytest.raises(InputError, match="need a time"):
        imported(write(tmp_path, ward="Patient,Zeit,ICP\na,0,9\na,2,30\n"))


def test_a_ward_is_not_taken_for_a_unit_of_measure(tmp_path):
    text = "patient,hours,parameter,result,unit\na,0,ICP,25,{}\n"
    for unit, expected in (("Neuro ICU", "25"), ("cm H2O", "18.39")):
        assert imported(write(tmp_path, ward=text.format(unit))).observations["value"].tolist() == [expected]


@pytest.mark.parametrize("clocks", [("0.25", "0.697917"), ("6.0", "16.75"), ("6.00", "16.45"), ("600", "1645")])
def test_a_time_of_day_may_be_a_number(tmp_path, clocks):
    text = "patient,date,time,icp\na,2026-04-03,{},9\na,2026-04-03,{},9\n".format(*clocks)
    assert imported(write(tmp_path, ward=text)).observations["start"].tolist() == [0, 10.75]


def test_points_that_may_group_thousands_are_asked_about(tmp_path):
    paths = write(tmp_path, ward="patient;minutes;icp\na;30;9\na;2.400;9\n")
    with pytest.raises(Question, match="thousands separator"):
        imported(paths)
    assert imported(paths, decimal="comma").observations["start"].tolist() == [0.5, 40]
