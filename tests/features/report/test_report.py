import csv
import io
import json
import re
import shlex
from html import unescape

import pytest

import toklab
from tests.support.resources import BERT, GPT2, SMOL, T5
from toklab import ToklabError
from toklab.features.measure.compare.verdict import percent
from toklab.features.report.files import MANIFEST, table_files

ATTACK = "<script>alert(1)</script>"
CORPUS = {"English": ["aa b", "aa aa"], "=Other": ["é é é", "é é é é"]}
CHAPTERS = [
    "Metrics",
    "Plots",
    "Cost and context",
    "Vocabulary overlap",
    "Alignment",
    "Token boundaries",
    "Special tokens",
    "Chat templates",
    "Audit findings",
    "Definitions",
    "Credits",
    "Signature",
]


@pytest.fixture(scope="module")
def pair():
    chatty = toklab.load("bytes").add_tokens(["aa"]).add_special_tokens([ATTACK])
    return {"bytes": "bytes", ATTACK: chatty.with_chat_template("chatml")}


@pytest.fixture(scope="module")
def report(pair):
    corpus = toklab.read_corpus(CORPUS, parallel=True)
    return toklab.report(pair, corpus, price={"bytes": 2, ATTACK: 4}, window=900, title=ATTACK)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for group, texts in {"en": CORPUS["English"], "my texts": CORPUS["=Other"]}.items():
        (tmp_path / f"{group}.txt").write_text("\n".join(texts), encoding="utf-8")
    return tmp_path


def command_in(page):
    line = unescape(re.search(r'tl-report-command">(.*?)</pre>', page, re.DOTALL)[1])
    return shlex.split(line.replace("\\\n", " "))[1:]


def test_the_page_opens_with_the_answer_and_has_every_part(report, tmp_path):
    page = report.save(tmp_path / "r.html").read_text(encoding="utf-8")
    folds = re.findall("<summary>(.*?)</summary>", page)
    assert [title for title in folds if title in CHAPTERS] == CHAPTERS
    opening = page.partition("<article")[2].partition("<details")[0]
    assert opening.index("is the cheapest") < opening.index("<figure") < opening.index("<table")
    assert (opening.count("<figure"), opening.count('scope="col"')) == (1, 6)
    assert ATTACK not in page
    assert not re.search(r'(src|href)="(?!#|data:)|url\((?!.?data:)|@import', page)
    assert "For CORPUS, name the files" in page


def test_cost_and_context_follow_from_the_counts(report):
    other = report.costs.set_index(["tokenizer", "group"]).loc["bytes", "=Other"]
    assert other.tokens == 19
    assert other.cost == pytest.approx(19 * 2 / 1e6)
    assert other.cost_per_million_words == pytest.approx(2 * 19 / 7)
    assert other.window_words == pytest.approx(900 * 7 / 19)
    assert other.window_characters == pytest.approx(900 * 12 / 19)
    assert other.window_reference_words == pytest.approx(900 * 4 / 19)
    assert list(report.costs.price) == [2, 2, 4, 4]
    assert f"{ATTACK} is the cheapest: 25 tokens" in report.verdict[0]
    assert f"bytes costs least, {1 - 28 * 2 / (25 * 4):.0%} less" in report.verdict[1]


def test_json_reopens_and_draws_the_same_page(report):
    reopened = toklab.load_result(report.to_json(quote=True))
    assert reopened == report
    assert reopened.to_html() == report.to_html()
    stored = json.loads(report.to_json())
    assert stored["comparison"]["summary"] == json.loads(report.comparison.to_json())["summary"]
    del stored["comparison"]["summary"]
    with pytest.raises(ToklabError, match="damaged report"):
        toklab.load_result(json.dumps(stored))


def test_a_saved_result_takes_a_new_price_and_keeps_the_rest(report):
    repriced = toklab.report(report, price=1)
    assert set(repriced.costs.price) == {1}
    assert set(repriced.costs.window) == {900}
    assert repriced.overlap == report.overlap
    bare = toklab.report(report.comparison)
    assert bare.verdict == repriced.verdict
    assert "made from a saved comparison" in bare.to_html()
    with pytest.raises(ToklabError, match="needs a price or a window"):
        bare.export("csv", table="costs")


@pytest.mark.parametrize("table", ["by_group", "cheapest", "costs", "fertility"])
def test_a_group_that_starts_with_an_equals_sign_stays_text_in_csv(report, table):
    cells = {
        cell for row in csv.reader(io.StringIO(report.export("csv", table=table))) for cell in row
    }
    assert "'=Other" in cells
    assert "=Other" not in cells


@pytest.mark.parametrize(
    "given",
    [
        {"price": -1},
        {"price": "2,5,0"},
        {"window": 10**400},
        {"price": 10**5000},
        {"window": "9" * 5000},
        {"window": "1.5"},
        {"price": True},
        {"price": float("nan")},
        {"window": 0},
        {"window": 1.5},
        {"price": {"bytez": 1}},
    ],
)
def test_a_bad_price_or_window_is_refused_before_the_corpus_is_read(given):
    texts = iter(["a"])
    with pytest.raises(ToklabError, match=next(iter(given))):
        toklab.report("bytes", texts, **given)
    assert list(texts) == ["a"]


@pytest.mark.parametrize("corpus", [[" "], [""], {"a": ["x"], "b": [""]}])
def test_a_corpus_without_words_still_draws(pair, corpus):
    made = toklab.report(pair, corpus, price=0, window=10)
    assert not re.search(r">\s*(nan|inf|None)\b", made.to_html())
    assert toklab.load_result(made.to_json(quote=True)) == made


def test_the_printed_command_repeats_the_report(cli, here):
    arguments = ["-t", "bytes", "en.txt", "my texts.txt", "--parallel", "--words", "whitespace"]
    arguments += ["--seed", "7", "--price", "$2.50", "--window", "128k", "--title", "It's mine"]
    done = cli("report", *arguments, "--example", "a b", "-o", "out/first.html")
    assert done.code == 0
    assert "bytes needs 28 tokens" in done.out
    first = (here / "out/first.html").read_text(encoding="utf-8")
    assert "128,000 tokens" in first
    assert cli(*command_in(first)).code == 0
    assert (here / "report.html").read_text(encoding="utf-8") == first


@pytest.mark.slow
def test_the_command_redraws_saved_json_without_the_tokenizers_or_corpus(cli, here):
    toklab.load("bytes").save(here / "mine")
    for kind in ("compare", "report"):
        (here / f"{kind}.json").write_text(cli(kind, "-t", "mine", "en.txt", "--json").out, "utf-8")
    assert not (here / "report.html").exists()
    assert cli("report", "-t", "mine", "en.txt", "-o", "live.html").code == 0
    (here / "mine").rename(here / "gone")
    (here / "en.txt").unlink()
    assert cli("report", "--from", "report.json").code == 0
    assert (here / "report.html").read_bytes() == (here / "live.html").read_bytes()
    assert cli("report", "compare.json", "--window", "9", "--tables", "tables").code == 0
    assert {"costs.csv", "summary.tex", "by_group.md"} <= {f.name for f in here.glob("tables/*")}
    assert "would be lost" in cli("report", "compare.json", "-o", "compare.json").err


def test_a_tokenizer_that_fails_is_named_in_the_page_and_the_exit_status(cli, here):
    done = cli("report", "-t", "bytes", "-t", "./absent.json", "en.txt")
    assert done.code == 1
    assert done.err.count("error:") == 1
    assert "./absent.json" in (here / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("price", ["2,50.1", "cheap", "-1", ""])
def test_a_price_that_could_be_misread_is_refused(cli, here, price):
    assert "is not a number" in cli("report", "-t", "bytes", f"--price={price}").err


@pytest.mark.slow
def test_t5_is_not_the_answer_for_thai(real):
    gpt2, smol, t5 = map(real, (GPT2, SMOL, T5))
    made = toklab.report([gpt2, smol, t5], toklab.udhr(["en", "th"]), price=1)
    thai = [document.text for document in toklab.udhr("th")]
    counts = {tok.name: sum(len(tok.encode(text)) for text in thai) for tok in (gpt2, smol, t5)}
    assert min(counts, key=counts.get) == T5
    text = " ".join(made.verdict)
    assert re.search(rf"{SMOL} is the cheapest for[^.]* Thai", text)
    assert percent(1 - counts[SMOL] / counts[GPT2]) in text
    assert re.search(rf"{T5} loses text: 9[\d.]+% of Thai", text)
    assert "pad-is-eos" in made.export("markdown", table="findings")
    assert "36,960" in made.export("latex", table="overlap")
    assert f"{GPT2}@{gpt2._origin.revision}" in command_in(made.to_html())


def test_the_command_repeats_a_lab_report_that_has_no_english(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.csv").write_text("x,y\naa b,é é\naa aa,é\n", encoding="utf-8")
    (tmp_path / "toklab.toml").write_text(
        'corpora.c = { path = "c.csv", text_column = ["x", "y"], parallel = true }\n'
        'tokenizers.b = { source = "bytes", add_tokens = ["aa"] }\n'
    )
    assert cli("report", "--lab", "toklab.toml", "-o", "first.html").code == 0
    first = (tmp_path / "first.html").read_text(encoding="utf-8")
    line = unescape(re.search(r'"tl-report-command">(.*?)</pre>', first, re.DOTALL)[1])
    assert cli(*shlex.split(line.replace("\\\n", ""))[1:]).code == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o toklab.toml", "would be lost"),
        ("-o data/rows.json", "would be lost"),
        ("-o report.pdf", "HTML or JSON"),
        ("-o toklab.toml/report.html", "is a file"),
        ("--tables toklab.toml", "is a file"),
    ],
)
def test_a_mistaken_output_changes_no_file(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/rows.json").write_text('["a b"]')
    (tmp_path / "toklab.toml").write_text('corpora.c.path = "data"\ntokenizers.b.source = "bytes"')

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    before = files()
    run = cli("report", "--lab", "toklab.toml", *arguments.split())
    assert (run.code, files()) == (1, before)
    assert message in run.err


def test_save_replaces_a_result_but_no_other_json(report, tmp_path):
    for name in ("result.json", "page"):
        assert report.save(tmp_path / name) == report.save(tmp_path / name)
    (tmp_path / "tokenizer.json").write_text('{"version": "1.0"}')
    with pytest.raises(ToklabError, match="would be lost"):
        report.save(tmp_path / "tokenizer.json")


@pytest.mark.slow
def test_the_answer_says_when_the_cheapest_rewrites_the_text(real):
    corpus = toklab.udhr(["fr", "vi"])
    answer = toklab.report([real(BERT), real(GPT2)], corpus).verdict
    [warning] = [sentence for sentence in answer if "back exactly" in sentence]
    assert (BERT in warning, GPT2 in warning) == (True, False)
    assert "back exactly" not in " ".join(toklab.report(["bytes", real(GPT2)], corpus).verdict)


def test_a_lead_in_a_small_group_may_be_chance():
    corpus = {"few": ["a tea", "the tea"] * 2, "many": ["tea " * n for n in range(1, 31)]}
    tea = toklab.load("bytes").add_tokens(["tea"])
    answer = " ".join(toklab.report({"bytes": "bytes", "tea": tea}, corpus).verdict)
    assert "The lead in few may be chance." in answer


@pytest.mark.parametrize(
    ("what", "typed", "number"),
    [
        ("price", "2,50", 2.5),
        ("price", "2,50 €", 2.5),
        ("price", "$2.50", 2.5),
        ("price", "0,125", 0.125),
        ("price", "2.500", 2.5),
        ("price", ".5", 0.5),
        ("price", "1,234.5", 1234.5),
        ("price", "1.234,5", 1234.5),
        ("window", "128k", 128_000),
        ("window", "128K tokens", 128_000),
        ("window", "1,5M", 1_500_000),
        ("window", "128,000", 128_000),
        ("window", "128.000", 128_000),
        ("window", "1 048 576", 1_048_576),
        ("window", "1e6", 1_000_000),
    ],
)
def test_prices_and_windows_are_read_as_people_type_them(report, what, typed, number):
    assert set(toklab.report(report, **{what: typed}).costs[what]) == {number}


def test_a_price_with_two_readings_says_which_it_got(report):
    with pytest.warns(toklab.ToklabWarning, match="read as 1250"):
        assert set(toklab.report(report, price="1,250").costs.price) == {1250}


@pytest.mark.parametrize(
    "arguments",
    [
        "data/summary.csv --tables data",
        "data --tables data",
        "data/*.csv --tables data/../data",
        "link.csv --tables data",
        "data -o data/page.html",
        "--lab toklab.toml --tables data",
        "-l en --tables notes",
    ],
)
def test_no_output_replaces_an_input_or_a_file_of_the_user(arguments, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "data/summary.csv": "group,text\na,tea\n",
        "data/page.html": "<p>tea</p>",
        "notes/summary.md": "# What we found",
        "toklab.toml": 'corpora.c.path = "data"\ntokenizers.bytes.source = "bytes"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "link.csv").symlink_to("data/summary.csv")
    run = cli("report", "-t", "bytes", *arguments.split())
    assert (run.code, "would be lost" in run.err) == (1, True)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_tables_replace_only_tables_as_a_report_wrote_them(report, tmp_path):
    toklab.report(report, price=9).save_tables(tmp_path)
    report.save_tables(tmp_path)
    assert set(tmp_path.iterdir()) == {*table_files(tmp_path), tmp_path / MANIFEST}
    mine = (tmp_path / "summary.csv").read_text("utf-8") + "mine,1\n"
    (tmp_path / "summary.csv").write_text(mine, "utf-8")
    with pytest.raises(ToklabError, match=r"summary\.csv .* would be lost"):
        report.save_tables(tmp_path)
    assert (tmp_path / "summary.csv").read_text("utf-8") == mine
    report.save_tables(tmp_path, overwrite=True)
    assert "mine" not in (tmp_path / "summary.csv").read_text("utf-8")


def test_csv_files_tell_excel_that_they_are_utf8(tmp_path):
    toklab.report("bytes", {"ไทย": ["a"], "b": ["b"]}).save_tables(tmp_path)
    content = (tmp_path / "by_group.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbftokenizer,")
    assert "ไทย".encode() in content


@pytest.mark.parametrize("name", ["index.html", "page", "compared.json"])
def test_only_overwrite_replaces_a_page_or_result_of_the_user(name, report, cli, here):
    is_json = name.endswith(".json")
    mine = report.comparison.to_json() if is_json else "<!doctype html>\n<p>Mine</p>"
    (here / name).write_text(mine, "utf-8")
    arguments = ("report", "-t", "bytes", "en.txt", "-o", name)
    assert "--overwrite" in cli(*arguments).err
    assert (here / name).read_text("utf-8") == mine
    assert cli(*arguments, "--overwrite").code == 0
    assert (here / name).read_text("utf-8") != mine


def test_skipped_rows_and_a_guessed_encoding_reach_the_page_and_its_json(tmp_path):
    rows = ['{"text": "caf\xe9"}', "not json", '{"text": "tea"}']
    (tmp_path / "rows.jsonl").write_text("\n".join(rows), encoding="cp1252")
    with pytest.warns(toklab.ToklabWarning):
        made = toklab.report("bytes", tmp_path / "rows.jsonl", skip_bad_rows=True)
    top = toklab.load_result(made.to_json()).to_html().partition("<details")[0]
    assert "Skipped 1 " in top
    assert "windows-1252" in top


@pytest.mark.slow
def test_thousands_of_groups_give_a_page_of_their_ends(pair):
    corpus = {f"g{number}": ["aa " + "b" * (number % 50), "a"] for number in range(5000)}
    made = toklab.report(pair, corpus, price=1, window=1000)
    assert len(made.to_html()) < 3_000_000
    assert made.export("csv", table="costs").count("\n") == 1 + 2 * 5000


def test_gold_morphemes_join_the_report_and_its_command(cli, here):
    (here / "gold.tsv").write_text("cats\tcat s\n")
    assert cli("report", "-t", "bytes", "en.txt", "--morphemes", "gold.tsv").code == 0
    page = (here / "report.html").read_text(encoding="utf-8")
    assert "Morphemes: 1 word in gold" in page
    assert "--morphemes gold.tsv" in shlex.join(command_in(page))


def test_a_bad_morpheme_file_fails_only_its_table(cli, here):
    (here / "gold.tsv").write_text("no tab here\n")
    run = cli("report", "-t", "bytes", "en.txt", "--morphemes", "gold.tsv")
    assert (run.code, "gold.tsv, line 1" in run.err) == (1, True)
    page = (here / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("gold.tsv, line 1", "needs 9 tokens", "Place value F1"))
