"""A link opens the same view, or says what it leaves out."""

import random
import string

import pytest
from playwright.sync_api import expect

import toklab
from tests.browser.driving import card_names, chips, messages, text_file, upload
from tests.support.resources import GPT2, MBERT, SMOL, XLMR

pytestmark = pytest.mark.slow


@pytest.fixture
def send_link(new_page):
    def send(page):
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        button = page.locator("[data-do=link]")
        button.click()
        expect(button).to_contain_text("Copied")
        other = new_page()
        other.goto(page.evaluate("navigator.clipboard.readText()"))
        return other

    return send


def test_a_link_holds_the_tokenizers_their_names_and_a_long_text(visit, send_link):
    page, text = visit(), "a+b & #c\n" + "喝 tea " * 3_000
    page.get_by_role("button", name=f"Remove {SMOL}").click()
    page.get_by_role("button", name=f"Rename {GPT2}").click()
    page.keyboard.type("old\n")
    page.locator("#tl-text textarea").fill(text)
    page.get_by_role("radio", name="Ids").check()
    other = send_link(page)
    expect(other.locator("#tl-text textarea")).to_have_value(text)
    expect(card_names(other)).to_have_text(["old", XLMR, MBERT])
    expect(other.locator(".tl-ids")).to_have_count(3)
    assert len(page.url) < 2_000
    for each in (page, other):
        expect(each.get_by_text("leaves out")).to_have_count(0)


def test_a_link_holds_filters_and_the_corpus_of_by_use(visit, send_link):
    page = visit(tab="vocabulary", t=["bytes", GPT2])
    expect(page.get_by_role("combobox", name="This tokenizer")).to_have_value("bytes")
    page.get_by_label("By use").check()
    page.locator("#tl-tab-vocabulary").get_by_label("Code and numbers").check()
    page.get_by_role("combobox", name="In none of").fill("gpt2")
    page.keyboard.press("Enter")
    expect(page.locator("#tl-vocabulary-tokens")).to_contain_text("No token")
    other = send_link(page)
    expect(other.locator("#tl-vocabulary-tokens")).to_contain_text("No token")
    expect(other.locator("#tl-tab-vocabulary").get_by_label("Code and numbers")).to_be_checked()
    other.get_by_role("button", name="Every pair").click()
    expect(other.locator("#tl-vocabulary-pairs")).to_contain_text("samples", ignore_case=True)


def test_both_people_are_told_what_a_link_leaves_out(visit, send_link):
    page = visit(t="bytes")
    noise = "".join(random.Random(0).choices(string.ascii_letters, k=30_000))
    page.locator("#tl-text textarea").fill(noise)
    for each in (page, send_link(page)):
        expect(messages(each)).to_contain_text("leaves out “Text”, which is too long")

    page = visit(tab="compare", t="bytes", corpus="upload")
    upload(page.locator("#tl-tab-compare"), text_file("mine.txt", "tea"))
    for each in (page, send_link(page)):
        expect(messages(each)).to_contain_text("leaves out “Corpus files”")


def test_a_link_carries_the_conversation_but_no_program(visit, send_link):
    page = visit(tab="chat", t="bytes", templates=["plain"])
    expect(page.locator("#tl-chat-result")).to_contain_text("User:")
    page.context.grant_permissions(["clipboard-write"])
    page.get_by_role("button", name="Copy link").click()
    expect(page.locator("[data-do=link]")).to_have_text("Copied")
    page.locator("#tl-chat-templates").get_by_label("Editor").check()
    page.locator("#tl-chat-messages textarea").first.fill("Oolong & <b>rooibos</b>")
    page.locator("#tl-chat-source .cm-content").fill("{{ 'my program' }}")
    expect(page.locator("#tl-chat-result")).to_contain_text("my program")
    other = send_link(page)
    expect(other.locator("#tl-chat-result")).to_contain_text("<b>rooibos</b>")
    expect(other.locator("#tl-chat-result")).not_to_contain_text("my program")
    expect(messages(other)).to_contain_text("“Template (Jinja)”")


def test_a_damaged_link_says_so(visit):
    expect(messages(visit(z="cut-sho"))).to_contain_text("This link is damaged")
    expect(messages(visit(view="pie"))).to_contain_text("view=pie, which is not a choice")


def test_a_filter_on_an_upload_is_left_out_and_the_rest_opens(visit, send_link, tmp_path):
    page = visit(tab="vocabulary", t="bytes", find="a")
    toklab.load("bytes").save(tmp_path / "mine")
    page.get_by_label("Tokenizer files").set_input_files(list((tmp_path / "mine").iterdir()))
    expect(chips(page)).to_have_count(2)
    page.get_by_role("combobox", name="In all of").click()
    page.get_by_role("option").last.click()
    expect(page.locator("#tl-tab-vocabulary .token > .token-remove")).to_have_count(1)
    other = send_link(page)
    for each in (page, other):
        expect(messages(each)).to_contain_text("in “In all of”")
    expect(other.locator("#tl-vocabulary-tokens table")).to_be_visible()
    expect(other.locator("#tl-tab-vocabulary .tl-error")).to_have_count(0)


def test_without_a_clipboard_the_link_is_shown_and_holds_no_query(new_page, app):
    page = new_page()
    page.add_init_script("navigator.clipboard.writeText = () => Promise.reject()")
    page.goto(f"{app.url}?__sign=secret&__theme=dark#t=bytes")
    expect(card_names(page)).to_have_text(["bytes"])
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_label("Here is the link")).to_have_value(f"{app.url}#t=bytes")
