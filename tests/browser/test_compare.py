import codecs
import csv
import io
import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

import toklab
from tests.browser import driving
from tests.support.loopback_hub import LoopbackHub
from tests.support.resources import GPT2, T5, XLMR

pytestmark = pytest.mark.slow

TABLE = "#tl-compare-answer table"


def choose(page, label, option):
    page.locator("#tl-tab-compare").get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def downloaded(page, button):
    return driving.downloaded(page, button).read_text(encoding="utf-8-sig")


def test_table_plots_and_downloads_hold_the_numbers_of_the_library(visit, real):
    sources = [GPT2, XLMR, T5]
    expected = toklab.compare([real(source) for source in sources], toklab.udhr(["en", "Thai"]))
    page = visit(tab="compare", t=sources, corpus_language=["English", "Thai"])
    for number, row in enumerate(expected.rows()):
        expect(page.locator(f"{TABLE} tbody tr").nth(number)).to_contain_text(f"{row.tokens:,}")
    page.locator(TABLE).get_by_role("button", name="Tokens", exact=True).click()
    expect(page.locator(f"{TABLE} tbody th")).to_have_text([XLMR, GPT2, f"{T5}†"])

    bars = page.locator("#tl-compare-bars .tl-bars-line")
    expect(bars).to_contain_text([f"{row.fertility:.3f}" for row in expected.rows()])
    choose(page, "Metric", "Premium")
    expect(page.locator("#tl-compare-bars")).to_contain_text("reference group")
    page.get_by_role("button", name="Every group").click()
    premium = expected.rows("Thai")[0].premium
    expect(page.locator("#tl-compare-heat")).to_contain_text(f"{premium:.2f}")

    page.get_by_role("button", name="Where two differ most").click()
    choose(page, "Second tokenizer", T5)
    widest = expected.most_different(GPT2, T5)[0]
    first_row = page.locator("#tl-compare-different tbody tr").first
    expect(first_row).to_contain_text(f"{widest.tokens[GPT2] - widest.tokens[T5]:,}")

    table = csv.DictReader(io.StringIO(downloaded(page, "Download the table")))
    assert [int(row["tokens"]) for row in table] == [row.tokens for row in expected.rows()]
    choose(page, "Format", "JSON")
    stored = json.loads(downloaded(page, "Download the table"))
    assert stored["by_group"] == json.loads(expected.to_json())["by_group"]
    page.get_by_label("Price per million tokens").fill("2,50")
    page.get_by_label("Context window").fill("128k")
    report = downloaded(page, "Download the report")
    assert "A million tokens cost 2.5;" in report
    assert "holds 128,000 tokens" in report
    assert all(f"{row.fertility:.3f}" in report for row in expected.rows())


def test_languages_are_typed_and_long_work_is_cancelled_and_started_again(visit):
    page = visit(tab="compare", t="bytes", corpus_language="English", groups="true")
    chosen = page.locator("#tl-tab-compare .token")
    for typed, name in (("th", "Thai"), ("fren", "French"), ("all", "all")):
        page.get_by_role("combobox", name="Languages").fill(typed)
        page.keyboard.press("Enter")
        expect(chosen.last).to_have_text(name)
    page.keyboard.press("Escape")
    expect(page.locator(".tl-job")).to_contain_text(" s")
    page.get_by_role("button", name="Cancel").dispatch_event("click")
    expect(page.locator("#tl-compare-details")).to_be_hidden()
    page.get_by_role("button", name="Start again").dispatch_event("click")
    expect(page.locator("#tl-compare-answer")).to_contain_text("431 groups", timeout=300_000)
    expect(page.locator("#tl-compare-heat tbody tr")).to_have_count(431)


def test_an_upload_is_compared_in_public_mode(visit, start_app, tmp_path):
    server = start_app("--public", env={"TOKLAB_TOKENIZERS": "bytes"})
    file = tmp_path / "notes.csv"
    file.write_text("note;topic\n<script>alert(1)</script>;<b>a</b>\nné;b\n", encoding="utf-8")
    page = visit(server, tab="compare", corpus="upload", groups="true")
    expect(page.locator(".tl-footer")).to_contain_text("200,000 characters")
    driving.upload(page.locator("#tl-tab-compare"), file)
    expect(page.locator("#tl-tab-compare").get_by_role("alert")).to_contain_text("notes.csv")
    expect(page.locator(".tl-column-offer code")).to_have_text(["note", "topic"])
    page.get_by_role("button", name="Take the text from “note”").click()
    page.get_by_label("Group column").fill("topic")
    expect(page.locator("#tl-compare-answer")).to_contain_text("2 groups, 2 documents")
    expect(page.locator(f"{TABLE} tbody")).to_contain_text("28")
    expect(page.locator("#tl-compare-heat")).to_contain_text("<b>a</b>")
    assert server.files()


def test_it_opens_short_and_the_columns_can_be_chosen(visit):
    page = visit(tab="compare", format="Markdown", choose_columns="true")
    headings, box = page.locator(f"{TABLE} thead th"), page.locator(".tl-table-scroll:visible")
    expect(page.locator(f"{TABLE} tbody tr")).to_have_count(4)
    assert headings.count() <= 7
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert page.evaluate("document.documentElement.scrollHeight") < 2000
    page.locator("#tl-compare-columns").get_by_label("Split words").check()
    page.locator("#tl-compare-columns").get_by_label("Fertility").uncheck()
    expect(page.locator(f"{TABLE} thead")).not_to_contain_text("Fertility")
    expect(page.locator(f"{TABLE} thead")).to_contain_text("Split words")
    table = downloaded(page, "Download the table")
    assert "Split words" in table
    assert "Fertility" not in table


def test_the_likely_group_is_offered_and_a_download_quotes_only_on_request(visit):
    rows = [{"lang": ("en", "de")[n % 2], "text": f"my secretword number {n}"} for n in range(8)]
    page = visit(tab="compare", t=["bytes", GPT2], corpus="upload", format="JSON")
    file = driving.text_file("diary.jsonl", "\n".join(map(json.dumps, rows)))
    driving.upload(page.locator("#tl-tab-compare"), file)
    page.get_by_role("button", name="Group by “lang”").click()
    expect(page.locator("#tl-compare-answer")).to_contain_text("2 groups, 8 documents")

    def quotes():
        texts = [downloaded(page, f"Download the {what}") for what in ("table", "report")]
        return ["secret" in text for text in texts]

    assert quotes() == [False, False]
    page.get_by_label("Quote my text").check()
    assert quotes() == [True, True]


def test_renaming_a_chip_counts_nothing_again(visit):
    page = visit(tab="compare", t=["bytes", GPT2], corpus_language="Thai", widest="true")
    save = page.get_by_role("button", name="Download the table")
    jobs = set()

    def note_job(reply):
        if '"compare_count"' in (reply.request.post_data or ""):
            jobs.add(reply.json()["data"][-1].get("job"))

    expect(save).to_be_enabled()
    page.on("response", note_job)
    for old, new in ((GPT2, "first"), ("first", "второй")):
        page.get_by_role("button", name=f"Rename {old}").click()
        page.keyboard.type(f"{new}\n")
        for part in ("verdict", "summary", "bars", "different"):
            expect(page.locator(f"#tl-compare-{part}")).to_contain_text(new)
    assert len(jobs) == 1
    table = driving.downloaded(page, "Download the table").read_bytes()
    assert "второй,".encode() in table
    assert table.startswith(codecs.BOM_UTF8)  # or Excel reads it in the system's code page


def test_a_visitor_compares_on_a_data_set_of_the_hub(visit, start_app, tmp_path):
    files = {f"{config}/train.jsonl": '{"text": "tea"}\n' * 3 for config in ("de", "th")}
    configs = "".join(
        f"- config_name: {name}\n  data_files:\n  - split: train\n    path: {name}/*.jsonl\n"
        for name in ("de", "th")
    )
    with LoopbackHub(tmp_path) as hub:
        card = {"README.md": f"---\nconfigs:\n{configs}---\n"}
        hub.seed("ann/texts", files | card, kind="dataset")
        server = start_app("--public", env=hub.env() | {"TOKLAB_TOKENIZERS": "bytes"})
        page = visit(server, tab="compare")
        page.get_by_label("Hub data set").check()
        page.get_by_label("Config").fill("de, th")
        page.get_by_label("Split", exact=True).fill("train")
        page.get_by_role("textbox", name="Data set").fill("ann/texts")
        expect(page.locator("#tl-compare-answer")).to_contain_text("2 groups, 6 documents")
        page.get_by_label("Split", exact=True).fill("tran")
        expect(page.locator("#tl-tab-compare").get_by_role("alert")).to_contain_text("'tran'")


def test_several_text_columns_give_a_group_each(visit):
    page = visit(tab="compare", t="bytes", corpus="upload")
    table = driving.text_file("three.csv", "en,de,ja\ntea,Tee,茶\ncat,Katze,猫\n")
    driving.upload(page.locator("#tl-tab-compare"), table)
    page.get_by_label("Text column").fill("en, de, ja")
    page.keyboard.press("Enter")
    expect(page.locator("#tl-compare-answer")).to_contain_text("3 groups, 6 documents")


def test_alignment_takes_uploads_and_joins_the_report_and_the_figures(visit):
    page = visit(
        tab="compare", t=["bytes", GPT2], corpus_language=["English", "German"], alignment="true"
    )
    alignment = page.locator("#tl-compare-alignment")
    expect(alignment).to_contain_text("single digits")
    expect(alignment).to_contain_text("9 files in Python, JavaScript")
    details = page.locator("#tl-compare-details")
    driving.upload(details, driving.text_file("english.tsv", "cats\tcat s\nunkind\tun kind\n"))
    driving.upload(details, driving.text_file("main.go", "package main\n"))
    driving.upload(details, driving.text_file("broken.tsv", "no tab here\n"))
    expect(alignment.get_by_role("alert")).to_contain_text("broken.tsv")
    assert "1 file in Go" in downloaded(page, "Download the report")
    details.get_by_role("checkbox", name="broken.tsv").uncheck()
    expect(alignment).to_contain_text("Morphemes: 2 words in english")
    expect(alignment).to_contain_text("1 file in Go")
    assert "Morphemes: 2 words in english" in downloaded(page, "Download the report")
    with zipfile.ZipFile(driving.downloaded(page, "Download the figures")) as figures:
        assert {"premium_heatmap.pdf", "morph_score.svg", "upset.pdf"} <= set(figures.namelist())
        assert figures.read("boundaries.pdf").startswith(b"%PDF")


def test_eight_tokenizers_fit_a_dark_phone(visit, start_app):
    names = [f"a-tokenizer-with-a-long-name-{number}=bytes" for number in range(8)]
    server = start_app(env={"TOKLAB_TOKENIZERS": ",".join(names)})
    page = visit(
        server,
        tab="compare",
        corpus_language=["English", "Thai"],
        groups="true",
        alignment="true",
        width=390,
        dark=True,
    )
    expect(page.locator("#tl-compare-bars .tl-bars-line")).to_have_count(8)
    expect(page.locator("#tl-compare-alignment table").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    cell = page.locator("#tl-compare-heat tbody td").first
    background = cell.evaluate("cell => getComputedStyle(cell).backgroundColor")
    assert max(map(float, re.findall(r"[\d.]+", background)[:3])) < 0.3  # color(srgb r g b)
