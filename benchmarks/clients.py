"""A server on loopback, and people who use it as a browser would. The tests share this with the benchmarks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests

PASSWORD = "a password for tests"
CALLBACKS = "/_dash-update-component"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Server:
    """`monro serve` on a workspace, for the length of a `with` block."""

    def __init__(self, home, port=None, log=None, **settings):
        self.port, self.log, self.settings = port or free_port(), log, {"MONRO_HOME": str(home)} | settings
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        return [Path(sys.executable).with_name("monro"), "serve", "--port", str(self.port)]

    def __enter__(self):
        self.process = subprocess.Popen(self.command(), env=os.environ | self.settings, stderr=self.log)
        for _ in range(1200):
            assert self.process.poll() is None, "the server did not start"
            with suppress(requests.RequestException):
                requests.get(f"{self.url}/healthz", timeout=10).raise_for_status()
                return self
            time.sleep(0.1)
        self.process.kill()
        raise TimeoutError("the server did not answer")

    def __exit__(self, *_):
        family = self.family()
        self.process.terminate()
        self.process.wait()
        kill(pid for generation in family[2:] for pid in generation)

    def family(self):
        """Process ids by generation: the server, its workers, their job runners, and the jobs."""
        listed = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True).splitlines()
        parents = dict(map(int, line.split()) for line in listed)
        generations = [[self.process.pid] if self.process.poll() is None else []]
        for _ in range(3):
            generations.append([pid for pid, parent in parents.items() if parent in generations[-1]])
        return generations


def kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def callback_request(spec, values, model=None):
    """What Dash's script posts. `values` is by id; that of a pattern is a list of (id, value)."""
    values = {"model-in-use": model, "kept": {}} | values

    def filled(slot):
        if slot["id"].startswith("{"):
            matches = values.get(next(iter(json.loads(slot["id"]))), [])
            return [{"id": key, "property": slot["property"], "value": value} for key, value in matches]
        return slot | {"value": values.get(slot["id"])}

    slots = [] if spec.get("no_output") else [one.rsplit(".", 1) for one in spec["output"].strip(".").split("...")]
    outputs = [[] if name.startswith("{") else {"id": name, "property": part} for name, part in slots]
    return {
        "output": spec["output"],
        "outputs": outputs[0] if len(outputs) == 1 else outputs,
        "inputs": list(map(filled, spec["inputs"])),
        "state": list(map(filled, spec["state"])),
        "changedPropIds": ["{id}.{property}".format(**spec["inputs"][0])],
    }


class Client:
    """One person, signed in."""

    def __init__(self, url, name):
        self.url, self.session = url, requests.Session()
        self.send("POST", "/sign-in", data={"name": name, "password": PASSWORD})
        self.specs = [one for one in self.send("GET", "/_dash-dependencies").json() if not one["clientside_function"]]

    def send(self, method, path, **options):
        # A connection that is kept open can be closed by the server just as it is used again.
        headers = {"Connection": "close"} | options.pop("headers", {})
        response = self.session.request(method, self.url + path, timeout=120, headers=headers, **options)
        response.raise_for_status()
        return response

    def call(self, *inputs, model=None, **values):
        """Fires the callback whose inputs begin with these ids. In `values`, an id has _ for -."""
        spec = next(one for one in self.specs if tuple(i["id"] for i in one["inputs"])[: len(inputs)] == inputs)
        values = {name.replace("_", "-"): value for name, value in values.items()}
        return self.send("POST", CALLBACKS, json=callback_request(spec, values, model)).text

    def do(self, *inputs, **values):
        """As `call`, but a refusal or a fault raises."""
        text = self.call(*inputs, **values)
        assert "notice danger" not in text and "toast danger" not in text and '"problem"' not in text, text[-600:]
        return text

    def visit(self, path, **handed):
        return self.do("visit", visit={"path": path, "handed": handed})

    def upload(self, files):
        batch = os.urandom(8).hex()
        for name, content in files.items():
            self.send("PUT", f"/upload/{batch}", data=content, headers={"X-File-Name": name})
        self.do("data-dropped", data_dropped={"batch": batch})

    def train(self, cohort, name="Fit", seed=0):
        choices = {"search": "score", "rates": "pooled", "prior": "default", "tendency": "auto", "method": "auto"}
        asked = {
            "do": "start",
            "cohort": cohort,
            "name": name,
            "graph": "learn",
            "outcome": "numbers",
            "seed": str(seed),
        }
        self.do("train-do", train_do=choices | asked)
