"""The picker and its chips."""

import threading
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.driving import add, card_names, chips, messages, open_tab
from tests.support.loopback_hub import LoopbackHub
from tests.support.resources import GPT2, SMOL, T5

pytestmark = pytest.mark.slow


def colour(chip):
    return chip.evaluate("chip => getComputedStyle(chip, '::before').backgroundColor")


def test_it_works_by_keyboard_and_a_failure_stands_beside_the_rest(visit, real):
    real(T5)
    page = visit(t=GPT2)
    for typed in (
        "unigram t5-small",
        "small=distilbert/distilgpt2",
        "smollm2",
        "tiktoken:nonsense",
    ):
        add(page, typed)
    expect(card_names(page)).to_have_text([GPT2, T5, "small", "smollm2"])
    expect(page.locator("#tl-tokens").get_by_role("alert")).to_contain_text("tiktoken:nonsense")
    expect(page.locator(".tl-picked [data-state=failed]")).to_contain_text("tiktoken:nonsense")

    colours = [colour(chip) for chip in chips(page).all()]
    page.get_by_role("button", name=f"Remove {GPT2}").press("Enter")
    expect(card_names(page)).to_have_count(3)
    expect(page.get_by_role("button", name=f"Remove {T5}")).to_be_focused()
    assert [colour(chip) for chip in chips(page).all()] == colours[1:]
    for _ in range(4):
        page.keyboard.press("Enter")
    expect(page.locator("#tl-tokens")).to_contain_text("Add a tokenizer above")
    expect(page.get_by_role("button", name="Add tokenizer")).to_be_focused()


def test_eight_tokenizers_is_the_most(visit):
    page = visit(t=["bytes", *(f"tiktoken:none{number}" for number in range(9))])
    expect(messages(page)).to_contain_text("names 10 tokenizers")
    add(page, GPT2)
    expect(page.get_by_role("status").filter(has_text="Up to 8")).to_be_visible()
    expect(chips(page)).to_have_count(8)


def test_a_chip_is_renamed_everywhere_but_not_to_a_name_in_use(visit):
    page = visit(t=["bytes", SMOL])
    page.get_by_role("button", name=f"Rename {SMOL}").press("Enter")
    page.keyboard.type("bytes\n")
    expect(page.locator(".tl-said")).to_contain_text("Another tokenizer is called bytes")
    page.keyboard.press("Enter")
    page.keyboard.type("<i>mine\n")
    expect(card_names(page)).to_have_text(["bytes", "<i>mine"])
    open_tab(page, "Vocabulary")
    page.get_by_role("combobox", name="In none of").fill("<i>mine")
    page.keyboard.press("Enter")
    expect(page.locator("#tl-vocabulary-tokens")).to_contain_text("of 21 tokens")


def test_an_upload_is_its_visitors_alone_and_can_be_deleted(visit, data, tmp_path):
    page, other = visit(t="bytes"), visit(t="bytes")
    chooser, dialog = page.get_by_label("Tokenizer files"), page.locator(".tl-ranks")
    (tmp_path / "broken.json").write_text("{")
    chooser.set_input_files(tmp_path / "broken.json")
    expect(page.locator(".tl-said .tl-error")).to_contain_text("broken.json")

    ranks = b"".join((data / "vocabularies/qwen.tiktoken").read_bytes().splitlines(True)[:1000])
    with zipfile.ZipFile(tmp_path / "ranks.zip", "w") as archive:
        archive.writestr("original/tokenizer.model", ranks)
    chooser.set_input_files(tmp_path / "ranks.zip")
    expect(dialog).to_contain_text("ranks.zip is a rank file")
    page.locator("#tl-text textarea").click()
    expect(dialog).to_be_visible()
    page.reload()
    dialog.get_by_label("Pattern").fill("qwenn")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("Did you mean 'qwen'")
    dialog.get_by_label("Pattern").fill("qwen")
    page.keyboard.press("Enter")
    expect(card_names(page)).to_have_text(["bytes", "ranks"])
    expect(dialog).to_be_hidden()

    for visitor, count in ((other, 0), (page, 1)):
        visitor.get_by_role("button", name="Add tokenizer").click()
        expect(visitor.get_by_role("group", name="Yours")).to_have_count(count)
    for _ in range(2):
        page.keyboard.press("Shift+Delete")
    expect(page.get_by_role("group", name="Yours")).to_have_count(0)
    expect(card_names(page)).to_have_text(["bytes"])


def test_an_upload_is_not_taken_for_the_catalogue_s_tokenizer_of_that_name(visit, start_app, data):
    page = visit(start_app(env={"TOKLAB_TOKENIZERS": "bytes", "HF_HUB_OFFLINE": 1}))
    page.get_by_label("Tokenizer files").set_input_files(data / "vocabularies/qwen.tiktoken")
    expect(chips(page)).to_contain_text(["bytes", "qwen.tiktoken"])
    add(page, "Qwen/Qwen3-8B")
    expect(chips(page)).to_contain_text(["bytes", "qwen.tiktoken", "Qwen3-8B"])
    expect(chips(page).nth(1)).to_have_attribute("title", "qwen.tiktoken\nClick to rename it.")


class SlowRequests(list):
    """A hub's log of requests, which holds up the downloads from one repo."""

    release = threading.Event()

    def append(self, request):
        if "slow/tok/resolve/" in request.path:
            self.release.wait(300)
        super().append(request)


def test_a_slow_load_holds_up_only_its_own_card(visit, start_app, real, tmp_path):
    spec = real(GPT2).to_transformers().backend_tokenizer.to_str()
    with LoopbackHub(tmp_path) as hub:
        for owner in ("slow", "quick"):
            hub.seed(f"{owner}/tok", {"tokenizer.json": spec})
        hub.requests = SlowRequests()
        env = hub.env() | {"TOKLAB_TOKENIZERS": "bytes", "HF_HUB_ETAG_TIMEOUT": 300}
        page = visit(start_app(env=env), t=["slow/tok", "bytes", "quick/tok"], text="tea")
        expect(card_names(page)).to_have_text(["bytes", "quick/tok"])
        expect(page.locator("#tl-tokens")).to_contain_text("Loading slow/tok…")
        expect(chips(page).first).to_have_attribute("data-state", "loading")
        expect(chips(page).locator(".tl-owner:visible")).to_have_text(["slow/", "quick/"])

        open_tab(page, "Compare")
        rows = page.locator("#tl-compare-answer tbody tr")
        export = page.get_by_role("button", name="Download the table")
        expect(rows).to_have_count(2)
        expect(export).to_be_disabled()
        hub.requests.release.set()
        expect(rows).to_have_count(3)
        expect(export).to_be_enabled()
