"""The data manager's afternoon: import, train, keep, publish."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from browsing import JOB, audit, drop, follow, press
from networks import cohort, random_network
from playwright.sync_api import expect

from monro.model.files.load import load_model
from monro.model.forecast.record import Readings
from monro.model.model import Model
from monro.workspace import cohorts, models


def download(page, control, folder):
    with page.expect_download() as saved:
        control.click()
    saved.value.save_as(path := folder / saved.value.suggested_filename)
    return path


def train(page):
    press(page, "Start training")
    expect(page.get_by_role("button", name="Cancel").or_(page.get_by_text("is ready"))).to_be_visible()
    page.reload()
    expect(page.get_by_text("is ready")).to_be_visible(timeout=JOB)
    return models.visible(page.owner)[0]


def compute_upward_drift(network, parents):
    """Return the mean log ratio of the rate up to the rate down, over the edges between ICP's bands."""
    rates = network.matrix("HVICP", parents).values
    return float(np.log(np.diag(rates, 1) / np.diag(rates, -1)).mean())


def test_from_a_dirty_export_to_a_published_model(page, visitor, withdrawn, tmp_path):
    page.goto("/data")
    zipfile.ZipFile(download(page, page.get_by_role("link", name="Download it"), tmp_path)).extractall(tmp_path)
    drop(page, *tmp_path.glob("*.csv"))
    expect(page.get_by_text("CENTER-TBI daily therapy")).to_be_visible()
    press(page, "For the patient (g)")
    press(page, "Import")
    expect(page.get_by_role("heading", name="What became of every row")).to_be_visible(timeout=JOB)
    fates = pd.read_csv(download(page, page.get_by_role("button", name="All the row numbers"), tmp_path))
    assert set(fates["fate"]) == {"kept", "merged", "set aside"}
    expect(page.get_by_text("Each ribbon is as wide")).to_be_visible(timeout=JOB)
    audit(page)
    press(page, "Next")
    expect(page.get_by_text("Intracranial pressure, patient 002")).to_be_visible()

    press(page, "Train a model")
    page.get_by_text("Expert settings").click()
    page.get_by_label("Fit the outcome as").select_option("bands")  # numbers with daily answers take minutes
    network = train(page).model.network
    audit(page)
    shifts = {
        (therapy.name, state): compute_upward_drift(network, {therapy.name: state}) - compute_upward_drift(network, {})
        for therapy in network.study.with_role("therapy")
        for state in therapy.states[1:]
    }
    assert len(shifts) == 7
    assert max(shifts.values()) < 0, shifts  # in the physiology behind the export, every therapy lowers ICP

    press(page, "Validate")
    expect(page.get_by_text("You have not validated “Synthetic example, fit 1”")).to_be_visible()
    assert models.chosen(page.owner).name == "Synthetic example, fit 1"
    follow(page, "/models")
    press(page, "Publish as everyone's default")
    expect(page.get_by_role("button", name="Roll back")).to_be_visible()
    colleague = visitor("tablet")
    colleague.goto("/")
    expect(colleague.locator("#model-name")).to_contain_text("Synthetic example, fit 1")
    expect(colleague.locator("#model-name .badge")).to_have_text("Synthetic")
    expect(colleague.get_by_role("heading", level=1)).to_contain_text("mmHg for about")
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#model-name")).to_contain_text("Demonstration")


def test_cav_from_upload_to_msms_rates(page, reference):
    page.goto("/data")
    drop(page, reference / "msm" / "cav.csv")
    press(page, "Details of the variable state")
    for jump in ("Jump from 1 to 3", "Jump from 3 to 1"):
        press(page, jump)
        expect(page.get_by_role("button", name=jump)).to_have_attribute("aria-pressed", "false")
    press(page, "Details of state")
    page.get_by_label("States with an exact time").fill("4")
    press(page, "Import")  # without leaving the field first
    press(page, "Train a model", timeout=JOB)
    page.get_by_text("Expert settings").click()
    page.get_by_label("Prior").select_option("none")
    model = train(page).model
    assert model.fit.log_likelihood == pytest.approx(-1984.3989, abs=0.01)
    expected = pd.read_csv(reference / "msm" / "cav-death" / "expected.csv")["rate"].tolist()
    assert model.network.matrix("state", {}).rates == pytest.approx(expected, rel=0.02)


def test_correcting_a_mapping_and_changing_the_study(page, tmp_path):
    (path := tmp_path / "ward.csv").write_text(
        "Fall;Date;Time;ICP;<b>Pupils</b>\n007;03/04/2026;08:00;21,5;both\n007;04/04/2026;08:00;77;<i>one</i>\n"
    )
    page.goto("/data")
    drop(page, path)
    preview = page.locator("#import-preview")
    press(page, "03/04 is 3 April")
    press(page, "Fall")
    expect(preview).to_contain_text("20–25")
    page.get_by_label("Intracranial pressure: cut points").fill("15, 22, 25")
    page.keyboard.press("Enter")
    expect(preview).to_contain_text("15–22")
    page.get_by_label("Add a column").select_option("<b>Pupils</b>")
    expect(preview).to_contain_text("<i>one</i>")
    page.reload()
    press(page, "Details of Intracranial pressure")
    page.get_by_label("Codes for missing").fill("77")
    page.keyboard.press("Tab")
    expect(preview).to_contain_text("Intracranial pressure: no value")
    audit(page)
    press(page, "Import")
    expect(page.locator("#data-timeline")).to_contain_text("<b>Pupils</b>", timeout=JOB)
    stored = cohorts.visible(page.owner)[0]
    assert stored.study().names == ("HVICP", "<b>Pupils</b>") and stored.rows_of("007")["start"].tolist() == [0, 0, 24]
    page.get_by_text("Delete the cohort", exact=True).click()
    press(page, "Yes, delete the cohort")
    expect(page.get_by_text("Bring your unit's export")).to_be_visible()
    assert len(cohorts.visible(page.owner)) == 1


def test_a_cancelled_fit_and_a_wrong_file_store_nothing(page, tmp_path):
    (path := tmp_path / "scan.xlsx").write_bytes(b"not a workbook")
    page.goto("/train")
    press(page, "Start training")
    press(page, "Cancel")
    expect(page.get_by_text("was cancelled")).to_be_visible()
    for address in ("/data", "/models"):
        follow(page, address)
        drop(page, path)
        expect(page.get_by_role("alert").filter(has_text="scan.xlsx")).to_contain_text("it is damaged")
        expect(page.locator("[data-status]")).to_have_count(0)
    assert all(stored.owner != page.owner for stored in (*models.visible(page.owner), *cohorts.visible(page.owner)))


def test_two_models_are_tested_on_a_cohort(visitor):
    truth = random_network(0, scale=0.1)
    page = visitor(model=Model(truth))
    cohorts.save(page.owner, "Ward", truth.study, cohort(truth, 10, 8.0, {"V0": Readings(1)}))
    models.save(page.owner, "Restless", Model(random_network(1, scale=5)))
    page.goto("/models")
    press(page, "Test")
    expect(page.get_by_text("“Test model” foresees the readings better.")).to_be_visible(timeout=JOB)


def test_loading_comparing_renaming_and_deleting(visitor, tmp_path):
    page = visitor(model=Model(random_network(0, parents=1)))
    page.goto("/models")
    table = download(page, page.get_by_role("button", name="Rates table", exact=True), tmp_path)
    exported = download(page, page.get_by_role("button", name="causal-hub", exact=True), tmp_path)
    assert load_model(exported).study.names == ("V0", "V1", "V2")
    drop(page, table)
    press(page, "Per day")
    expect(page.get_by_text("The graphs are the same.")).to_be_visible()
    expect(page.locator("#models-comparison figure")).to_have_count(2)
    audit(page)
    assert models.visible(page.owner)[0].model.study.time_unit == "days"
    page.get_by_text("Rename").click()
    page.get_by_label("Name", exact=True).fill("<b>Mine</b>")
    press(page, "Save the name")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Mine</b>")
    page.get_by_text("Delete", exact=True).click()
    press(page, "Yes, delete")
    expect(page.get_by_text("<b>Mine</b>")).to_have_count(0)
