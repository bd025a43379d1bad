"""A server behind its public address, from its first administrator to a class of guests."""

import re
from pathlib import Path

import pytest
from browsing import follow, press, settle
from clients import PASSWORD, Server, free_port
from playwright.sync_api import expect

from monro.workspace import accounts, cohorts, upkeep
from monro.workspace.storage import database


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "server.log"


@pytest.fixture(scope="module")
def server_home(tmp_path_factory):
    return tmp_path_factory.mktemp("closed")


@pytest.fixture(scope="module")
def server(server_home, log):
    port = free_port()
    with log.open("w") as file, Server(server_home, port, file, MONRO_URL=f"http://127.0.0.1:{port}") as server:
        yield server.url


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def test_from_the_first_administrator_to_a_viewer_and_a_guest(visitor, log):
    admin = visitor()
    admin.goto("/account")
    admin.get_by_label("Token").fill(re.search(r"token: (\S+)", log.read_text())[1])
    for label, value in (("Name", "ann"), ("Password", PASSWORD), ("The same again", PASSWORD)):
        admin.get_by_label(label).fill(value)
    press(admin, "Create")
    admin.get_by_label("Name").fill("<b>bob</b>")
    admin.get_by_label("First password").fill(PASSWORD)
    press(admin, "Add")
    expect(admin.get_by_label("Role of <b>bob</b>")).to_have_value("viewer")

    viewer = visitor("tablet")
    viewer.goto("/learn#glossary=1")
    sign_in(viewer, "<b>bob</b>")
    expect(viewer.get_by_role("heading", name="Glossary")).to_be_visible()
    expect(viewer.locator("#navigation .modelling")).to_have_count(0)
    admin.get_by_label("Role of <b>bob</b>").select_option("modeller")
    expect(admin.get_by_text("<b>bob</b>: modeller")).to_be_visible()
    viewer.reload()
    expect(viewer.get_by_role("link", name="Train")).to_be_visible()

    viewer.get_by_role("button", name=re.compile(r"\d cases")).click()
    press(viewer, "Make a link")
    guest = visitor("phone")
    guest.goto(viewer.locator(".learn-address").inner_text())
    guest.get_by_label("Your guess").fill("an hour")
    press(guest, "Commit to it")
    expect(guest.get_by_text("Your guess: an hour")).to_be_visible()
    settle(guest)  # the guess is sent once, and not again with each redraw
    press(guest, "Next case")
    guest.get_by_label("Your guess").fill("a day")
    press(guest, "Commit to it")
    expect(guest.get_by_text("Your guess: a day")).to_be_visible()
    guest.goto("/scenario")
    expect(guest.get_by_text("Your guess: an hour")).to_be_visible()
    expect(guest.locator("#navigation a")).to_have_count(0)

    press(viewer, "Sign out")
    viewer.goto("/")
    expect(viewer.get_by_role("heading", name="Sign in")).to_be_visible()


def test_no_page_contacts_another_host_and_an_idle_one_leaves_the_screen(page):
    """The fixture fails on any request to another host, and on any breach of the content security policy."""
    from monro.app import PAGES

    upkeep.restore(max(Path(__file__).parents[1].glob("fixtures/*/workspace.zip")), replace=True)  # no page is empty
    cohort, urls = cohorts.visible(accounts.named("admin").id)[0], []
    page.on("request", lambda request: urls.append(request.url))
    page.clock.install()
    page.goto("/")
    sign_in(page, "admin")
    expect(page.get_by_text("Stays at").first).to_be_visible()
    inner = [f"/data#cohort={cohort.id}", "/learn#lesson=0", "/learn#patient=1"]
    for address in (*inner, *(one.path for one in PAGES)):
        follow(page, address)
        expect(page.get_by_role("alert")).to_have_count(0)
    follow(page, "/scenario")
    page.get_by_label("Pressure", exact=True).fill("24")
    expect(page.locator("#scenario-courses .main-svg").first).to_be_visible()
    assert not page.faults
    assert not [url for url in urls if "?" in url and not re.search(r"/assets/|\?(next=/|endId=[\w~-]+)$", url)]

    with database(write=True) as db:
        db.execute("UPDATE sessions SET seen = 0")
    page.clock.fast_forward(31_000)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.faults[:] = [fault for fault in page.faults if "401" not in fault]
