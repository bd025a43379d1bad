import re
from xml.etree import ElementTree

import pytest
from browsing import JOB, audit, press, settle
from networks import cohort, random_network
from playwright.sync_api import expect
from unidentified_cohort import NEVER_GIVEN, train_unidentified_model

from monro.model.files.study_file import parse_study
from monro.model.learning.train import train
from monro.model.model import Model
from monro.model.settings import Settings
from monro.workspace import cohorts, fitting, jobs, models

FIND = """(names) => {
  const host = document.getElementById("graph-canvas");
  const found = host?._cyreg?.cy.filter((e) => String(JSON.parse(e.id())) === String(names))[0];
  if (!found) return null;
  const box = host.getBoundingClientRect(), at = found.isNode() ? found.renderedPosition() : found.renderedMidpoint();
  return [box.x + at.x, box.y + at.y];
}"""


def place(page, *names):
    """Where a node or an edge is on the screen, once it is drawn."""
    page.wait_for_function(FIND, arg=list(names))
    settle(page)
    return page.wait_for_function(FIND, arg=list(names)).json_value()


def tap(page, *names):
    (page.touchscreen.tap if page.viewport_size["width"] < 1400 else page.mouse.click)(*place(page, *names))


def draw(page, parent, child):
    place(page, parent)
    press(page, "Draw edge")
    tap(page, parent)
    expect(page.get_by_text("Tap the effect")).to_be_visible()
    tap(page, child)


def select(page, *names):
    tap(page, *names)
    expect(page.locator("#graph-panel h2")).to_have_text(" → ".join(names))


def status(page):
    return page.locator("#graph-status")


def free_edge(study):
    return next((a, b) for a in study.names for b in study.names if a != b and (a, b) not in study.graph.present)


@pytest.fixture(scope="module")
def loaded():
    return Model(random_network(1, (3, 2, 2, 2), parents=1))


@pytest.fixture(scope="module")
def learned():
    network = random_network(3, parents=1, effect=1.2)
    observations = cohort(network, 60, 20)
    return train(network.study, observations, Settings(graph="keep", tendency="off")), observations


@pytest.fixture
def modeller(page, learned):
    """A person whose model came from their own cohort, and an edge that is truly in it."""
    model, observations = learned
    stored = cohorts.save(page.owner, "Ward", model.study, observations, synthetic=True)
    models.choose(page.owner, models.save(page.owner, "First fit", model, stored.id).id)
    return page, next(edge for edge in model.study.graph.present if edge[1] == "V0")


@pytest.mark.parametrize("size", ["desktop", "tablet"])
def test_drawing_undo_and_a_refusal(visitor, loaded, size):
    page, (parent, child) = visitor(size, model=loaded), free_edge(loaded.study)
    page.goto("/graph")
    draw(page, parent, child)
    expect(status(page)).to_contain_text(f"Added{parent} → {child}")
    place(page, parent, child)
    press(page, "Undo")
    expect(status(page)).not_to_contain_text("Added")
    page.keyboard.press("Control+Shift+z")
    expect(status(page)).to_contain_text("Added")
    draw(page, child, child)
    expect(page.get_by_text("a variable cannot be its own parent")).to_be_visible()


def test_drafts_are_private_survive_a_reload_and_are_not_shown_as_rates(visitor, loaded, withdrawn):
    one, other = visitor(), visitor()
    models.publish(one.owner, models.save(one.owner, "Shared", loaded).id)
    parent, added = next(a for a, b in loaded.study.graph.present if b == "V0"), free_edge(loaded.study)
    for page in (one, other):
        page.goto("/graph")
        page.get_by_text("Table", exact=True).click()
    one.get_by_role("row", name=f"{parent} → V0").get_by_role("button", name="Remove").click()
    other.locator("select[name=parent]").select_option(added[0])
    other.locator("select[name=child]").select_option(added[1])
    press(other, "Require edge")
    for page, own, foreign in ((one, f"Removed{parent}", "Added"), (other, f"Added{' → '.join(added)}", "Removed")):
        expect(status(page)).to_contain_text(own)
        page.reload()
        expect(status(page)).to_contain_text(own)
        expect(status(page)).not_to_contain_text(foreign)
    one.get_by_role("link", name="Explore").click()
    expect(one.get_by_text("The edits in your draft are not in it")).to_be_visible()
    expect(one.get_by_role("radiogroup", name=parent)).to_be_visible()


def test_an_edge_leads_into_explore_without_a_url(page):
    page.goto("/graph")
    tap(page, "TILMannitolDose", "HVICP")
    expect(page.locator("#graph-panel")).to_contain_text("draws water out of the brain")
    audit(page)
    press(page, "Compare these two in Explore")
    expect(page.get_by_text("Pinned, with Mannitol: Off")).to_be_visible()
    expect(page).to_have_url("/")


def test_a_dragged_node_stays_and_the_graph_exports(visitor, loaded):
    page = visitor(model=loaded)
    page.goto("/graph")
    x, y = place(page, "V0")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 90, steps=4)
    with page.expect_response(lambda response: "graph-drawn" in (response.request.post_data or "")):
        page.mouse.up()
    page.reload()
    assert place(page, "V0") == pytest.approx([x + 60, y + 90], abs=12)

    def exported(name):
        press(page, "Export")
        with page.expect_download() as saved:
            press(page, name)
        return saved.value.path().read_bytes()

    assert exported("Image with legend").startswith(b"\x89PNG")
    assert parse_study(exported("Study file").decode()) == loaded.study
    edges = ElementTree.fromstring(exported("GraphML")).findall(".//{*}edge")
    assert {(edge.get("source"), edge.get("target")) for edge in edges} == set(loaded.study.graph.present)
    assert exported("DOT").count(b"->") == len(edges)


def test_a_removed_true_edge_is_worse_and_a_refit_changes_explore(modeller):
    page, (parent, child) = modeller
    page.goto("/")
    expect(page.get_by_role("radiogroup", name=parent)).to_be_visible()
    before = page.locator("#explore-reading").inner_text()
    page.get_by_role("link", name="Graph").click()
    select(page, parent, child)
    page.keyboard.press("Delete")
    expect(status(page)).to_contain_text("Preview: worse")
    expect(page.locator("#graph-suggested")).to_contain_text(re.compile(f"suggest{parent} → {child}.*?Add"))
    expect(page.locator("#graph-panel")).to_contain_text("Mean staySavedPreview", timeout=JOB)
    page.get_by_role("button", name="Refit").click()
    expect(page.locator("#model-name")).to_contain_text("Ward, refit 1Synthetic", timeout=JOB)
    expect(status(page)).to_contain_text(f"Compared with First fit:Removed{parent} → {child}")
    press(page, "Open in Explore")
    expect(page.get_by_text("It has no parents")).to_be_visible()
    assert page.locator("#explore-reading").inner_text() != before
    assert "First fit" in [stored.name for stored in models.visible(page.owner)]


def test_discover_finds_a_true_edge_again_unless_it_is_forbidden(modeller, learned):
    page, forbidden = modeller
    removed = max((e for e in learned[0].fit.edges if e.child != "V0"), key=lambda e: e.log_bayes_factor)
    page.goto("/graph")
    for edge, edit in ((forbidden, "Forbid"), ((removed.parent, removed.child), "Remove")):
        select(page, *edge)
        page.locator("#graph-panel").get_by_role("button", name=edit, exact=True).click()
        expect(status(page)).to_contain_text(" → ".join(edge))
    page.get_by_role("button", name="Discover").click()
    expect(page.locator("#graph-progress")).to_contain_text("Ward, search 1")
    page.goto("about:blank")  # the job needs no page
    while jobs.owned(page.owner, fitting.FIT)[0].active:
        page.wait_for_timeout(200)
    page.goto("/")
    press(page, "Use it")
    expect(page.locator("#model-name")).to_contain_text("Ward, search 1")
    page.get_by_role("link", name="Graph").click()
    expect(status(page)).to_contain_text(f"Added{removed.parent} → {removed.child}")
    assert forbidden not in models.chosen(page.owner).model.study.graph.present


def test_a_model_from_nothing(visitor, loaded):
    page = visitor(model=loaded)
    page.goto("/graph")

    def fill(button, fields):
        for label, text in fields.items():
            page.get_by_label(label).fill(text)
        with page.expect_response(lambda response: "graph-drawn" in (response.request.post_data or "")):
            press(page, button)

    press(page, "Build a new model from nothing")
    fill("Begin", {"Name of the model": "Lesson", "Name of the variable": "Pain", "States": "Mild, Severe"})
    fill("State these stays", {"Stay in Mild": "4", "Stay in Severe": "2"})
    press(page, "Variable")
    fill("Add variable", {"Name of the variable": "Drug", "States": "Off, On"})
    expect(status(page)).to_contain_text("State the typical stays of:Drug")
    fill("State these stays", {"Stay in Off": "10", "Stay in On": "1"})
    draw(page, "Drug", "Pain")
    fill("State these ratios", {"Severe → Mild": "4"})
    press(page, "Save as a new model")
    expect(page.locator("#model-name")).to_contain_text("LessonStated, not learned")
    page.get_by_role("link", name="Explore").click()
    page.get_by_role("radiogroup", name="Pain now").get_by_text("Severe").click()
    expect(page.locator("h1")).to_contain_text("about 2 h")
    page.get_by_role("radiogroup", name="Drug").get_by_text("On").click()
    expect(page.locator("h1")).to_contain_text("about 30 min")
    expect(page.locator("#explore-reading")).to_contain_text("Stated, not learned")


def test_thirty_variables_stay_usable(visitor):
    model = Model(random_network(2, (2,) * 30))
    page = visitor(model=model)
    page.goto("/graph")
    select(page, "V17")
    assert page.evaluate("document.getElementById('graph-canvas')._cyreg.cy.zoom()") > 0.65
    draw(page, *free_edge(model.study))
    expect(status(page)).to_contain_text("Added")


def test_edge_panel_withholds_unidentified_ratios(visitor):
    page = visitor(model=train_unidentified_model())
    page.goto("/graph")
    select(page, "Drain", "ICP")
    expect(page.locator("#graph-panel figure")).to_have_count(1)
    select(page, "Mannitol", "ICP")
    expect(page.locator("#graph-panel")).to_contain_text(NEVER_GIVEN)
    expect(page.get_by_label("mid → low")).to_have_attribute("placeholder", "")
    expect(page.locator("#graph-panel figure")).to_have_count(0)
