import io
import re

import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console
from tokenizers import Tokenizer, models, pre_tokenizers

import toklab
from toklab.display.outline import html
from toklab.display.outline.as_terminal import terminal
from toklab.features.measure.compare import view as comparison
from toklab.features.measure.compare.plots import plottable
from toklab.features.measure.compare.tables import by_group_table, metric_table, summary_table
from toklab.features.measure.compare.verdict import lead, verdict
from toklab.metrics.columns import METRICS

ATTACK = "<img src=x onerror=alert(1)> $a$ %{y}"
CORPUS = {
    "English": ["the cat sat", "the cat", "cat sat"] * 10,
    ATTACK: ["le chat assis", "le chat", "chat assis"] * 10,
}


def words(*known):
    vocabulary = {word: number for number, word in enumerate(["<unk>", *known])}
    made = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    return made


@pytest.fixture(scope="module")
def result():
    """`english` needs the fewest tokens everywhere, by losing all of the second group."""
    corpus = toklab.read_corpus(CORPUS, parallel=True)
    return toklab.compare({"english": words("the", "cat", "sat"), "bytes": "bytes"}, corpus)


def test_a_lossy_tokenizer_is_marked_and_never_best_in_any_table(result):
    assert [cell.mark for cell in summary_table(result).cells()[0]].count("best") == 0
    assert summary_table(result).cells()[0][0].mark == "lossy"
    row = by_group_table(result).cells()[2]
    assert (row[1].value, row[1].mark) == ("english", "lossy")
    assert "best" not in [cell.mark for cell in row]
    for name in plottable(result):
        assert metric_table(result, name).cells()[-1][1].mark == "lossy"
    marks = [[cell.mark for cell in row[1:]] for row in metric_table(result, "fertility").cells()]
    assert marks == [["best", ""], ["lossy", "best"]]


def test_plots_hold_the_results_figures_and_mark_loss(result):
    frame = result.by_group.set_index("tokenizer")
    english, plain = (trace for trace in result.plot().data if trace.type == "bar")
    assert list(plain.x) == list(frame.fertility["bytes"])
    reach = [x + above for x, above in zip(plain.x, plain.error_x.array, strict=True)]
    assert reach == pytest.approx(list(frame.fertility_high["bytes"]))
    assert (english.name, english.marker.pattern.shape) == ("english†", ("", "/"))

    sound, lossy = result.plot(kind="heatmap").data
    assert [list(row) for row in sound.z] == [[1, plain.x[0]], [None, plain.x[1]]]
    assert lossy.text[1][0] == "1.000†"


@pytest.mark.parametrize("kind", ["bars", "dots", "heatmap"])
def test_every_metric_plots_with_inert_labels(result, kind):
    for name in plottable(result):
        drawn = str(result.plot(name, kind=kind).to_dict())
        assert not re.search(r"<img|\$a|%\{y", drawn)


def test_html_explains_every_metric_and_keeps_text_as_text(result):
    markup = result.to_html() + html(comparison.different(result, "english", "bytes"))
    assert "<img" not in markup
    assert "&lt;img src=x" in markup
    assert all(declared.label in markup for declared in METRICS.values())
    assert result.signature.corpus.hash[:8] in markup


def test_the_terminal_fits_80_columns(result):
    console = Console(file=io.StringIO(), width=80)
    console.print(terminal(comparison.outline(result)))
    text = console.file.getvalue()
    assert max(map(cell_len, text.splitlines())) <= 80
    assert f"{result.rows()[1].fertility:.3f}" in text
    assert "english†" in text


@pytest.mark.parametrize("table", ["summary", "by_group"])
def test_csv_reads_back_as_the_frame(result, table):
    read = pd.read_csv(io.StringIO(result.export("csv", table=table)))
    pd.testing.assert_frame_equal(read, getattr(result, table), check_dtype=False)


def test_what_cannot_be_drawn_is_explained():
    plain = toklab.compare("bytes", ["a b", "c"])
    with pytest.raises(toklab.ToklabError, match="parallel"):
        plain.plot("premium")
    with pytest.raises(toklab.ToklabError, match="Did you mean 'heatmap'"):
        plain.plot(kind="heat map")
    with pytest.raises(toklab.ToklabError, match="Did you mean 'by_group'"):
        plain.export("csv", table="by group")


def test_the_verdict_names_the_winners_the_saving_and_the_loss(result):
    found = lead(result, "English")
    assert (found.cheapest, found.runner_up, found.supported) == (("english",), "bytes", True)
    assert found.saving == pytest.approx(1 - 7 / 25)
    text = " ".join(verdict(result))
    assert text.startswith("Only bytes keeps the text of the whole corpus")
    assert "english is the cheapest for English, by 72%." in text
    assert f"english loses text: 100% of {ATTACK}" in text


@pytest.mark.parametrize(
    ("corpus", "said"),
    [
        (["aa aa"] * 30, "a is the cheapest: 90 tokens, 40% fewer (40.0 to 40.0) than b."),
        (["aa"] * 11 + ["bb"] * 10, "That lead may be chance."),
        (["aa aa"] * 3, "too few documents to tell"),
        (["aa bb"], "a and b tie on the whole corpus, with 4 tokens each."),
    ],
)
def test_the_verdict_says_how_far_the_corpus_supports_it(corpus, said):
    pair = {letter: toklab.load("bytes").add_tokens([letter * 2]) for letter in "ab"}
    assert said in verdict(toklab.compare(pair, corpus))[0]


def test_when_all_lose_text_nobody_wins():
    lost = toklab.compare({"a": words("x"), "b": words("y")}, {"one": ["p q"], "two": [" "]})
    assert "none is the cheapest" in verdict(lost)[0]
    assert "tl-cell-best" not in html(comparison.summary(lost))
    assert "nan" not in html(comparison.outline(lost))


def test_skipped_rows_read_as_a_sentence_under_the_table(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "tea"}\n{bad\n', "utf-8")
    run = cli("compare", "-t", "bytes", tmp_path / "a.jsonl", "--skip-bad-rows")
    assert "Skipped 1 bad row: " in " ".join(run.out.split())


def test_a_few_columns_are_shown_and_the_user_chooses_others(result, cli):
    def heads(table):
        return [head.strip() for head in table.splitlines()[0].strip("|").split("|")]

    usual = ["Tokenizer", "Vocabulary", "Tokens", "Fertility", "Bytes per token", "Lost"]
    assert heads(result.export("markdown")) == usual
    assert heads(result.export("markdown", columns=["gini", "words"])) == [
        usual[0],
        "Gini",
        "Words",
    ]
    assert "{lrrrrr}" in result.export("latex")
    assert "Rényi" in result.export("latex", columns="all")
    chosen = result.export("csv", table="by_group", columns="premium, vocabulary")
    assert chosen.startswith("tokenizer,group,premium,premium_low,premium_high,vocabulary,lossy\n")
    assert "Round trip" in result.to_html(columns=["round_trip"]).partition("<details")[0]
    printed = cli("compare", "-t", "bytes", "-l", "en", "--columns", "round_trip").out
    assert ("Round trip" in printed, "Vocabulary" in printed) == (True, False)
    assert "Did you mean 'tokens'" in cli("compare", "-t", "./absent", "--columns", "token").err
    with pytest.raises(toklab.ToklabError, match="no premium"):
        result.export("csv", columns="premium")


def test_the_terminal_leads_with_the_verdict_and_fits_a_screen(cli):
    arguments = (
        "compare",
        "-t",
        "bytes",
        "-t",
        "again=bytes",
        "-l",
        "en,de,th,fr,hi,ru,es,ja,ko,vi,ar",
    )
    lines = cli(*arguments).out.splitlines()
    assert lines[0].startswith("bytes and again tie")
    assert len(lines) <= 40
    assert max(map(cell_len, lines)) <= 100
    assert "Rényi" in cli(*arguments, "--all").out


def test_new_names_change_nothing_else(result):
    swapped = result.renamed({"english": "bytes", "bytes": "plain"})
    assert swapped.tokenizers == ("bytes", "plain")
    assert swapped.difference("bytes", "plain").ratio == result.difference("english", "bytes").ratio
    assert swapped.most_different("bytes", "plain")
    assert swapped.renamed({"bytes": "english", "plain": "bytes"}) == result
    with pytest.raises(toklab.ToklabError, match="Two tokenizers"):
        result.renamed({"english": "bytes"})


def test_a_language_has_one_name_and_finely_cut_words_are_marked_in_pictures():
    shan = ["ၵူၼ်းၵူႊၵေႃႉ ပဵၼ်ဢၼ်ၵိူတ်ႇမႃး"] * 5
    corpus = {"eng_Latn": ["everyone is born"] * 5, "shn_Mymr": shan}
    pair = {"bytes": "bytes", "born": toklab.load("bytes").add_tokens(["born"])}
    result = toklab.compare(pair, corpus, parallel=True)
    page = result.to_html().partition("Signature")[0]
    assert not re.search("eng_Latn|shn_Mymr", page + str(result.plot("premium").to_dict()))
    assert "Shan‡" in page.partition("</figure>")[0]
    assert "Shan‡" in result.plot().layout.yaxis.ticktext
    for name in ("fertility", "fertility_heatmap"):
        figure = result.figure(name)
        assert "Shan‡" in [label.get_text() for label in figure.axes[0].get_yticklabels()]
        assert "words are cut too finely in Shan" in figure.get_supxlabel()
    assert "‡" not in result.figure("premium").get_supxlabel()


def test_a_tokenizer_has_one_vocabulary_size():
    gapped = toklab.load("bytes", special_tokens={"<end>": 299})
    assert toklab.compare(gapped, ["a"]).signature.tokenizers[0].vocabulary == 300
