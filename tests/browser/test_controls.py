"""Menus, lists and editors, by pointer and by keyboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import upload
from tests.support.resources import GPT2, SMOL
from tests.support.visiting import Caller
from toklab.corpus import translations

pytestmark = pytest.mark.slow


def test_nothing_lies_over_the_picker_s_menu(visit):
    page = visit(tab="workshop", t="bytes", width=390)
    expect(page.get_by_label("Text column").first).to_be_visible()
    page.get_by_role("button", name="Add tokenizer").click()
    covered = page.get_by_role("dialog").evaluate(
        """(menu) => {
          const { left, top, height } = menu.getBoundingClientRect();
          return Array.from({ length: height - 20 }, (_, y) => top + 10 + y)
            .filter((y) => !menu.contains(document.elementFromPoint(left + 40, y)));
        }"""
    )
    assert covered == []
    page.keyboard.type("tiktoken:o200k")
    expect(page.locator("#tl-options .tl-active")).to_have_text(re.compile("o200k_"))


def test_focus_outlives_a_chip_and_a_list_closes_when_tab_leaves_it(visit):
    page = visit(tab="compare", t=[GPT2, SMOL], corpus_language=["English", "Thai"], widest="true")
    expect(page.locator("#tl-compare-different table")).to_be_visible()
    page.get_by_title("Remove Thai").press("Enter")
    expect(page.get_by_title("Remove English")).to_be_focused()
    for label in ("Metric", "First tokenizer"):
        box = page.get_by_role("combobox", name=label)
        box.focus()
        expect(box).to_have_attribute("aria-expanded", "true")
        page.keyboard.press("Tab")
        page.wait_for_timeout(400)
        assert box.get_attribute("aria-expanded") == "false"
        assert page.evaluate("document.activeElement.tagName") == "INPUT"


def test_tab_leaves_the_template_editor_as_it_was(visit):
    page = visit(tab="chat", t="bytes", templates=["edited"])
    editor = page.locator("#tl-chat-source .cm-content")
    editor.focus()
    before = editor.inner_text()
    page.keyboard.press("Tab")
    expect(editor).not_to_be_focused()
    assert editor.inner_text() == before


def test_the_pager_keeps_the_focus_and_the_search_fits_its_mode(visit):
    page = visit(tab="vocabulary", t="bytes")
    tokens = page.locator("#tl-vocabulary-tokens")
    tokens.get_by_role("button", name="Last").press("Enter")
    expect(tokens).to_contain_text("241–256")
    expect(tokens.get_by_role("button", name="First")).to_be_focused()
    page.get_by_role("radio", name="Id", exact=True).check()
    expect(page.get_by_placeholder("100-120")).to_be_visible()


def test_an_error_names_a_control_that_mends_it(visit, tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_bytes('{"text": "Чай"}\n{"text": null}\n'.encode("cp1251"))
    page = visit(tab="compare", t="bytes", corpus="upload")
    tab = page.locator("#tl-tab-compare")
    upload(tab, file)
    tab.get_by_label("Encoding").click()
    page.get_by_role("option", name="windows-1251").click()
    expect(tab.get_by_role("alert")).to_contain_text("use “Skip bad rows”")
    tab.get_by_label("Skip bad rows").check()
    expect(tab).to_contain_text("Skipped 1 bad row")
    expect(tab).to_contain_text("bytes needs 6 tokens")


def test_a_dropdown_that_can_be_typed_in_takes_any_text(app):
    with Caller(app.url) as caller:
        menus = [part["props"] for part in caller.components.values() if part["type"] == "dropdown"]
    typed_in = [menu for menu in menus if menu["filterable"]]
    assert typed_in
    assert [menu["label"] for menu in typed_in if not menu["allow_custom_value"]] == []


def test_typing_in_a_dropdown_outdates_what_depends_on_it(visit):
    page = visit(tab="compare", t=[GPT2, SMOL], corpus_language=["English"], widest="true")
    answer, different = page.locator("#tl-compare-verdict"), page.locator("#tl-compare-different")
    stale = page.locator("#tl-tab-compare [data-stale]")
    export = page.get_by_role("button", name="Download the table")
    expect(different.locator("table")).to_be_visible()

    languages = page.locator("#tl-tab-compare").get_by_role("combobox", name="Languages")
    languages.press_sequentially("Tha")
    expect(answer).to_have_attribute("data-stale", "old")
    expect(export).to_be_disabled()
    languages.fill("")
    expect(stale).to_have_count(0)
    languages.press_sequentially("Tha")
    page.get_by_role("option", name="Thai", exact=True).click()
    expect(answer).to_contain_text("Thai")
    expect(stale).to_have_count(0)
    expect(export).to_be_enabled()

    page.get_by_role("combobox", name="First tokenizer").fill("nothing")
    expect(different).to_have_attribute("data-stale", "old")
    expect(stale).to_have_count(1)
    page.keyboard.press("Enter")
    expect(different).to_contain_text("Choose two of the compared tokenizers")


def test_an_unknown_template_to_copy_is_not_swapped_for_another(visit):
    page = visit(tab="chat", t="bytes", templates=["edited"])
    start = page.get_by_role("combobox", name="Template to copy")
    expect(start).to_have_value("chatml")
    start.fill("plian")
    with page.expect_response(lambda reply: "offer_starts" in (reply.request.post_data or "")):
        start.press("Tab")
    page.get_by_role("button", name="Copy into the editor").click()
    expect(page.locator("#tl-chat-fault")).to_contain_text("'plian'. Did you mean 'plain'?")
    expect(start).to_have_value("plian")


def test_enter_in_an_empty_list_adds_nothing_unless_an_option_is_marked(visit):
    page = visit(tab="compare", t="bytes", corpus_language=["Thai"])
    tab = page.locator("#tl-tab-compare")
    expect(page.locator("#tl-compare-answer")).to_contain_text("bytes")
    languages = tab.get_by_role("combobox", name="Languages")
    for key in ("Enter", "ArrowDown", "ArrowDown", "Enter", "Enter"):
        languages.press(key)
    second = translations()[1].name
    expect(page.locator("#tl-compare-answer")).to_contain_text("2 groups")
    expect(tab.locator(".tl-languages .token")).to_have_text(["Thai", second])
