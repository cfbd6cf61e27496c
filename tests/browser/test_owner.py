"""A plain `toklab app` has one owner: the browser that opened the link that it printed."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from gradio_client import Client
from playwright.sync_api import expect

import toklab
from tests.browser.driving import add, card_names, chips, messages
from tests.support.loopback_hub import ALICE, LoopbackHub
from tests.support.resources import ROOT
from tests.support.serving import eventually, serving
from tests.support.visiting import Caller

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")
    toklab.load("bytes").add_tokens(["swordfish"]).save(folder / "secret")
    (folder / "browser.py").write_text("import sys; open('opened', 'w').write(sys.argv[1])")
    with LoopbackHub(folder) as hub:
        env = hub.env(token=ALICE) | {
            "TOKLAB_TOKENIZERS": "bytes",
            "BROWSER": f'"{sys.executable}" browser.py %s',
        }
        with serving(folder, "--open", env=env) as server:
            yield SimpleNamespace(server=server, hub=hub, secret=str(folder / "secret"))


def test_the_opened_browser_is_the_owner_and_no_link_holds_the_key(site, new_page):
    server, opened = site.server, site.server.folder / "opened"
    address = eventually(lambda: opened.exists() and opened.read_text())
    assert server.key not in address
    assert server.link in Path(url2pathname(urlsplit(address).path)).read_text()
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(address)
    expect(card_names(page)).to_have_count(1)
    add(page, site.secret)
    expect(card_names(page)).to_have_count(2)
    page.get_by_role("button", name="Copy link").click()
    expect(page.locator("[data-do=link]")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert server.key not in copied + page.url
    assert not page.context.cookies()

    another_tab = page.context.new_page()
    another_tab.goto(copied)
    expect(card_names(another_tab)).to_have_count(2)
    expect(another_tab.get_by_text("You are a guest")).to_have_count(0)

    guest = new_page()
    guest.goto(copied)
    expect(messages(guest)).to_contain_text("You are a guest here")
    expect(chips(guest).last).to_have_attribute("data-state", "failed")
    expect(card_names(guest)).to_have_text(["bytes"])


def test_without_the_key_no_path_opens_and_no_stored_token_pushes(site):
    push = {"Tokenizer to save": "bytes", "Hub repository": "alice/pushed"}
    with Caller(site.server.url) as guest:
        assert site.server.key not in guest.http.get("").text + guest.http.get("config").text
        assert "tl-card" not in guest.type("swordfish", site.secret)
        assert (
            "file" not in guest.press("workshop_archive", {"Tokenizer to save": site.secret}).news
        )
        assert "your own Hugging Face account" in guest.press("workshop_publish", push).text
    client = Client(site.server.url, verbose=False, token=False)
    reply = client.predict("swordfish", ["bytes", site.secret], api_name="/tokenize")
    client.close()
    assert [failure["tokenizer"] for failure in reply["failures"]] == ["secret"]
    assert ALICE not in {request.token for request in site.hub.requests}

    with Caller(site.server.link) as owner:
        assert "Pushed" in owner.press("workshop_publish", push).text
    assert "tokenizer.json" in site.hub.files("alice/pushed")


def test_a_notebook_shows_the_app_by_the_owners_link(site, new_page):
    env = site.hub.env() | {"TOKLAB_TOKENIZERS": "bytes", "PYTHONPATH": str(ROOT)}
    notebook = """
from jupyter_client.manager import run_kernel

with run_kernel() as kernel:
    kernel.execute("import toklab.app; toklab.app.launch()")
    while (message := kernel.get_iopub_msg(timeout=300))["msg_type"] != "display_data":
        assert message["msg_type"] != "error", message["content"]
    print(" ".join(message["content"]["data"]["text/html"].split()), flush=True)
    input()
"""
    # In a process of its own, since Playwright's event loop would be in the kernel client's way.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", notebook], env=env, **pipes) as running:
        page = new_page()
        page.goto(re.search(r'<iframe .*src="(.*?)"', running.stdout.readline())[1])
        expect(card_names(page)).to_have_count(1)
        add(page, site.secret)
        expect(card_names(page)).to_have_count(2)
        page.close()
        running.stdin.write("\n")
