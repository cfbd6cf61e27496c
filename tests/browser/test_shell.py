import socket

import pytest
from playwright.sync_api import expect

from tests.browser.driving import add, card_names, open_tab
from tests.support.resources import GPT2

pytestmark = pytest.mark.slow

TABS = [
    "Playground",
    "Compare",
    "Leaderboard",
    "Vocabulary",
    "Chat",
    "Special tokens",
    "Fine-tune",
    "Workshop",
]


def test_only_the_visible_tab_computes(visit):
    page = visit(t="bytes")
    expect(card_names(page)).to_have_text(["bytes"])
    page.get_by_role("tab", name="Playground").press("ArrowRight")
    expect(page.locator("#tl-compare-answer tbody tr")).to_have_count(1)
    add(page, GPT2)
    expect(page.locator("#tl-compare-answer tbody tr")).to_have_count(2)
    assert card_names(page).count() == 1
    page.get_by_role("tab", name="Compare").press("Home")
    expect(card_names(page)).to_have_text(["bytes", GPT2])


def test_the_tabs_stand_under_the_jobs_of_the_command_line(visit, cli):
    page = visit(t="bytes")
    jobs, printed = page.locator(".tl-job-tabs > span").all_inner_texts(), cli("--help").out
    assert len(jobs) == 4
    assert sorted(jobs, key=printed.index) == jobs


def test_every_tab_fits_a_phone_in_the_dark(visit):
    page = visit(t=["bytes", GPT2], width=375, dark=True)
    expect(page.locator(".tl-header").get_by_role("tab")).to_have_text(TABS)
    for name in TABS:
        expect(page.locator(".tl-header").get_by_role("tab", name=name)).to_be_in_viewport(ratio=1)
    for name in TABS:
        if name == "Leaderboard":  # it loads the whole catalogue, and has a test of its own
            continue
        open_tab(page, name)
        shown = page.locator(".tabitem:visible").first
        expect(shown.locator(".toklab:visible").first).to_be_visible()
        page.wait_for_timeout(1500)
        assert shown.evaluate("tab => tab.scrollWidth <= tab.clientWidth + 1"), name
    ink = "getComputedStyle(document.querySelector('.tl-header')).color"
    assert page.evaluate(ink) == "rgb(232, 233, 235)"
    page.get_by_role("button", name="Switch between light and dark").click()
    assert page.evaluate(ink) == "rgb(29, 33, 39)"


def test_without_network_or_cache_it_says_why_and_offers_others(visit, start_app, tmp_path):
    with socket.socket() as silent:  # a port of our own that refuses connections
        silent.bind(("127.0.0.1", 0))
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "HF_HOME": tmp_path,
            "HF_HUB_CACHE": tmp_path / "hub",
            "TOKLAB_TOKENIZERS": "nobody/nothing",
        }
        page = visit(start_app(env=env))
    expect(page.locator("#tl-trouble")).to_contain_text("cannot be loaded")
    expect(card_names(page)).to_have_text(["bytes", "udhr-bpe", "udhr-wordpiece", "udhr-wordlevel"])
