"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from msgspec.structs import replace

from monro.cli import COMMANDS, main
from monro.model.demo import MODEL_FILE, demo_cohort
from monro.model.demo.export import example_export
from monro.model.files.study_file import parse_study, parse_toml
from monro.model.learning import train as training
from monro.model.records.long_table import format_observations
from monro.model.records.mapping import mapping_from_document
from monro.workspace.storage import database

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def blocks(page, language):
    return [code for kind, code in FENCE.findall(page.read_text()) if kind == language]


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if re.match(r"(\.venv/bin/)?monro ", line)]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def files():
    """What the examples take for granted, for a few synthetic patients."""
    rows = demo_cohort()
    few = format_observations(rows[rows["patient"] <= "P0010"]).encode()
    export = {f"export/{name}": content for name, content in example_export(4).items()}
    return export | {"observations.csv": few, "other.csv": few, "model.json": MODEL_FILE.read_bytes()}


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    """With a workspace; fits are cut short, and no server starts."""
    (tmp_path / "export").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MONRO_HOME", str(tmp_path / "home"))
    with database():
        pass
    monkeypatch.setattr("monro.commands.serve.run", lambda arguments: None)
    fit = training.train_on

    def short(evidence, settings, listener):
        return fit(evidence, replace(settings, max_iterations=3), listener)

    # Patch the command first: resolving its lazy import after the second patch would bind `short` permanently.
    monkeypatch.setattr("monro.commands.train.train_on", short)
    monkeypatch.setattr(training, "train_on", short)
    return tmp_path


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands_run(page, folder, capsys):
    for line in commands(page):
        command, _, output = line.partition(" > ")
        words = shlex.split(command, comments=True)[1:]
        if words[0] == "validate" and "--model" not in words:  # the last of two flags counts
            words += ["--folds=2", f"--resamples={int('--resamples' in words)}"]
        status = main([str(one) for word in words for one in (sorted(Path().glob(word)) if "*" in word else [word])])
        out, err = capsys.readouterr()
        assert status == 0, (line, err)
        if output:
            Path(output.split()[0]).write_text(out)


def test_the_python_examples_run(folder):
    names = {}
    for code in blocks(ROOT / "docs/python.md", "python"):
        exec(code, names)
    assert names["usual"].probabilities[-1].sum() == pytest.approx(1)
    assert names["synthetic"]["patient"].nunique() == 100


def test_the_example_study_and_mapping_are_read():
    (study,), (mapping,) = (blocks(ROOT / "docs" / name, "toml") for name in ("formats.md", "import.md"))
    assert parse_study(study).constraints
    assert mapping_from_document(parse_toml(mapping, "mapping")).sources[0].feeds


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_the_manual(name):
    source = Path(import_module(f"monro.commands.{name}").__file__).read_text()
    manual = "".join(page.read_text() for page in PAGES)
    assert f"monro {name}" in manual
    assert not [flag for flag in re.findall(r'\(\s*"(--[a-z-]+)"', source) if flag not in manual]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    scripts = re.findall(r"\b(?:benchmarks|tests)/[\w/]+\.(?:py|R)\b", page.read_text())
    assert not broken + [script for script in scripts if not (ROOT / script).exists()]
