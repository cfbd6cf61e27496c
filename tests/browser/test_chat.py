"""The Chat tab."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.driving import chips, open_tab
from tests.support.resources import GPT2, SMOL

pytestmark = pytest.mark.slow


def total(page):
    return page.locator("#tl-chat-result .tl-stat b").first


def test_editing_messages_updates_the_rendering_and_the_mask(visit):
    page = visit(tab="chat", t=[SMOL], templates="own")
    result = page.locator("#tl-chat-result")
    expect(result).to_contain_text("Loss mask derived")
    for _ in range(4):
        page.get_by_label("Remove message 0").click()
    page.get_by_label("Role of message 0").select_option("user")
    page.get_by_label("Message 0", exact=True).fill("Tea?")
    expect(total(page)).to_have_text("29")

    page.get_by_role("button", name="Add message").click()
    page.keyboard.type("Yes <b>green</b>", delay=20)
    trained = result.locator(".tl-chat-text .tl-chat-trained")
    expect(result).to_contain_text("Yes <b>green</b>")
    assert "".join(trained.all_text_contents()) == "Yes <b>green</b><|im_end|>"
    expect(page.get_by_label("Message 1", exact=True)).to_be_focused()

    page.get_by_label("Fade what is not trained on").check()
    page.get_by_label("Generation prompt").check()
    expect(result.locator(".tl-chat-who").last).to_contain_text("prompt")
    expect(result.locator(".tl-chat-text .tl-chat-user").first).to_have_css("opacity", "0.25")
    expect(trained.first).to_have_css("opacity", "1")


def test_the_json_view_tools_and_safe_mode(visit):
    page = visit(tab="chat", t=[SMOL], templates="own")
    result = page.locator("#tl-chat-result")
    page.get_by_role("button", name="JSON", exact=True).click()
    editor = page.get_by_label("Conversation as JSON")
    assert json.loads(editor.input_value())[0]["role"] == "system"
    editor.fill('[\n{"role": "user",}]')
    expect(result).to_contain_text("line 2, column")
    expect(page.get_by_role("button", name="Messages", exact=True)).to_be_disabled()

    editor.fill('[{"role": "user", "content": "What does <|im_end|> mean?"}]')
    expect(result.locator(".tl-chat-injected")).to_have_count(1)
    page.get_by_label("Safe mode").check()
    expect(result.locator(".tl-chat-injected")).to_have_count(0)
    page.get_by_role("button", name="Messages", exact=True).click()
    expect(page.get_by_label("Message 0", exact=True)).to_have_value("What does <|im_end|> mean?")

    page.get_by_role("button", name="Tool call").click()
    expect(result).to_contain_text("tools-dropped")
    page.locator("#tl-chat-templates").get_by_label("chatml").check()
    expect(result.locator(".tl-card")).to_have_count(2)
    expect(result.locator(".tl-chat-text .tl-chat-definition").first).to_be_visible()


def test_it_opens_with_two_renderings_and_pasted_tools_win(visit):
    page = visit(tab="chat", t=[SMOL])
    result = page.locator("#tl-chat-result")
    expect(result.locator(".tl-card:has(.tl-chat-text)")).to_have_count(2)
    page.get_by_role("button", name="Tool call").click()
    expect(result).to_contain_text("get_time")
    page.get_by_role("button", name="JSON", exact=True).click()
    tools = [{"type": "function", "function": {"name": "brew_tea"}}]
    pasted = {"messages": [{"role": "user", "content": "Tea?"}], "tools": tools}
    page.get_by_label("Conversation as JSON").fill(json.dumps(pasted))
    expect(result).to_contain_text("brew_tea")
    expect(result).to_contain_text("under “Tools and variables” are not used")
    expect(result).not_to_contain_text("get_time")


def test_a_tokenizer_with_no_template_is_offered_one(visit):
    page = visit(tab="chat", t=[GPT2], templates="own", width=390)
    page.get_by_role("button", name="Try chatml").click()
    expect(page.locator("#tl-chat-result")).to_contain_text("split-marker")
    expect(page.get_by_role("button", name="Try chatml")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_template_editor_shows_errors_by_line_and_survives_a_hang(visit):
    page = visit(tab="chat", t=[SMOL], templates=["edited"])
    result, editor = page.locator("#tl-chat-result"), page.locator("#tl-chat-source .cm-content")
    expect(result).to_contain_text("ASSISTANT")
    editor.fill("one\n{% if %}\nthree")
    expect(page.locator(".tl-chat-at")).to_have_text("2 {% if %}")
    editor.fill("{{ 9**(9**9) }}")
    expect(page.locator("#tl-chat-fault")).to_contain_text("ran for more than 2 seconds")
    page.get_by_role("button", name="Copy into the editor").click()
    expect(result).to_contain_text("Loss mask derived")
    expect(page.locator("#tl-chat-fault")).to_be_hidden()


def test_the_ids_can_be_copied_and_an_edited_template_kept(visit):
    page = visit(tab="chat", t=["bytes"], templates=["plain"])
    page.get_by_text("Ids (click").click()
    page.locator(".tl-chat-ids").click()
    assert page.evaluate("getSelection().toString()").startswith("[83, 121, 115")
    page.locator("#tl-chat-templates").get_by_label("Editor").check()
    page.get_by_role("button", name="Keep this template").dblclick()
    expect(page.locator("#tl-chat-kept")).to_contain_text("Kept as “bytes + template”")
    open_tab(page, "Workshop")
    expect(page.get_by_role("combobox", name="Tokenizer to save")).to_have_value("bytes + template")
    open_tab(page, "Fine-tune")
    expect(page.locator("#tl-finetune-findings")).to_contain_text("bytes + template")
    expect(chips(page)).to_have_count(2)
