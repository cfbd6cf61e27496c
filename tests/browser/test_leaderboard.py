import csv
import re

import pytest
from playwright.sync_api import expect

import toklab
from tests.browser import driving

pytestmark = pytest.mark.slow


@pytest.fixture
def cold_app(start_app, real, tmp_path):
    """With the Hub out of reach, the catalogue is OpenAI's encodings and `bytes`."""
    real("tiktoken:o200k_base")
    offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path / "hub"}
    cold = {"TOKLAB_TOKENIZERS": "bytes", "TOKLAB_CACHE_DIR": tmp_path / "cache"}
    return start_app(env=offline | cold)


def test_a_hosts_tokenizer_with_a_catalogue_name_has_its_own_row(visit, start_app, real, tmp_path):
    real("tiktoken:o200k_base")
    offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path / "hub"}
    page = visit(start_app(env=offline | {"TOKLAB_TOKENIZERS": "gpt-4o=bytes"}), tab="leaderboard")
    row = page.locator("#tl-leaderboard-result tr", has_text="gpt-4o (yours)")
    size = sum(len(document.text.encode()) for document in toklab.udhr("Hindi"))
    expect(row).to_contain_text(f"{size:,}", timeout=120_000)


def choose(page, label, option, key="Enter"):
    menu = page.locator("#tl-tab-leaderboard").get_by_role("combobox", name=label, exact=True)
    menu.click()
    menu.press("ControlOrMeta+A")
    menu.press_sequentially(option)
    if key:
        menu.press(key)
    return menu


def test_it_fills_in_changes_language_and_opens_a_sentence_in_place(
    visit, cold_app, real, tmp_path
):
    o200k = real("tiktoken:o200k_base")
    page = visit(cold_app, tab="leaderboard")
    tab, result = page.locator("#tl-tab-leaderboard"), page.locator("#tl-leaderboard-result")
    expect(tab.locator(".tl-status").first).to_contain_text("For Hindi, ", timeout=300_000)
    expect(result).to_contain_text("For Hindi, ", timeout=300_000)
    expect(result).to_contain_text("could not be loaded")

    choose(page, "Language", "Thai")
    articles = [document.text for document in toklab.udhr("Thai")]
    tokens = sum(len(o200k.encode(article)) for article in articles)
    expect(result).to_contain_text(re.compile(f"For Thai, .* that loaded: {tokens:,} tokens"))
    with driving.downloaded(page, "Download the ranking").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["tokens"] == str(tokens)

    tab.get_by_role("radio", name="One tokenizer").check()
    choose(page, "Tokenizer", "qwen3")
    expect(tab.get_by_role("alert")).to_contain_text("qwen3 could not be ranked")
    expect(page.get_by_role("button", name="Download the ranking")).to_be_disabled()
    choose(page, "Tokenizer", "gpt-4o")
    expect(result.locator("tbody tr")).to_have_count(431)

    thai = result.get_by_role("row").filter(has=page.get_by_text("Thai", exact=True))
    thai.get_by_role("button", name=f"{tokens:,}").click()
    sentence = thai.locator("+ .tl-sentence")
    expect(sentence).to_contain_text(f"{len(o200k.encode(articles[0]))} tokens")
    expect(sentence.locator(".tl-boundaries-row")).to_have_text(articles[0])
    expect(driving.chips(page)).to_have_count(1)
    thai.get_by_role("button", name=f"{tokens:,}").click()
    expect(sentence).to_have_count(0)
    driving.open_tab(page, "Playground")
    expect(page.get_by_label("Text", exact=True)).to_have_value(re.compile("^Tokenizers disagree"))

    thai_bpe = toklab.train(toklab.udhr("Thai"), model="bpe", vocab_size=2000, progress=False)
    file = thai_bpe.save(tmp_path / "trained").folder / "tokenizer.json"
    page.get_by_label("Tokenizer files").set_input_files(file.rename(tmp_path / "mine.json"))
    driving.open_tab(page, "Leaderboard")
    tab.get_by_role("radio", name="One language").check()
    tokens = sum(len(thai_bpe.encode(article)) for article in articles)
    first = result.locator("tbody tr").first
    expect(first).to_contain_text("mine")
    expect(first.locator("[data-chosen]")).to_have_text(f"{tokens:,}")
    tab.get_by_role("radio", name="One tokenizer").check()
    choose(page, "Tokenizer", "mine")
    expect(result).to_contain_text("mine keeps the text")


def test_what_is_typed_is_ranked_or_refused_and_never_dropped(visit, cold_app):
    page = visit(cold_app, tab="leaderboard")
    tab, result = page.locator("#tl-tab-leaderboard"), page.locator("#tl-leaderboard-result")
    save = page.get_by_role("button", name="Download the ranking")
    preview = tab.locator(".tl-status").first
    expect(preview).to_contain_text("For Hindi, ", timeout=300_000)
    release = driving.hold_requests(page)
    menu = choose(page, "Language", "Hin", key=None)
    expect(preview).to_have_attribute("data-stale", "old")
    menu.press_sequentially("di")
    expect(preview).not_to_have_attribute("data-stale", "old")
    release()
    expect(result).to_contain_text("For Hindi, ", timeout=300_000)
    expect(save).to_be_enabled()

    menu = choose(page, "Language", "Klingon", key=None)
    expect(result).to_have_attribute("data-stale", "old")
    expect(save).to_be_disabled()
    menu.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("no language 'Klingon'")
    expect(tab.get_by_role("alert")).not_to_contain_text("--list-languages")
    expect(result).to_have_text("")
    expect(menu).to_have_value("Klingon")
    expect(save).to_be_disabled()

    for typed, key, language in [
        ("Thai", "Tab", "Thai"),
        ("Ga", "Enter", "Ga"),  # many names above it contain these letters
        ("Icel", "Enter", "Icelandic"),
    ]:
        choose(page, "Language", typed, key)
        expect(result).to_contain_text(f"For {language}, ")
        expect(save).to_be_enabled()

    tab.get_by_role("radio", name="One tokenizer").check()
    choose(page, "Tokenizer", "gtp-4o")
    expect(tab.get_by_role("alert")).to_contain_text("no tokenizer 'gtp-4o'. Did you mean 'gpt-4o'")
    expect(result).to_have_text("")
    menu = choose(page, "Tokenizer", "gpt-4")
    expect(result.locator("tbody tr")).to_have_count(431)
    expect(menu).to_have_value("gpt-4")
