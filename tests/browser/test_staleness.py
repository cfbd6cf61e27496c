"""A result is tied to its inputs: in every tab an old one is marked, and cannot be downloaded."""

import csv

import pytest
from playwright.sync_api import expect

import toklab
from tests.browser.driving import add, downloaded, hold_requests, text_file, upload
from tests.support.resources import GPT2, SMOL

pytestmark = pytest.mark.slow

THAI = "ชาพร้อมแล้ว เชิญที่สวน"


def test_an_old_comparison_is_marked_and_cannot_be_downloaded(visit):
    page = visit(tab="compare", t="bytes", corpus="upload")
    tab, answer = page.locator("#tl-tab-compare"), page.locator("#tl-compare-verdict")
    export = page.get_by_role("button", name="Download the table")
    upload(tab, text_file("tea.txt", THAI))
    expect(export).to_be_enabled()

    for change in (tab.get_by_label("Whitespace").check, lambda: add(page, GPT2)):
        expect(tab.locator("[data-stale]")).to_have_count(0)
        release = hold_requests(page)
        change()
        for part in (answer, page.locator("#tl-compare-bars")):
            expect(part).to_have_attribute("data-stale", "old")
        expect(export).to_be_disabled()
        expect(page.get_by_role("button", name="Download the report")).to_be_disabled()
        release()

    rows = list(csv.DictReader(downloaded(page, "Download the table").open(encoding="utf-8-sig")))
    expected = toklab.compare(["bytes", GPT2], [THAI], words="whitespace").summary.fertility
    assert [float(row["fertility"]) for row in rows] == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("tab", "view", "mark"),
    [
        ("playground", "#tl-tokens", "pending"),
        ("vocabulary", "#tl-vocabulary-heat", "old"),
        ("chat", "#tl-chat-result", "pending"),
        ("special", "#tl-special-table", "pending"),
    ],
)
def test_every_tab_marks_what_another_tokenizer_outdates(visit, tab, view, mark):
    page = visit(tab=tab, t=["bytes", GPT2])
    shown = page.locator(view)
    expect(shown).to_contain_text("gpt2")
    expect(page.locator(f"{view}[data-stale]")).to_have_count(0)
    release = hold_requests(page)
    add(page, SMOL)
    expect(shown).to_have_attribute("data-stale", mark)
    expect(shown.locator("> .html-container")).to_have_css("opacity", "0.4")
    release()
    expect(shown).to_contain_text("SmolLM2")
    expect(page.locator(f"{view}[data-stale]")).to_have_count(0)


def test_a_workshop_report_is_marked_while_its_form_says_something_else(visit):
    page = visit(tab="workshop", t="bytes", step="add")
    tokens = page.locator("#tl-workshop-add").get_by_label("Special tokens")
    marked = page.locator("#tl-workshop-result [data-stale=old]")
    tokens.fill("<a>")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#tl-workshop-result")).to_contain_text("257 rows")
    expect(marked).to_have_count(0)
    tokens.fill("<b>")
    expect(marked).to_have_count(1)
    tokens.fill("<a>")
    expect(marked).to_have_count(0)


def test_clicking_in_and_out_of_a_box_restarts_nothing(visit):
    page = visit(tab="compare", t="bytes", corpus="upload")
    tab = page.locator("#tl-tab-compare")
    tab.get_by_label("Skip bad rows").check()
    upload(tab, text_file("rows.jsonl", '{"text": "tea"}\n' + "{broken\n" * 40))
    expect(tab).to_contain_text("40 bad rows")
    expect(page.get_by_role("button", name="Download the table")).to_be_enabled()
    expect(tab.locator("[data-stale]")).to_have_count(0)
    requests = []
    page.on("request", lambda request: "predict" in request.url and requests.append(request))
    tab.get_by_label("Text column").click()
    tab.get_by_label("Group column").click()
    page.locator("#tl-compare-verdict").click()
    page.wait_for_timeout(1500)
    assert not requests
    expect(tab).to_contain_text("40 bad rows")
