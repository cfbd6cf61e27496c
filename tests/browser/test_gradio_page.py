"""What the page's scripts need of Gradio's markup and of its client, seen in a browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import open_tab
from toklab.app.gradio_internals import FOR_SCRIPTS, PAGE_REQUEST

pytestmark = pytest.mark.slow


def test_gradio_s_controls_have_the_markup_that_the_scripts_look_for(visit):
    page = visit(tab="compare", t="bytes", dark=True)
    languages = page.locator("#tl-tab-compare .tl-languages")
    box = languages.locator(f".wrap > .wrap-inner {FOR_SCRIPTS['dropdownBox']}")
    expect(box).to_have_count(1)
    expect(languages.locator(".wrap-inner .token > .token-remove").first).to_be_visible()
    expect(page.locator("body.dark")).to_have_count(1)
    page.locator("#tl-tab-compare").get_by_label("Your files").check()
    expect(languages).to_have_count(0)  # what is hidden leaves the page
    open_tab(page, "Chat")
    page.locator("#tl-chat-templates").get_by_label("Editor").check()
    expect(page.locator("#tl-chat-source .cm-editor")).to_be_visible()


def test_gradio_s_client_sends_through_the_fetch_that_retries(visit):
    page = visit(t="bytes", text="tea")
    count = page.locator("#tl-tokens .tl-stat b").first
    expect(count).to_have_text("3")
    assert page.url.startswith(page.evaluate("gradio_config.root"))
    refused = []

    def refuse(route):
        refused.append(route.request.post_data)
        route.fulfill(status=503)

    page.route(f"**{PAGE_REQUEST}*", refuse, times=1)
    page.locator("#tl-text textarea").fill("teapot")
    expect(count).to_have_text("6")
    assert "teapot" in refused[0]
    page.problems[:] = [problem for problem in page.problems if "503" not in problem]
