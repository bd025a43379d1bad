"""Kills the server or a job at random moments of uploading, training and publishing: `python benchmarks/kills.py`.

After each kill, all that was acknowledged must open, nothing half-written may show, and each job must have ended or
say that it was interrupted. Prints JSON, and fails at the first breach.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress

import requests
from clients import PASSWORD, Client, Server, kill

from monro.model.files.study_file import format_study
from monro.model.study import Study
from monro.model.variable import Variable
from monro.workspace import accounts, cohorts, fitting, imports, jobs, models, storage, upkeep
from monro.workspace.people import Role

PATIENTS, READINGS = 30, 12
PATIENCE = 300  # seconds for which a job may last
# Generations of `Server.family`.
VICTIMS = {"everything": (0, 1, 2, 3), "server": (0, 1), "runner and job": (2, 3), "job": (3,)}


def small_export(seed=0):
    rng = random.Random(seed)
    study = Study((Variable("Pressure", ("low", "high"), role="outcome"), Variable("Drain", ("shut", "open"))))
    rows = ["patient,variable,start,value"]
    for patient in range(PATIENTS):
        for variable in study.variables:
            state = rng.randrange(2)
            for hour in range(READINGS):
                state ^= rng.random() < 0.2
                rows.append(f"synthetic-{patient},{variable.name},{hour},{variable.states[state]}")
    return {"synthetic.csv": "\n".join(rows).encode(), "study.toml": format_study(study).encode()}


class Administrator:
    """Works through the pages' requests, and remembers what the server acknowledged."""

    def __init__(self, url, owner):
        self.client, self.owner = Client(url, "admin"), owner
        self.cohorts, self.models, self.jobs, self.defaults = set(), set(), set(), [models.DEMO.id]

    def upload(self, files=None):
        if imports.draft(self.owner):
            self.client.do("import-do", import_do={"do": "discard"})
        self.client.upload(files or small_export())
        self.client.do("import-do", import_do={"do": "start"})
        self.settle()

    def train(self):
        self.client.train(min(self.cohorts))
        self.jobs.add(jobs.owned(self.owner, fitting.FIT)[0].id)
        self.settle()

    def publish(self):
        for model in [models.DEMO.id, *sorted(self.models)[:2]] * 4:
            self.defaults.append(model)  # until the answer comes, either may be the default
            self.client.do("models-publish", models_publish={"do": "publish"}, models_chosen=model)
            self.defaults = [model]

    def settle(self):
        deadline = time.monotonic() + PATIENCE
        while any(job.active for job in jobs.owned(self.owner)):
            assert time.monotonic() < deadline, "a job neither ends nor says that it was interrupted"
            time.sleep(0.05)
        for job in jobs.owned(self.owner):
            assert job.state == "done" or (job.state, job.message) == ("interrupted", jobs.INTERRUPTED), job
            if job.state == "done" and job.kind == imports.IMPORT:
                self.cohorts.add(job.result["cohort"])
            elif job.state == "done" and job.kind == fitting.FIT:
                self.models.add(job.result)

    def check(self):
        self.settle()
        own_cohorts, own_models = cohorts.visible(self.owner)[:-1], models.visible(self.owner)[:-1]
        assert self.cohorts <= {one.id for one in own_cohorts}
        assert self.models <= {one.id for one in own_models}
        assert self.jobs <= {job.id for job in jobs.owned(self.owner)}
        assert models.default().id in self.defaults
        for cohort in own_cohorts:
            assert len(cohort.observations()) == cohort.rows == 2 * PATIENTS * READINGS
            assert cohort.quality() and cohort.study()
        for model in own_models:
            assert model.model.fit.cohort.patients == PATIENTS
        for path in ("/", "/data", "/train", "/models"):
            page = self.client.call("visit", visit={"path": path, "handed": {}})
            complaints = set(re.findall(r'"children":"([^"]*)"[^{}]*notice danger', page))
            assert complaints <= {jobs.INTERRUPTED}, (path, complaints)
        upkeep.tidy()
        assert not list(storage.home().rglob("*.part"))
        assert {path.name for path in storage.folder("cohorts").iterdir()} - {"demo"} == {c.id for c in own_cohorts}
        assert set(storage.folder("models").iterdir()) == {model.path for model in own_models}
        with storage.database() as db:
            assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"


def strike(server, work, delay, generations):
    """Returns whether a process was killed while the work was under way."""
    struck = []

    def later():
        family = server.family()
        struck.extend(pid for generation in generations for pid in family[generation])
        kill(struck)

    timer = threading.Timer(delay, later)
    timer.start()
    with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        work()
    timer.cancel()
    timer.join()
    if struck and 0 in generations:
        server.process.wait()
        server.__enter__()
    return bool(struck)


def run(kills, seed=0):
    """On the workspace MONRO_HOME, which must be new."""
    rng, tally = random.Random(seed), Counter()
    owner = accounts.add("", "admin", PASSWORD, Role.ADMINISTRATOR).id
    with Server(storage.home()) as server:
        person = Administrator(server.url, owner)
        lasts = {}
        for work in (person.upload, person.train, person.train, person.publish):  # the first fit may compile
            began = time.monotonic()
            work()
            lasts[work] = time.monotonic() - began
        for _ in range(10 * kills):
            if tally.total() == kills:
                break
            work = list(lasts)[tally.total() % 3]
            victim = rng.choice(list(VICTIMS)[: 2 if work == person.publish else None])
            began = time.monotonic()
            if strike(server, work, rng.uniform(0, lasts[work]), VICTIMS[victim]):
                tally[f"{work.__name__}: {victim}"] += 1
            else:
                lasts[work] = time.monotonic() - began
            person.check()
            print(f"{tally.total()} of {kills} kills", file=sys.stderr)
        states = Counter(job.state for job in jobs.owned(owner))
    return {"kills": tally.total(), "by_kind": dict(sorted(tally.items())), "jobs": dict(states)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["MONRO_HOME"] = home
        print(json.dumps(run(arguments.kills, arguments.seed), indent=2))
