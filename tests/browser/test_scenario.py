import re
from dataclasses import replace

import pytest
from browsing import audit
from networks import random_network
from playwright.sync_api import expect

from monro.model.demo import demo_cohort, demo_model
from monro.model.demo.assumed import assumed_network
from monro.model.forecast.history import Record
from monro.model.forecast.outlook import outlook
from monro.model.forecast.scenario import Entry, Order, Plan, Scenario
from monro.model.model import Model
from monro.model.network import Family, Term
from monro.workspace import documents

ICP = "Intracranial pressure"


def pick(page, group, label):
    page.get_by_role("radiogroup", name=group, exact=True).get_by_text(label, exact=True).tap()


def tap(page, name):
    page.get_by_role("button", name=name).first.tap()


def about(answers):
    return f"about {round(100 * answers.at)}"


@pytest.fixture
def tablet(visitor):
    page = visitor("tablet")
    page.goto("/scenario")
    expect(page.get_by_text("Enter what you know")).to_be_visible()
    return page


def enter_icp(page, value="24"):
    page.get_by_label(ICP, exact=True).tap()
    page.keyboard.insert_text(value)
    expect(page.locator(".scenario-driver")).to_be_visible()  # the last part to arrive, so nothing moves after it


def test_from_an_empty_page_to_a_printed_comparison_by_touch(tablet):
    addresses = []
    tablet.on("request", lambda request: addresses.append(request.url))
    enter_icp(tablet, "23,7")
    pick(tablet, "Marshall CT class", "3")
    pick(tablet, "Sedation", "On")
    pick(tablet, "Common horizons in hours", "6")
    expect(tablet.get_by_role("button", name=f"{ICP}: 23.7 mmHg")).to_be_visible()
    expect(tablet.get_by_label("Horizon in hours")).to_have_value("6")
    for button, order in [("Compare a plan", "Start CSF drainage"), ("Another plan", "Stop sedation")]:
        tap(tablet, button)
        tap(tablet, order)
    expect(tablet.locator(".scenario-result")).to_have_count(2)
    lasting = float(tablet.get_by_label(re.compile("Start CSF drainage.*for how many")).input_value())
    now = {"HVICP": 23.7, "MarshallCTClassification": "3", "TILSedation": "1"}
    plan = Plan((Order("TILCSFDrainage", "1", 0, lasting),))
    usual, treated = (
        arm.forecast.answers for arm in outlook(demo_model(), Scenario(now, horizon=6, plans=(plan,))).arms
    )
    sentence = (
        rf"still monitored, {about(usual)} \(\d+ to \d+\) are above 20 mmHg in 6 hours. These numbers are invented"
    )
    expect(tablet.locator("h1")).to_have_text(re.compile(sentence))
    expect(tablet.get_by_alt_text(f"100 people, of whom {round(100 * usual.at)} are above")).to_be_visible()
    expect(tablet.get_by_role("row", name="Plan A")).to_contain_text(f"{round(100 * treated.at)} of 100")
    expect(tablet.locator(".scenario-effect").first).to_have_text(re.compile(r"about \d+ fewer \(\d+ to \d+\)"))
    audit(tablet)

    tablet.evaluate("() => { window.print = () => (window.printed = true) }")
    tap(tablet, "Print")
    assert tablet.evaluate("window.printed")
    assert len(re.findall(rb"/Type /Page\b", tablet.pdf(format="A4"))) == 1
    tablet.emulate_media(media="print")
    printed = tablet.locator("body").inner_text()
    for text in (
        f"{ICP}: 23.7 mmHg",
        "Unknown: ",
        "Demonstration",
        "not for a real patient",
        "Plan B",
        "Stop sedation",
    ):
        assert text in printed
    assert re.search(r"20\d\d", tablet.locator(".scenario-date").inner_text())
    assert not [address for address in addresses if "23.7" in address or "HVICP" in address]


def test_a_reason_opens_its_matrix_without_a_url_and_next_patient_clears_everything(tablet, server):
    enter_icp(tablet)
    pick(tablet, "Marshall CT class", "4")
    tap(tablet, "Marshall CT class: 4")
    expect(tablet.get_by_text("Rate ratios")).to_be_visible()
    assert tablet.url == f"{server}/"
    tablet.get_by_role("link", name="Scenario").tap()
    expect(tablet.get_by_label(ICP, exact=True)).to_have_value("24")
    expect(tablet.locator("h1 .range")).to_contain_text("to")
    tap(tablet, "Next patient")
    expect(tablet.get_by_text("Enter what you know")).to_be_visible()
    expect(tablet.get_by_label(ICP, exact=True)).to_have_value("")
    tablet.get_by_role("link", name="Explore").tap()
    expect(tablet.get_by_text("Intensity matrix", exact=True)).to_be_visible()
    expect(tablet.get_by_text("Rate ratios")).to_have_count(0)
    assert not documents.keys(tablet.owner, "scenario")


def test_a_saved_scenario_comes_back_for_its_owner_alone(tablet, visitor):
    enter_icp(tablet, "31")
    tablet.get_by_label("Threshold").fill("22")
    expect(tablet.locator("h1")).to_contain_text("above 22 mmHg")
    tap(tablet, "Saved")
    tablet.get_by_label("Name of the scenario").fill("<b>Bed</b> 4")
    tablet.get_by_role("button", name="Save", exact=True).tap()
    expect(tablet.get_by_text("Saved as")).to_be_visible()
    tablet.reload()
    tap(tablet, "Saved")
    tap(tablet, "<b>Bed</b> 4")
    expect(tablet.get_by_label(ICP, exact=True)).to_have_value("31")
    expect(tablet.get_by_label("Threshold")).to_have_value("22")
    other = visitor("tablet")
    other.goto("/scenario")
    tap(other, "Saved")
    expect(other.get_by_label("Name of the scenario")).to_be_visible()
    expect(other.get_by_text("Bed")).to_have_count(0)


def test_bad_input_replaces_the_numbers_and_a_long_run_is_marked(tablet):
    enter_icp(tablet)
    tap(tablet, "Compare a plan")
    tap(tablet, "Start mannitol at ≤2")
    lasting = tablet.get_by_label(re.compile("for how many"))
    lasting.fill("40")
    expect(tablet.get_by_text("longer than 95% of runs")).to_be_visible()
    lasting.fill("0")
    expect(tablet.get_by_role("alert")).to_contain_text("longer than 0")
    expect(tablet.locator(".scenario-tiles, .scenario-result, .icon-array")).to_have_count(0)
    tap(tablet, "Remove: Plan A")
    expect(tablet.locator(".icon-array")).to_be_visible()


def test_the_fullest_scenario_still_prints_on_one_page(tablet):
    study = demo_model().study
    orders = [Order(therapy.name, therapy.states[1], 0, 200) for therapy in study.with_role("therapy")]
    plans = tuple(Plan(tuple(orders[k : k + 2]), "held") for k in (0, 2, 4))
    earlier = tuple(Entry("HVICP", 22.0, ago) for ago in range(2, 26, 2))
    documents.put(tablet.owner, "scenario", "Full", Scenario({"HVICP": 12.0}, earlier, horizon=48, plans=plans))
    tablet.reload()
    tap(tablet, "Saved")
    tap(tablet, "Full")
    expect(tablet.get_by_role("button", name="The earlier course")).to_be_visible()
    assert len(re.findall(rb"/Type /Page\b", tablet.pdf(format="Letter"))) == 1


def test_an_effect_against_expectation_is_folded_away(visitor):
    network = assumed_network()
    sedation = network.study.index("TILSedation")
    terms = (Term(t.parents, 1 / t.factors) if t.parents == (sedation,) else t for t in network.families[0].terms)
    page = visitor("tablet", model=Model(replace(network, families=(Family(tuple(terms)), *network.families[1:]))))
    page.goto("/scenario")
    enter_icp(page)
    tap(page, "Compare a plan")
    tap(page, "Start sedation")
    expect(page.locator(".scenario-effect")).to_contain_text("not reliably estimable from these records")
    expect(page.get_by_text("What moves this forecast")).to_be_visible()
    expect(page.locator(".spinner")).to_have_count(0)
    expect(page.get_by_role("row", name="Plan A")).to_be_hidden()
    page.get_by_text("Show its numbers anyway").tap()
    expect(page.get_by_role("row", name="Plan A")).to_be_visible()


def test_a_large_model_with_other_variables_is_simulated_and_says_so(visitor):
    page = visitor("tablet", model=Model(random_network(0, (3,) * 20, scale=0.1)))
    page.goto("/scenario")
    pick(page, "V0", "s2")
    expect(page.locator("h1")).to_contain_text("are at “s1” or “s2” in 2 hours.")
    expect(page.get_by_text("Simulated from")).to_contain_text("no uncertainty")
    expect(page.get_by_role("button", name="V0: s2")).to_be_visible()
    expect(page.locator("h1")).not_to_contain_text("invented")


def test_earlier_readings_change_the_forecast_and_the_inferred_tendency(tablet):
    enter_icp(tablet, "18")
    for k, value in enumerate(("28", "27")):
        tap(tablet, "Earlier reading or therapy")
        tablet.get_by_role("button", name=ICP, exact=True).tap()
        expect(tablet.get_by_label(f"Earlier: {ICP}")).to_have_count(k + 1)
        tablet.get_by_label(f"Earlier: {ICP}").last.fill(value)
        expect(tablet.locator("#scenario-sheet")).to_contain_text(f"{value} mmHg, {2 * k + 2} hours ago")
    earlier = (Entry("HVICP", 28.0, 2), Entry("HVICP", 27.0, 4))
    expected, plain = (outlook(demo_model(), Scenario({"HVICP": 18.0}, one)).usual.answers for one in (earlier, ()))
    assert expected.at > plain.at + 0.05
    expect(tablet.locator("h1 strong")).to_have_text(about(expected))
    expect(tablet.locator("#scenario-inferred")).to_contain_text("tendency")
    expect(tablet.get_by_role("button", name="The earlier course")).to_be_visible()


def test_a_late_answer_never_replaces_a_newer_one(visitor):
    page, held = visitor("tablet", model=Model(random_network(0))), []

    def hold_back(route):
        late = '"V0":"s0"' in route.request.post_data
        held.append(route) if late else route.continue_()

    page.goto("/scenario")
    expect(page.get_by_text("Enter what you know")).to_be_visible()
    page.route("**/_dash-update-component*", hold_back)
    with page.expect_request(lambda request: '"V0":"s0"' in (request.post_data or "")):
        pick(page, "V0", "s0")
    pick(page, "V0", "s2")
    expect(page.get_by_role("button", name="V0: s2")).to_be_visible()
    with page.expect_response(lambda response: response.request == held[0].request):
        held[0].continue_()
    page.wait_for_timeout(500)
    expect(page.locator("#scenario-sheet")).to_contain_text("V0: s2")


def test_a_forecast_can_start_from_a_moment_of_a_cohort(tablet):
    expected = outlook(demo_model(), Scenario(), Record(demo_cohort(), "P0007", 20)).usual.answers
    tap(tablet, "Take a patient from a cohort")
    tablet.locator(".scenario-menu").get_by_role("button", name="Demonstration").tap()
    tablet.get_by_role("combobox", name="Patient in").fill("0007")
    tablet.get_by_role("option", name="P0007").tap()
    tablet.get_by_label("Hours into the record").fill("20")
    expect(tablet.locator("#scenario-sheet")).to_contain_text("Patient P0007 of “Demonstration”, 20 hours")
    expect(tablet.get_by_alt_text(f"of whom {round(100 * expected.at)} are above")).to_be_visible()
    tablet.get_by_label("Hours into the record").fill("900")
    expect(tablet.get_by_role("alert")).to_contain_text("was followed for")
