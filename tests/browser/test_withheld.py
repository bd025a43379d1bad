"""Pages withhold the numbers and verdicts that the data cannot support."""

import zipfile
from pathlib import Path

import msgspec
from browsing import JOB, audit, press
from networks import cohort, random_network
from playwright.sync_api import expect

from monro.model.forecast.record import Readings
from monro.model.model import CohortSummary, Fit, Model, Unidentified
from monro.model.settings import Settings
from monro.workspace import cohorts, validations

NETWORK = random_network(0, scale=0.1, spread=0.1, misread=0.05)


def test_scenario_gives_reason_and_no_number_for_never_given_therapy(visitor):
    findings = (Unidentified("V1", "s1", "never given"),)
    fit = Fit(Settings(), CohortSummary(10, 100, 500.0, ""), "exact", True, 1, unidentified=findings)
    page = visitor(model=Model(NETWORK, "learned", fit=fit))
    page.goto("/scenario")
    page.get_by_label("V0", exact=True).get_by_text("s2").click()
    for button, order in [("Compare a plan", "Start V1"), ("Another plan", "Stop V1")]:
        press(page, button)
        press(page, order)
    expect(page.get_by_role("row", name="Plan B")).to_be_visible()
    expect(page.locator(".scenario-result").first).to_contain_text("V1 was never given")
    expect(page.get_by_role("row", name="Plan A")).to_have_count(0)
    audit(page)
    page.get_by_label("V1", exact=True).get_by_text("s1").click()
    expect(page.locator("h1")).to_have_text("Not estimable from these records.")
    expect(page.get_by_text("of 100")).to_have_count(0)


def test_validation_shows_no_verdict_for_one_patient_and_opens_version_1_report(visitor):
    page = visitor(model=Model(NETWORK))
    stored = cohorts.save(page.owner, "One patient", NETWORK.study, cohort(NETWORK, 1, 96.0, {"V0": Readings(2)}))
    page.goto("/validation")
    press(page, "Validate")
    expect(page.locator("h1")).to_contain_text("too few patients or events", timeout=JOB)
    expect(page.get_by_role("row", name="A regression on recent readings")).not_to_contain_text(" to ")
    audit(page)

    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures/0.1.0/workspace.zip") as archive:
        released = archive.read(next(name for name in archive.namelist() if "/validation-" in name))
    (report,) = validations.finished(page.owner)
    (stored.folder / f"validation-{report.job.id}.json").write_bytes(released)
    page.reload()
    expect(page.locator("h1")).to_have_text(msgspec.json.decode(released)["verdict"]["headline"])
    expect(page.get_by_role("row", name="Stays as it is")).to_be_visible()
    expect(page.get_by_role("row", name="A regression on recent readings")).to_have_count(0)
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
