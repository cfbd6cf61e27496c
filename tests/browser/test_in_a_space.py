"""The app as the Hub embeds it: in another site's frame, as tall as its content, no storage."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import toklab
from tests.browser.driving import card_names, chips, messages, open_tab, text_file, upload
from tests.support.loopback_hub import ALICE, BOB, LoopbackHub
from tests.support.serving import serving
from tests.support.space_page import BLOCK_STORAGE, SIGN, SpacePage
from tests.support.visiting import Caller

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("space")
    toklab.load("bytes").save(folder / "saved")
    with LoopbackHub(folder) as hub, SpacePage() as around:
        hub.seed("bob/private", folder / "saved", private=True)
        env = hub.env(token=ALICE) | around.env | {"TOKLAB_TOKENIZERS": "bytes"}
        with serving(folder, "--host", "127.0.0.1", env=env) as server:
            around.app = server.url
            yield SimpleNamespace(server=server, hub=hub, url=around.url, folder=folder)


@pytest.fixture
def embedded(space, new_page):
    """The Hub's page and the app's frame in it, opened at a link's `#…`."""

    def go(address=""):
        page = new_page(height=600, permissions=["clipboard-read", "clipboard-write"])
        page.context.route(re.compile("^https://"), lambda route: route.abort())
        page.context.add_init_script(BLOCK_STORAGE)
        page.goto(space.url + address)
        frame = page.frame_locator("iframe")
        expect(chips(frame).first).to_be_visible()
        return page, frame

    return go


def test_messages_stay_in_sight_while_the_page_around_scrolls(embedded):
    page, frame = embedded("#tab=compare&view=pie")
    expect(frame.locator("#tl-compare-bars .tl-bars-line")).to_have_count(1)
    page.wait_for_function("document.querySelector('iframe').offsetHeight > 800")
    for scrolled in (0, 150, 10_000, 0):
        page.evaluate("(y) => scrollTo(0, y)", scrolled)
        expect(messages(frame).get_by_text("not a choice")).to_be_in_viewport(ratio=1)


def test_signing_in_keeps_the_work_and_pushes_as_the_visitor(space, embedded):
    _, frame = embedded("#t=bytes&t=bob/private")
    expect(chips(frame).last).to_have_attribute("data-state", "failed")
    expect(frame.locator("#tl-tokens")).to_contain_text("bob/private is private")
    expect(frame.locator("body")).not_to_contain_text(re.compile("hf auth|HF_TOKEN"))
    frame.locator("#tl-text textarea").fill("my own words")
    frame.get_by_label("Tokenizer files").set_input_files(list((space.folder / "saved").iterdir()))
    expect(card_names(frame)).to_have_count(2)
    mine = card_names(frame).last.inner_text()

    frame.get_by_role("button", name="Sign in").click()
    expect(frame.get_by_role("button", name="Sign out (bob)")).to_be_visible()
    expect(card_names(frame)).to_have_text(["bytes", "bob/private", mine])
    expect(frame.locator("#tl-text textarea")).to_have_value("my own words")
    with Caller(space.server.url) as stranger:
        assert "tl-card" not in stranger.type("tea", "bob/private")

    open_tab(frame, "Workshop")
    take = frame.locator("#tl-workshop-take")
    take.get_by_label("Tokenizer to save").fill(mine)
    take.get_by_label("Hub repository").fill("bob/made")
    take.get_by_role("button", name="Push to the Hub").click()
    expect(take).to_contain_text(f"Pushed to the private repo bob/made: the tokenizer {mine},")
    assert {request.token for request in space.hub.requests} == {None, BOB}

    frame.get_by_role("button", name="Sign out").click()
    expect(chips(frame).nth(1)).to_have_attribute("data-state", "failed")
    expect(frame.get_by_role("button", name="Sign in")).to_be_visible()


def test_a_sign_in_link_from_elsewhere_hands_over_no_token(space, new_page):
    with Caller(space.server.url) as stranger:
        exposed = {
            n for n, event in stranger.events.items() if event["api_visibility"] != "private"
        }
        assert exposed == {"tokenize", "compare", "chat"}
        link = space.server.url + stranger.ask("workspace").news["signInAt"].lstrip("/")
        page = new_page()
        for address in (link, f"{space.server.url}login/huggingface?_target_url=/toklab/signed-in"):
            page.goto(address)
            expect(page.locator("body")).to_contain_text("You are not signed in")
        assert stranger.ask("workspace").news["user"] is None
    page.problems[:] = [problem for problem in page.problems if "403" not in problem]


def test_requests_hold_the_access_token_and_a_copied_link_does_not(space, embedded):
    page, frame = embedded("#tab=compare&corpus=upload")
    sent = []
    page.on("request", lambda request: request.method != "GET" and sent.append(request))
    upload(frame.locator("#tl-tab-compare"), text_file("tea.txt", "tea for two"))
    with page.expect_download() as download:
        frame.get_by_role("button", name="Download the table").click()
    ours = [request for request in sent if "/queue/" not in request.url]
    assert {request.method for request in ours} == {"PUT", "POST"}
    assert all(f"__sign={SIGN}" in each.url for each in [*ours, download.value])

    frame.get_by_role("button", name="Copy link").click()
    expect(frame.locator("[data-do=link]")).to_contain_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.startswith(f"{space.url}#tab=compare")
    assert SIGN not in link
