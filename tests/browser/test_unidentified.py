"""Pages give a reason, and no number, for an unidentified effect; and mark a relabelling model."""

from dataclasses import replace

import numpy as np
import pytest
from browsing import audit, follow, pick, press, settle
from networks import random_network
from playwright.sync_api import expect
from unidentified_cohort import INSEPARABLE, NEVER_GIVEN, NEVER_STOPPED, train_unidentified_model

from monro.model.model import Model
from monro.workspace import models


@pytest.fixture(scope="module")
def model():
    return train_unidentified_model()


def test_explore_withholds_unidentified_configurations(visitor, model):
    page = visitor(model=model)
    page.goto("/#variable=ICP&parents.Sedation=off&parents.Ventilation=off")
    figures, reading = page.locator("#explore-reading figure"), page.locator("#explore-reading")
    expect(figures).to_have_count(3)
    expect(reading).to_contain_text(NEVER_STOPPED)
    press(page, "Pin to compare")
    pick(page, "Sedation", "on")
    expect(reading).to_contain_text(f"No estimate. {INSEPARABLE}")
    expect(figures).to_have_count(0)
    audit(page)
    pick(page, "Ventilation", "on")
    expect(page.locator("#explore-comparison")).to_contain_text("Rate ratios")
    follow(page, "/#variable=ICP&parents.Mannitol=off&pinned.Mannitol=on")
    expect(page.locator("#explore-comparison")).to_contain_text(NEVER_GIVEN)
    expect(page.locator("#explore-comparison figure")).to_have_count(0)


def test_comparison_withholds_unidentified_ratios(visitor, model):
    page = visitor(model=model)
    other = models.save(page.owner, "Other model", model)
    page.goto("/models")
    page.get_by_label("Compare with").select_option(other.id)
    page.get_by_label("Rate ratios of").select_option(label="ICP, with Fluids on against off")
    expect(page.locator("#models-comparison").get_by_text(NEVER_STOPPED)).to_have_count(2)
    expect(page.locator("#models-comparison figure")).to_have_count(0)


def test_relabelling_model_is_marked_on_every_page(visitor):
    table = np.array([[1, 0, 0], [0.85, 0.15, 0], [0, 0, 1]])
    page = visitor(model=Model(replace(random_network(0, misread=0.1), misread={0: table})))
    page.goto("/")
    settle(page)
    for link in page.locator("#navigation a").evaluate_all("links => links.map((link) => link.pathname).reverse()"):
        follow(page, link)
        expect(page.get_by_role("alert").first).to_contain_text("in 85% of readings. Its rates and forecasts")
