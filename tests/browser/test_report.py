import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import toklab
from tests.support.resources import GPT2, T5, XLMR, unavailable

pytestmark = pytest.mark.slow

ATTACK = "<img src=x onerror=alert(1)></script>"
SHOWN = {
    "Tokens": ("tokens", ","),
    "Fertility": ("fertility", ".3f"),
    "Lost": ("lost_share", ".2%"),
}


@pytest.fixture(scope="module")
def report():
    plain = toklab.load("bytes")
    tokenizers = {
        "bytes": plain,
        ATTACK: plain.add_special_tokens([ATTACK]).with_chat_template("chatml"),
        "lossy": toklab.train(["one word"], min_frequency=1),
        **{
            f"some-organisation/a-long-model-name-{n}": plain.add_tokens([" the"]) for n in range(5)
        },
    }
    corpus = {ATTACK: [ATTACK + " the end"] * 3, "عربي": ["مرحبا بالعالم", "نص"]}
    return toklab.report(tokenizers, corpus, price=2.5, window=8192)


@pytest.fixture
def opened(report, new_page, tmp_path):
    def open_it(**options):
        page = new_page(offline=True, **options)
        page.goto(report.save(tmp_path / "report.html").as_uri())
        return page

    return open_it


def column(table, heading):
    """The figures under a heading, without their marks and intervals."""
    index = table.locator("thead th").all_text_contents().index(heading) + 1
    cells = table.locator(f"tbody tr > :nth-child({index})").all_text_contents()
    return [text.split()[0].rstrip("†") for text in cells]


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return Path(started.value.path()).read_text(encoding="utf-8-sig")


def test_offline_it_sorts_by_keyboard_and_a_lossy_tokenizer_never_comes_first(opened, report):
    page = opened()
    table = page.locator(".tl-report-opening table")
    rows = report.comparison.rows()
    assert min(rows, key=lambda row: row.tokens).tokenizer == "lossy"
    sound = sorted(row.tokens for row in rows if not row.lossy)
    button = table.get_by_role("button", name="Tokens", exact=True)
    for expected in (sound, sound[::-1]):
        button.press("Enter")
        assert column(table, "Tokens")[:-1] == [str(count) for count in expected]
        expect(table.locator("tbody th").last).to_have_text("lossy†")
    button.press("Enter")
    assert column(table, "Tokens") == [str(row.tokens) for row in rows]
    expect(table.locator("tbody th").nth(1)).to_have_text(ATTACK)
    latex = download(page, page.get_by_role("link", name="summary as LaTeX"))
    assert latex == report.export("latex")


def test_nothing_spills_over_a_phone_or_off_the_printed_page(opened, report, tmp_path):
    overflow = "document.documentElement.scrollWidth - innerWidth"
    page = opened(width=360, dark=True)
    page.locator(".tl-report > details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.evaluate(overflow) == 0
    page.reload()  # closed chapters print too
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 inside its margins
    assert page.evaluate(overflow) == 0

    if not shutil.which("pdftotext"):
        unavailable("pdftotext is not installed")
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    first_page = " ".join(printed.split("\f")[0].split())
    assert all(part in first_page for part in ("is not ranked there", "Bars start", "Bold is best"))
    assert "Signature" not in first_page
    assert all(f"{row.renyi_efficiency:.3f}" in printed for row in report.comparison.rows())
    assert "toklab report" in printed
    assert "Download" not in printed


def test_library_command_line_app_and_report_give_the_same_numbers(
    real, cli, visit, new_page, tmp_path
):
    sources = [GPT2, XLMR, T5]
    library = toklab.compare([real(source) for source in sources], toklab.udhr(["en", "th"]))
    stored = json.loads(library.to_json())
    texts = [document.text for document in toklab.udhr(["en", "th"])]
    upstream = real(GPT2).to_transformers()(texts, add_special_tokens=False)["input_ids"]
    assert library.summary.tokens[0] == sum(map(len, upstream))

    arguments = [*(word for source in sources for word in ("-t", source)), "-l", "en,th", "--json"]
    by_command = json.loads(cli("compare", *arguments).out)
    by_report = json.loads(cli("report", *arguments, "-o", tmp_path / "command.html").out)
    for name in ("summary", "by_group"):
        assert by_command[name] == by_report["comparison"][name] == stored[name]

    app = visit(tab="compare", t=sources, corpus_language=["English", "Thai"])
    tables = [app.locator("#tl-compare-answer table")]
    expect(tables[0].locator("tbody tr")).to_have_count(3)
    from_app = download(app, app.get_by_role("button", name="Download the report"))
    (tmp_path / "app.html").write_text(from_app, encoding="utf-8")
    for name in ("command.html", "app.html"):
        page = new_page(offline=True)
        page.goto((tmp_path / name).as_uri())
        tables.append(page.locator(".tl-report-opening table"))
        page.get_by_text("Metrics", exact=True).click()
        page.get_by_text("Every metric for every group").click()
        rows = download(page, page.get_by_role("link", name="by_group as CSV"))
        assert list(csv.DictReader(io.StringIO(rows))) == [
            {key: "" if value is None else str(value) for key, value in row.items()}
            for row in stored["by_group"]
        ]
    for table in tables:
        for heading, (key, spec) in SHOWN.items():
            assert column(table, heading) == [format(row[key], spec) for row in stored["summary"]]
