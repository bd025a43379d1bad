"""The rules of docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WEB = ("dash", "dash_cytoscape", "dash_mantine_components", "flask", "plotly")
BANNED = {
    "model": (*WEB, "sqlite3", "monro.workspace", "monro.components", "monro.pages", "monro.commands", "monro.app"),
    "workspace": (*WEB, "monro.components", "monro.pages", "monro.commands", "monro.app"),
    "components": ("monro.workspace", "monro.pages", "monro.commands", "monro.app"),
    "pages": ("monro.commands", "monro.app"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", BANNED)
def test_imports_run_one_way(layer):
    banned = tuple(f"{name}." for name in BANNED[layer])
    paths = (ROOT / layer).rglob("*.py")
    assert not [(path, name) for path in paths for name in imports(path) if f"{name}.".startswith(banned)]


def test_graphs_are_made_in_one_place():
    paths = [*(ROOT / "pages").rglob("*.py"), *(ROOT / "components").rglob("*.py")]
    assert [path.name for path in paths if "dcc.Graph(" in path.read_text()] == ["plots.py"]


def test_the_first_page_needs_no_compiler_and_every_callback_names_a_role(tmp_path, monkeypatch):
    monkeypatch.setenv("MONRO_HOME", str(tmp_path))
    script = """
import sys
from monro.app import app

visit = {"id": "visit", "property": "data", "value": {"path": "/", "handed": {}}}
client = app.server.test_client()
assert client.get("/healthz").status_code == 200
assert "/react@19." in client.get("/").text
key, router = next(item for item in app.callback_map.items() if "page.children" in item[0])
request = {"output": key, "outputs": [output.to_dict() for output in router["output"]], }
request["state"] = [state | {"value": {}} for state in router["state"]]
page = client.post("/_dash-update-component", json=request | {"inputs": [visit, *router["inputs"][1:]]})
assert "Stays at" in page.text, page.text
assert "numba" not in sys.modules
callbacks = [entry["callback"] for entry in app.callback_map.values() if "callback" in entry]
unruled = [callback for callback in callbacks if not hasattr(callback, "role")]
assert not unruled, unruled
"""
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
