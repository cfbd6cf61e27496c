"""A visitor's work outlasts a reload and a broken connection, and goes when they say so."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.driving import (
    card_names,
    chips,
    downloaded,
    hold_requests,
    messages,
    open_tab,
    text_file,
    upload,
)
from tests.support.flaky import FlakyProxy
from tests.support.serving import eventually, serving

pytestmark = pytest.mark.slow

CORPUS = text_file("pets.txt", "the cat sat on the mat\nthe dog sat on the cat\n" * 20)
LONG = "".join(f"{number * 7919 % 100_003:x} " for number in range(9_000))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    env = {"TOKLAB_TOKENIZERS": "bytes", "TOKLAB_MAX_IDLE_MINUTES": 30, "HF_HUB_OFFLINE": 1}
    with serving(tmp_path_factory.mktemp("keeping"), env=env) as running:
        yield running


def make_precious(page):
    open_tab(page, "Workshop")
    page.locator("#tl-workshop-step").get_by_label("Add tokens").check()
    form = page.locator("#tl-workshop-add")
    form.get_by_label("Special tokens").fill("<gem>")
    form.get_by_label("Name", exact=True).fill("precious")
    form.get_by_role("button", name="Apply").click()


def test_after_a_reload_the_page_carries_on(visit, server):
    page = visit(server)
    page.locator("#tl-text textarea").fill(LONG)
    make_precious(page)
    report = page.locator("#tl-workshop-result")
    expect(report).to_contain_text("257 rows")
    page.get_by_label("Hugging Face token").fill("hf_secret")
    open_tab(page, "Chat")
    page.locator("#tl-chat-templates").get_by_label("Editor").check()
    page.locator("#tl-chat-source .cm-content").fill("{{ messages | length }} of mine")
    expect(page.locator("#tl-chat-result")).to_contain_text("of mine")
    open_tab(page, "Compare")
    compare = page.locator("#tl-tab-compare")
    compare.get_by_label("Your files").check()
    upload(compare, CORPUS)
    expect(page.locator("#tl-compare-answer")).to_contain_text("40 documents")
    page.get_by_role("button", name="Switch between light and dark").click()

    page.reload()
    expect(page.locator("#tl-compare-answer")).to_contain_text("40 documents")
    expect(page.locator("body.dark")).to_have_count(1)
    expect(compare.get_by_role("checkbox", name="pets.txt").first).to_be_checked()
    open_tab(page, "Chat")
    expect(page.locator("#tl-chat-result")).to_contain_text("of mine")
    open_tab(page, "Playground")
    expect(page.locator("#tl-text textarea")).to_have_value(LONG)
    expect(card_names(page)).to_have_text(["bytes", "precious"])
    open_tab(page, "Workshop")
    expect(report).to_contain_text("257 rows")
    expect(report.locator("[data-stale]")).to_have_count(0)
    assert "hf_secret" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert (
        "<gem>" in zipfile.ZipFile(downloaded(page, "Download zip")).read("tokenizer.json").decode()
    )

    page.locator("#tl-workshop-step").get_by_label("Train").check()
    form = page.locator("#tl-workshop-train")
    form.get_by_role("checkbox", name="pets.txt").first.check()  # uploaded in another tab
    form.get_by_role("button", name="Train").click()
    expect(form.get_by_role("button", name="Train")).to_be_disabled()
    page.reload()  # while it trains
    expect(chips(page)).to_have_count(3)
    expect(report).to_contain_text("held-out text")


def test_a_cut_connection_loses_nothing_and_does_nothing_twice(visit, server):
    with FlakyProxy(server) as proxy:
        page = visit(proxy, text="start")
        count, result = page.locator("#tl-tokens .tl-stat b").first, page.locator("#tl-tokens")
        expect(count).to_have_text("5")
        page.evaluate("window.sameDocument = true")
        proxy.lose_reply_to = b'"command":"start"'
        make_precious(page)
        expect(chips(page)).to_contain_text(["bytes", "precious"])
        assert proxy.lose_reply_to is None

        open_tab(page, "Playground")
        expect(card_names(page)).to_have_text(["bytes", "precious"])
        with proxy.cut():
            page.locator("#tl-text textarea").fill(LONG)
            expect(messages(page)).to_contain_text("connection is lost")
            expect(result).to_have_attribute("data-stale", "pending")
        expect(count).to_have_text(f"{len(LONG):,}")
        expect(messages(page)).to_be_empty()

        open_tab(page, "Workshop")
        assert downloaded(page, "Download zip").stat().st_size
        with proxy.cut():
            page.locator("#tl-workshop-step").get_by_label("Train").check()
            page.locator("#tl-workshop-train input[type=file]").set_input_files(CORPUS)
            expect(messages(page)).to_contain_text("connection is lost")
        expect(page.locator("#tl-workshop-train").get_by_label("pets.txt").first).to_be_checked()
        assert page.evaluate("window.sameDocument")
        page.close()
    page.problems[:] = [problem for problem in page.problems if "net::ERR" not in problem]


def test_clear_my_data_deletes_everything_and_another_tab_says_what_is_gone(visit, server):
    before = set(server.files())
    page = visit(server, text="private words")
    expect(page.locator(".tl-footer")).to_contain_text("until you clear them or have been idle")
    make_precious(page)
    expect(chips(page)).to_have_count(2)
    page.locator("#tl-workshop-step").get_by_label("Train").check()
    upload(page.locator("#tl-workshop-train"), CORPUS)

    second = page.context.new_page()
    second.goto(f"{server.url}#text=other")
    second.get_by_role("button", name="Add tokenizer").click()
    expect(second.get_by_role("group", name="Yours")).to_contain_text("precious")
    second.get_by_role("button", name="Clear my data").click()
    with second.expect_navigation():
        second.get_by_role("button", name="Delete them").click()
    expect(second.locator("#tl-tokens")).to_contain_text("Tokenizers")
    assert set(server.files()) == before

    page.get_by_role("button", name="Download zip").click()
    expect(page.locator("#tl-workshop-take")).to_contain_text("precious is no longer on the server")
    expect(chips(page).last).to_have_attribute("data-state", "failed")
    expect(page.locator("#tl-workshop-train .tl-gone").first).to_contain_text(
        "no longer on the server"
    )


def test_a_result_that_was_dropped_for_room_is_computed_again(visit, start_app):
    env = {"TOKLAB_TOKENIZERS": "bytes", "TOKLAB_MAX_RESULTS_MB": 0.001}
    server = start_app("--public", env=env)
    page = visit(server, tab="compare", corpus="upload")
    tab = page.locator("#tl-tab-compare")
    upload(tab, CORPUS)
    export = page.get_by_role("button", name="Download the table")
    expect(export).to_be_enabled()

    def is_refused():
        with page.expect_response(lambda r: "compare_export" in (r.request.post_data or "")) as got:
            export.click()
        page.wait_for_timeout(1000)
        return got.value.json()["data"][-1].get("missing")

    eventually(is_refused)
    expect(tab).to_contain_text("Press the button again")
    expect(tab).to_contain_text("dropped this result to make room")
    expect(tab.get_by_role("checkbox", name="pets.txt").first).to_be_checked()
    expect(page.locator("#tl-compare-verdict")).to_contain_text("bytes needs")
    expect(export).to_be_enabled()


def test_a_reload_just_after_an_edit_and_going_back_from_a_link_keep_the_work(visit, server):
    page = visit(server)
    text = page.locator("#tl-text textarea")
    make_precious(page)
    expect(chips(page)).to_have_count(2)
    open_tab(page, "Playground")
    text.fill(LONG)
    page.wait_for_url("**#*too*long*")

    def slowly(route):
        page.wait_for_timeout(1000)
        route.continue_()

    page.route(server.url, slowly, times=1)
    with page.expect_navigation(url=lambda url: page.evaluate("!window.isOld")):
        page.evaluate("""() => {
            window.isOld = true;
            document.querySelector("[data-tab=special]").click();
            location.reload();
        }""")
    expect(page.locator("#tl-tab-special")).to_be_visible()
    open_tab(page, "Playground")
    expect(text).to_have_value(LONG)
    expect(card_names(page)).to_have_text(["bytes", "precious"])

    for link in (f"{server.url}#text=theirs", f"{server.url}?text=theirs"):
        page.goto(link)
        expect(text).to_have_value("theirs")
        expect(card_names(page)).to_have_text(["bytes"])
        page.go_back()
        expect(text).to_have_value(LONG)
        expect(card_names(page)).to_have_text(["bytes", "precious"])
        expect(messages(page).get_by_text("the sender saw")).to_have_count(0)
    page.go_forward()
    expect(text).to_have_value("theirs")


def test_a_reload_during_an_upload_says_what_was_lost(visit, server):
    page = visit(server, tab="compare", corpus="upload")
    tab = page.locator("#tl-tab-compare")
    page.route("**/toklab/upload*", lambda route: None, times=1)
    with page.expect_request("**/toklab/upload*"):
        tab.locator(".tl-files input[type=file]").first.set_input_files(CORPUS)
    page.reload()
    expect(messages(page)).to_contain_text("The reload stopped the upload of pets.txt")
    upload(tab, CORPUS)
    expect(messages(page)).to_be_empty()
    page.reload()
    expect(tab.get_by_role("checkbox", name="pets.txt").first).to_be_checked()
    expect(page.get_by_text("The reload stopped")).to_have_count(0)


def test_a_job_that_ends_leaves_alone_what_was_chosen_meanwhile(visit, server):
    page = visit(server)
    make_precious(page)
    take = page.locator("#tl-workshop-take")
    to_save = take.get_by_label("Tokenizer to save")
    expect(to_save).to_have_value("precious")
    page.locator("#tl-workshop-step").get_by_label("Train").check()
    form = page.locator("#tl-workshop-train")
    upload(form, CORPUS)
    release = hold_requests(page)
    form.get_by_role("button", name="Train").click()
    to_save.fill("bytes")
    to_save.press("Enter")
    take.get_by_label("Hub repository").fill("alice/chosen")
    take.get_by_label("Dry run").check()
    release()
    expect(chips(page)).to_have_count(3)
    take.get_by_role("button", name="Push to the Hub").click()
    expect(take).to_contain_text("the tokenizer bytes,")


def test_an_error_goes_when_its_cause_is_mended(visit, server):
    page = visit(server, owner=False, tab="workshop")
    take = page.locator("#tl-workshop-take")
    for error, field, mend in [
        ("Name the repository", "Hub repository", "alice/tok"),
        ("needs your own Hugging Face account", "Hugging Face token", "hf_typed"),
    ]:
        take.get_by_role("button", name="Push to the Hub").click()
        expect(take.get_by_text(error)).to_be_visible()
        take.get_by_label(field).fill(mend)
        expect(take.get_by_text(error)).to_be_hidden()


def test_the_address_is_not_written_over_one_that_the_browser_has_just_gone_to(visit, server):
    page = visit(server)
    text = page.locator("#tl-text textarea")
    text.fill("mine")
    page.wait_for_url("**#text=mine")
    # The page hears of the new address only after the click has been handled.
    page.get_by_role("button", name="Copy link").evaluate("""(button) => {
        location.hash = "text=theirs";
        button.click();
    }""")
    expect(text).to_have_value("theirs")
