"""Models of numbers on every page: from Train to Explore and Scenario, and through Graph and Validation."""

import re

import pytest
from browsing import JOB, audit, follow, press
from numeric_cohort import STUDY_TOML, simulate_rows
from playwright.sync_api import expect

from monro.model.files.study_file import parse_study
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Scenario
from monro.model.learning.train import train
from monro.model.records.observations import from_rows
from monro.model.settings import Settings
from monro.workspace import cohorts, models

STUDY = parse_study(STUDY_TOML)


@pytest.fixture(scope="module")
def observations():
    return from_rows(simulate_rows())


@pytest.fixture(scope="module")
def numeric_model(observations):
    return train(STUDY, observations, Settings(graph="keep"))


@pytest.fixture
def modeller_page(page, observations, numeric_model):
    """A page whose active model is `numeric_model`, fitted to a cohort of the same owner."""
    cohort = cohorts.save(page.owner, "Ward", STUDY, observations, synthetic=True)
    models.choose(page.owner, models.save(page.owner, "Numeric fit", numeric_model, cohort.id).id)
    return page


def test_model_trained_on_numbers_opens_in_explore_and_scenario(page, observations):
    cohorts.save(page.owner, "Ward", STUDY, observations, synthetic=True)
    page.goto("/train")
    press(page, "Start training")
    expect(page.get_by_text("is ready")).to_be_visible(timeout=JOB)
    expect(page.locator("#train-fits")).to_contain_text(re.compile(r"Numbers\d+ hidden levels"))
    press(page, "Open in Explore")
    expect(page.locator("#explore-reading")).to_contain_text(re.compile(r"readings 1\sh apart, with all patients"))
    expect(page.locator("figure")).to_have_count(3)
    press(page, "Show the effects over time")
    drug_panel = page.locator(".explore-effect", has_text="Drug")
    expect(drug_panel).to_contain_text(re.compile(r"Kept on: [3-6]\.\d mmHg lower \(\d\.\d to \d\.\d\)"))
    expect(drug_panel.locator(".main-svg").first).to_be_visible()
    audit(page)

    follow(page, "/scenario")
    page.get_by_label("Threshold").fill("22")
    model, counts = models.chosen(page.owner).model, []
    for reading in (21.0, 25.0):  # both are in the band 20-25
        counts.append(round(100 * outlook(model, Scenario({"ICP": reading}, above=22.0)).usual.answers.at))
        page.get_by_label("ICP", exact=True).fill(f"{reading:g}")
        expect(page.get_by_role("button", name=f"ICP: {reading:g} mmHg")).to_be_visible()
        expect(page.locator("h1")).to_contain_text(re.compile(rf"about {counts[-1]} \(.*\) are above 22 mmHg"))
    assert counts[1] > counts[0] + 10
    expect(page.locator(".scenario-band")).to_have_count(0)


def test_preview_then_refit_as_bands(modeller_page):
    page = modeller_page
    page.goto("/graph")
    page.get_by_text("Table", exact=True).click()
    press(page, "Drug → ICP")
    page.get_by_role("row", name="Drug → ICP").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("What changes for ICP")).to_be_visible(timeout=JOB)
    expect(page.locator("#graph-status")).to_contain_text("Preview: worse")
    page.get_by_text("Expert settings").click()
    page.get_by_label("Fit the outcome as").select_option("bands")
    press(page, "Refit", exact=False)
    expect(page.get_by_text("Now using")).to_be_visible(timeout=JOB)
    assert models.chosen(page.owner).model.levels is None
    follow(page, "/models")
    expect(page.get_by_role("row", name="Outcome modelled as")).to_contain_text(re.compile(r"Bands.*Numbers"))
    expect(page.get_by_text("log-likelihoods cannot be compared")).to_be_visible()


def test_stating_a_rate_warns_that_the_model_becomes_banded(modeller_page):
    page = modeller_page
    page.goto("/graph")
    page.get_by_text("Table", exact=True).click()
    press(page, "Drug → ICP")
    page.get_by_text("State its effect yourself").click()
    page.get_by_label("20-25 → 15-20").fill("3")
    press(page, "State these ratios")
    expect(page.locator("#graph-status")).to_contain_text("It will be a model of bands.")
    press(page, "Save as a new model")
    expect(page.get_by_text("Now using")).to_be_visible()
    assert models.chosen(page.owner).model.levels is None
    follow(page, "/scenario")
    expect(page.get_by_role("radiogroup", name="Threshold")).to_be_visible()
    for reading, band in (("20", "15-20 mmHg"), ("20.1", "20-25 mmHg")):
        page.get_by_label("ICP", exact=True).fill(reading)
        expect(page.locator(".scenario-band")).to_have_text(band)
        expect(page.get_by_role("button", name=f"ICP: {band}")).to_be_visible()


def test_validation_review_and_card(modeller_page):
    page = modeller_page
    page.goto("/validation")
    page.get_by_label("Hold out").select_option(label="2 folds of patients")
    press(page, "Validate")
    expect(page.get_by_text("with all learning redone in each")).to_be_visible(timeout=JOB)
    audit(page)
    press(page, "Review them")
    expect(page.locator("#review-main .main-svg").first).to_be_visible()
    follow(page, "/card")
    expect(page.locator(".model-card")).to_contain_text("A model of numbers")
    expect(page.locator(".model-card")).to_contain_text("Brier skill")
    expect(page.locator(".model-card")).not_to_contain_text("Memoryless")
