"""The Vocabulary tab."""

import pytest
from playwright.sync_api import expect

from tests.features.measure.overlap.vocabularies import HOSTILE, word_level
from tests.support.serving import serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabulary")
    vocabularies = {
        "left": ["cat", "dog", "猫", HOSTILE, "a" * 60 + "!", *(f"w{n}" for n in range(45))],
        "right": ["cat", "bird", "猫"],
    }
    for name, words in vocabularies.items():
        word_level(*words).save(str(folder / f"{name}.json"))
    sources = ",".join(str(folder / f"{name}.json") for name in vocabularies)
    env = {"TOKLAB_TOKENIZERS": sources, "TOKLAB_MAX_REGEX_SECONDS": "0.2"}
    with serving(folder, env=env) as running:
        yield running


@pytest.fixture
def tab(visit, server):
    found = visit(server, tab="vocabulary").locator("#tl-tab-vocabulary")
    expect(found.locator("#tl-vocabulary-tokens")).to_contain_text("1–20 of 52 tokens")
    return found


def choose(tab, label):
    tab.get_by_role("radio", name=label, exact=True).check()


def test_overlap_and_its_measures(tab):
    for fold in ("Every pair", "Scripts and token lengths"):
        tab.get_by_role("button", name=fold).click()
    heat = tab.locator("#tl-vocabulary-heat td", has_text="%")
    expect(heat).to_have_text(["3.9%", "3.9%"])
    expect(tab.locator("#tl-vocabulary-pairs td").first).to_have_text("2")
    expect(tab.get_by_role("img", name="Han: 1 tokens, 33.3%")).to_be_visible()
    choose(tab, "Containment")
    expect(heat).to_have_text(["4.0%", "66.7%"])
    choose(tab, "By use")
    expect(tab.locator("#tl-vocabulary-pairs")).to_contain_text("uses it on UDHR")
    choose(tab, "Your files")
    expect(tab).to_contain_text("No file is chosen")
    upload = {"name": "pets.txt", "mimeType": "text/plain", "buffer": b"cat dog dog dog bird\n"}
    tab.locator("input[type=file]").first.set_input_files(upload)
    expect(heat).to_have_text(["25.0%", "50.0%"])


def test_browsing(tab):
    tokens, search = tab.locator("#tl-vocabulary-tokens"), tab.get_by_label("Search")
    listed = tokens.locator("tbody th")
    expect(tokens).to_contain_text(HOSTILE)
    tokens.get_by_role("button", name="Next").click()
    expect(tokens).to_contain_text("21–40 of 52")
    tokens.get_by_role("button", name="Last").click()
    expect(tokens.get_by_role("button", name="Next")).to_be_disabled()
    search.fill("BIRD")
    expect(tokens.locator("tbody td")).to_have_text(["–", "2 bird"])
    choose(tab, "Id")
    expect(tokens.get_by_role("alert")).to_contain_text("'BIRD' is not an id")
    search.fill("2")
    expect(listed).to_have_text(["dog", "bird"])
    search.fill("tensor([1, 3])")
    expect(listed).to_have_text(["cat", "猫"])
    choose(tab, "Regex")
    search.fill("(a|aa)+$")
    expect(tokens.get_by_role("alert")).to_contain_text("took more than 0.2 s")
    search.fill(r"\p{Han}")
    expect(listed).to_have_text(["猫"])


def test_a_bar_of_the_upset_plot_lists_its_tokens(tab):
    listed = tab.locator("#tl-vocabulary-tokens tbody th")
    tab.get_by_label("Search").fill("nothing")
    tab.get_by_role("button", name="Who has what").click()
    tab.locator("#tl-vocabulary-upset button", has_text="bird").click()
    expect(listed).to_have_text(["bird"])
    tab.locator("#tl-vocabulary-upset button", has_text="猫").click()
    expect(listed).to_have_text(["cat", "猫"])


def test_one_tokenizer_on_a_phone(visit, server):
    page = visit(server, tab="vocabulary", t=["bytes"], width=390)
    expect(page.get_by_text("Add a second tokenizer")).to_be_visible()
    expect(page.locator("#tl-vocabulary-tokens")).to_contain_text("1–20 of 256 tokens")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_two_tokenizers_get_a_verdict(tab):
    verdict = tab.locator("#tl-vocabulary-diff")
    tab.get_by_role("button", name="Find the difference").click()
    expect(verdict).to_contain_text("different", ignore_case=True)
    tab.get_by_role("combobox", name="Against").fill("left.json")
    tab.page.keyboard.press("Enter")
    expect(verdict).to_have_text("")
    tab.get_by_role("button", name="Find the difference").click()
    expect(verdict).to_contain_text("identical", ignore_case=True)


def test_a_link_holds_the_verdict_the_page_and_the_open_folds(tab):
    tab.get_by_role("button", name="Find the difference").click()
    tab.get_by_role("button", name="Who has what").click()
    tab.get_by_role("button", name="Next").click()
    tab.page.wait_for_url("**/*found_page=*")
    other = tab.page.context.new_page()  # the tokenizers are paths, which only the owner may open
    other.goto(tab.page.url)
    expect(other.locator("#tl-vocabulary-diff")).to_contain_text("different", ignore_case=True)
    expect(other.locator("#tl-vocabulary-tokens")).to_contain_text("21–40 of 52")
    expect(other.locator("#tl-vocabulary-upset")).to_be_visible()


def test_a_typed_filter_counts_or_is_refused(tab):
    tokens = tab.locator("#tl-vocabulary-tokens")
    for label, typed in (("In all of", "left.json"), ("In none of", "RIGHT.json")):
        tab.get_by_role("combobox", name=label).fill(typed)
        tab.page.keyboard.press("Enter")
    expect(tokens).to_contain_text("1–20 of 48 tokens")
    tab.get_by_role("combobox", name="In none of").fill("middle")
    tab.page.keyboard.press("Enter")
    expect(tokens.get_by_role("alert")).to_contain_text("middle")
