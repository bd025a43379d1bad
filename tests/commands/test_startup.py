import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import monro
from monro.cli import main


def test_version_matches_pyproject(capsys):
    expected = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"monro {expected}\n"
    assert monro.__version__ == expected


@pytest.mark.parametrize("arguments", [["--help"], ["serve", "--help"]])
def test_help_imports_no_slow_library(arguments):
    script = f"""
import contextlib, sys
from monro.cli import main

with contextlib.suppress(SystemExit):
    main({arguments})
assert not sys.modules.keys() & {{"dash", "numba", "numpy", "pandas"}}
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
