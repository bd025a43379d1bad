"""Builds the Dash app and registers the pages. `server` is the WSGI application."""

from pathlib import Path

from dash import Dash, _dash_renderer

from monro.pages import account, card, data, explore, graph, learn, models, review, scenario, train, validation
from monro.pages.shell import frame, gate
from monro.workspace import jobs, upkeep

# In the order of the navigation.
PAGES = (
    explore.PAGE,
    scenario.PAGE,
    learn.PAGE,
    graph.PAGE,
    data.PAGE,
    train.PAGE,
    validation.PAGE,
    review.PAGE,
    models.PAGE,
    card.PAGE,
    account.PAGE,
)  # fmt: skip

# dash-mantine-components 3 requires React 19. Dash reads REACT_VERSION only at import, which may precede this module.
_dash_renderer._set_react_version("19.2.4")  # type: ignore[no-untyped-call]

app = Dash(
    __name__,
    title="Monro",
    update_title=None,
    assets_folder=str(Path(__file__).parent / "assets"),
    compress=True,
    health_endpoint="healthz",
    suppress_callback_exceptions=True,
    meta_tags=[{"name": "viewport", "content": "width=device-width, initial-scale=1"}],
)
app.index_string = app.index_string.replace("<html>", '<html lang="en">')
app.layout = frame.build(PAGES)
server = app.server
for page in PAGES:
    if page.routes:
        server.register_blueprint(page.routes)
gate.install(app)
upkeep.tidy()
jobs.resume()
