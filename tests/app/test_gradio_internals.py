"""What the app needs of Gradio beyond its documented interface. See also the browser's tests."""

import re
import tomllib
from pathlib import Path

import gradio as gr
import pytest
from gradio.routes import App
from starlette.testclient import TestClient

from tests.support.resources import ROOT
from toklab import ToklabError
from toklab.app import gradio_internals
from toklab.app.ui.theme import STATIC

FRONTEND = Path(gr.__file__).parent / "templates" / "frontend"


@pytest.fixture(scope="module")
def blocks():
    with gr.Blocks(analytics_enabled=False) as blocks:
        blocks.box = gr.Textbox()
        blocks.box.change(str.upper, blocks.box, blocks.box, api_name="shown", queue=False)
        blocks.box.submit(str.lower, blocks.box, blocks.box, api_name="hidden")
    blocks.served = App.create_app(blocks)
    return blocks


def test_only_the_tested_versions_install_and_start(monkeypatch):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert f"gradio=={gradio_internals.TESTED[-1]}" in project["dependencies"]
    gradio_internals.check_version()
    monkeypatch.setattr(gr, "__version__", "6.99.0")
    with pytest.raises(ToklabError, match=r"not been tested with Gradio 6\.99\.0.*pip install"):
        gradio_internals.check_version()


def test_a_component_s_id_is_that_in_the_page_s_configuration(blocks):
    ids = {part["type"]: part["id"] for part in blocks.get_config_file()["components"]}
    assert gradio_internals.component_id(blocks.box) == ids["textbox"]


def test_events_leave_the_public_api(blocks):
    gradio_internals.hide_events(blocks, but=("shown",))
    assert list(blocks.get_api_info()["named_endpoints"]) == ["/shown"]


def test_a_session_is_forgotten(blocks):
    state = blocks.state_holder["session"]
    gradio_internals.forget_session(blocks, "session")
    assert blocks.state_holder["session"] is not state


def test_event_data_is_an_object_or_empty():
    assert gradio_internals.event_data(gr.EventData(None, {"page": 2})) == {"page": 2}
    assert gradio_internals.event_data(gr.EventData(None, "text")) == {}


def test_the_routes_that_the_page_calls_answer(blocks):
    http = TestClient(blocks.served)
    assert "app_id" in http.get(gradio_internals.PING).json()
    event = {"data": ["tea"], "fn_index": 0, "session_hash": "page"}
    assert http.post(gradio_internals.PAGE_REQUEST, json=event).json()["data"] == ["TEA"]
    refused = http.get(gradio_internals.DOWNLOAD + __file__)
    assert (refused.status_code, "File not allowed" in refused.text) == (403, True)


def test_gradio_s_front_end_has_every_class_and_event_that_the_page_names():
    styles = "".join(file.read_text(encoding="utf-8") for file in STATIC.glob("*.css"))
    selectors = re.sub(r"/\*.*?\*/|\{[^{}]*\}", " ", styles, flags=re.DOTALL)
    scripts = "".join(file.read_text(encoding="utf-8") for file in STATIC.glob("*.js"))
    queries = re.findall(
        r"(?:querySelector|querySelectorAll|closest|matches)\W+?[\"`](.*?)[\"`]", scripts
    )
    classes = re.findall(r"\.(?!tl-|toklab|gradio\.)([a-z][\w-]+)", " ".join([selectors, *queries]))
    events = [gradio_internals.FOR_SCRIPTS[key] for key in ("scriptFailed", "frameReady")]
    wanted = {*classes, *events, "common.upload"}
    assert {"wrap-inner", "token-remove", "cm-editor"} < wanted
    for file in [
        FRONTEND / "index.html",
        *FRONTEND.glob("assets/*.css"),
        *FRONTEND.glob("assets/*.js"),
    ]:
        text = file.read_text(encoding="utf-8")
        wanted = {name for name in wanted if name not in text}
    assert not wanted
