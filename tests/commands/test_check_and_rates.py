import io
import json

import pandas as pd
from exports import write

from monro.cli import main
from monro.model.demo import MODEL_FILE

WARD = "Patient;Date;Time;ICP\n007;03/04/2026;10:00;22,5\n007;03/04/2026;08:00;9\n007;04/04/2026;08:00;\n"
UNDERSTOOD = "patient,variable,value,start,end,kind\n007,HVICP,9,0.0,,\n007,HVICP,22.5,2.0,,\n"


def run(capsys, *arguments):
    return main(list(map(str, arguments))), *capsys.readouterr()


def test_check_names_what_is_ambiguous(tmp_path, capsys):
    status, out, err = run(capsys, "check", *write(tmp_path, ward=WARD))
    assert (status, out) == (1, "")
    assert "ward.csv, row 2: '03/04/2026'" in err and "--dates day-first or month-first" in err


def test_check_prints_the_table_and_saves_a_mapping_that_needs_no_answers(tmp_path, capsys):
    (ward,), mapping, fates = write(tmp_path, ward=WARD), tmp_path / "m.toml", tmp_path / "fates.csv"
    status, out, err = run(capsys, "check", ward, "--dates", "day-first", "--save-mapping", mapping, "--rows", fates)
    assert (status, out) == (0, UNDERSTOOD)
    assert "3 rows; 2 kept, 0 merged, 1 set aside" in err
    assert "ward.csv,4,4,HVICP,set aside,no value" in fates.read_text()
    assert run(capsys, "check", ward, "--mapping", mapping)[:2] == (0, UNDERSTOOD)
    assert run(capsys, "check", *write(tmp_path, again=UNDERSTOOD))[:2] == (0, UNDERSTOOD)


def test_check_never_writes_over_an_input(tmp_path, capsys):
    (ward,) = write(tmp_path, ward=WARD)
    for flag in ("--rows", "--save-mapping"):
        assert "overwrite an input" in run(capsys, "check", ward, "--dates", "day-first", flag, ward)[2]
    assert ward.read_text() == WARD


def test_check_refuses_rows_that_cannot_all_be_true(tmp_path, capsys):
    text = "patient,variable,value,start,end,kind\na,TILFever,1,0,24,peak\na,TILFever,0,12,36,peak\n"
    status, out, err = run(capsys, "check", *write(tmp_path, days=text))
    assert (status, out) == (1, "") and "days.csv row 2" in err and "days.csv row 3" in err


def test_a_file_that_is_not_there(tmp_path, capsys):
    for command in ("check", "rates"):
        status, _, err = run(capsys, command, tmp_path / "absent.csv")
        assert status == 1 and "absent.csv: No such file" in err


def test_rates_in_each_format(tmp_path, capsys):
    table = pd.read_csv(io.StringIO(run(capsys, "rates", MODEL_FILE, "--support")[1]), dtype=str)
    assert list(table)[:8] == ["variable", "from", "to", "rate", "lower", "upper", "support_time", "support_jumps"]
    (path,) = write(tmp_path, rates="variable,from,to,rate\nA,0,1,0.5\n")
    assert run(capsys, "rates", path)[1] == path.read_text()
    assert json.loads(run(capsys, "rates", path, "--format", "causal-hub")[1])["cims"][0]["parameters"] == [
        [[-0.5, 0.5], [0, 0]]
    ]
    assert (
        json.loads(run(capsys, "rates", path, "--format", "monro", "--time-unit", "days")[1])["study"]["time_unit"]
        == "days"
    )


def test_a_time_unit_is_never_ignored(tmp_path, capsys):
    status, _, err = run(capsys, "check", *write(tmp_path, long=UNDERSTOOD), "--time-unit", "minutes")
    assert status == 1 and "in the study's unit, hours" in err
