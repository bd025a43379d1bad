"""Takes the guides' screenshots by walking through their worked cases, on a fresh workspace.

PYTHONPATH=benchmarks:tests python docs/screenshots.py [clinician] [teacher] [data_manager]
"""

import io
import sys
import tempfile
from pathlib import Path

from browsing import JOB, follow, launch, pick, press, settle
from clients import Server
from PIL import Image
from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).with_name("images")


def shoot(page, name, part=None, height=None):
    """Of one part, or of the top of the page. A palette keeps the file small."""
    page.mouse.move(0, 0)
    page.evaluate("() => { document.activeElement.blur(); scrollTo(0, 0) }")
    settle(page)
    size = page.viewport_size | ({"height": height} if height else {})
    clip = page.locator(part).bounding_box() if part else {"x": 0, "y": 0, **size}
    image = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))).convert("RGB")
    image.quantize(256, kmeans=1).save(IMAGES / f"{name}.png", optimize=True)


def clinician(page):
    follow(page, "/")
    shoot(page, "explore", height=862)
    press(page, "Show the effects over time")
    page.locator(".explore-effect").first.wait_for()
    shoot(page, "effects", ".explore-effects")
    follow(page, "/scenario")
    page.get_by_label("Intracranial pressure", exact=True).fill("24")
    pick(page, "Marshall CT class", "2")
    pick(page, "Sedation", "On")
    page.locator(".scenario-driver").first.wait_for()
    shoot(page, "scenario", height=690)
    press(page, "Compare a plan")
    press(page, "Start CSF drainage")
    page.locator(".scenario-result").wait_for()
    shoot(page, "plan", ".scenario-acting")


def teacher(page):
    follow(page, "/learn#lesson=1")
    press(page, "Fewer")
    shoot(page, "lesson", height=560)
    follow(page, "/learn#patient=1")
    pick(page, "Sedation", "On")
    pick(page, "CSF drainage", "On")
    pick(page, "Mannitol", "≤2")
    press(page, "Skip to the end")
    shoot(page, "debrief", ".learn-split > :last-child")
    press(page, "Learn")
    press(page, "Four invented patients", exact=False)
    press(page, "Show to the room")
    press(page, "Show the answer")
    shoot(page, "case", height=690)


def data_manager(page):
    follow(page, "/data")
    press(page, "Try the example")
    page.get_by_text("One thing to settle").wait_for()
    shoot(page, "mapping", height=720)
    press(page, "For the patient (g)")
    press(page, "Import")
    page.get_by_text("What became of every row").wait_for()
    shoot(page, "report", height=760)
    press(page, "Train a model")
    press(page, "Start training")
    press(page, "Validate")
    page.get_by_label("Hold out").select_option(label="2 folds of patients")
    press(page, "Validate")
    page.get_by_text("with all learning redone in each").wait_for()
    shoot(page, "validation", height=700)


def main():
    guides = {guide.__name__: guide for guide in (clinician, teacher, data_manager)}
    with tempfile.TemporaryDirectory() as home, Server(home) as server, sync_playwright() as playwright:
        size = {"width": 1360, "height": 900}
        page = launch(playwright).new_page(base_url=server.url, viewport=size, reduced_motion="reduce")
        page.set_default_timeout(2 * JOB)
        page.goto("/card")
        settle(page)
        for name in sys.argv[1:] or guides:
            guides[name](page)


if __name__ == "__main__":
    main()
