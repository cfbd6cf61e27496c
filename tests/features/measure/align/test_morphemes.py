import pytest

import toklab
from tests.support.resources import BERT, GPT2, MBERT, XLMR
from toklab import ToklabError, ToklabWarning
from toklab.features.measure.align.gold import read_gold

# Boundaries found, and words of more than one token, from an independent count.
PUBLISHED_DATA = {
    GPT2: {"english": (85, 473), "turkish": (1377, 1993), "hungarian": (1352, 1996)},
    XLMR: {"english": (1121, 1722), "turkish": (1494, 1993), "hungarian": (1424, 1828)},
    MBERT: {"english": (667, 1179), "turkish": (1301, 1993), "hungarian": (1043, 1914)},
}
LISTED = "unkind\tun kind\nkindness\tkind ness\nunkindness\tun kind ness\nkind\tkind\n"


@pytest.fixture(scope="module")
def toy():
    """It cuts un|kind, kindness, un|kindness and kind."""
    return toklab.load("bytes").add_tokens(["un", "kind", "kindness"])


@pytest.fixture
def gold(tmp_path):
    def write(text, name="gold.tsv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "source", [GPT2, *(pytest.param(name, marks=pytest.mark.slow) for name in (XLMR, MBERT))]
)
def test_morph_score_of_real_tokenizers(real, data, source):
    expected = PUBLISHED_DATA[source]
    files = [data / f"morphscore/{language}_morph_data.csv" for language in expected]
    with pytest.warns(ToklabWarning, match="turkish_morph_data.csv: skipped 7 of 2,000 rows"):
        result = toklab.align(real(source), files)
    rows = result.by_group.set_index("group")
    for language, (found, split) in expected.items():
        row = rows.loc[language]
        assert (row.morph_score, row.words - row.one_token_words) == (found / split, split)
        assert row.morph_score_low < row.morph_score < row.morph_score_high
    assert rows.skipped.tolist() == [0, 7, 0]
    found, split = map(sum, zip(*expected.values(), strict=True))
    assert result.summary.morph_score[0] == found / split


def test_precision_and_recall_count_every_word(toy, gold):
    row = toklab.align(toy, gold(LISTED)).summary.iloc[0]
    assert (row.words, row.one_token_words, row.tokens_per_word) == (4, 2, 6 / 4)
    assert (row.morph_score, row.boundary_precision, row.boundary_recall) == (2 / 3, 1, 2 / 4)
    assert row.boundary_f1 == pytest.approx(2 * 1 * 0.5 / (1 + 0.5))


def test_a_cut_inside_a_character_is_a_wrong_cut(gold):
    row = toklab.align("bytes", gold("한몸\t한 몸\n")).summary.iloc[0]
    assert (row.morph_score, row.boundary_precision, row.tokens_per_word) == (1, 1 / 5, 6)
    assert row.isna().morph_score_low


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("unkind\tun @@kind\t010\nkindness\tkind @@ness\t010\n", "utf-8"),
        ("unkind\tun@@ kind\r\n\r\nkindness\tkind@@ness\r\n", "utf-16"),
        ('"unkind"\t"un @@kind"\n"kindness"\t"kind @@ness"\n', "utf-8"),
        ("# a comment\nunkind\tun kind\nkindness \tkind  ness", "utf-8-sig"),
        (",full_word,pt1,rest\n0,unkind,un,kind\n1,kindness,kind,ness\n", "utf-8"),
        ('sep=;\nrest;Full_Word;pt1\nkind;"unkind";un\nness;kindness;kind\n;;\n', "utf-8-sig"),
    ],
)
def test_every_format_gives_the_same_figures(toy, gold, text, encoding):
    row = toklab.align(toy, gold(text, encoding=encoding)).summary.iloc[0]
    assert (row.words, row.morph_score, row.boundary_recall, row.skipped) == (2, 1, 0.5, 0)


def test_canonical_segmentations_are_skipped_and_counted(toy, gold):
    file = gold("unkind\tun @@kind\t010\ncities\tcity @@s\t100\n")
    with pytest.warns(ToklabWarning, match="skipped 1 of 2 rows.*line 2"):
        result = toklab.align(toy, {"English": file})
    assert result.by_group[["group", "words", "skipped"]].to_numpy().tolist() == [["English", 1, 1]]
    assert "skipped 1 of 2" in toklab.load_result(result.to_json()).to_html()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no word that two or more parts spell"),
        ("cat\tcat\n", "no word that two or more parts spell"),
        ("cats\tcat s\ndogs dog s\n", "line 2 has no tab"),
        ("full_word,pt1\ncats,cat\n", "has no column rest"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(gold, text, message):
    with pytest.raises(ToklabError, match=message):
        toklab.align("bytes", gold(text))


def test_a_word_is_cut_as_in_running_text(data, gold):
    """This model adds a space at the start of a text, so ` cats` alone would have two."""
    mistral = toklab.load(data / "vocabularies/mistral-v1.model")
    assert len(mistral.encode("cats")) == 1
    assert toklab.align(mistral, gold("cats\tcat s\n")).summary.one_token_words[0] == 1


def test_a_tokenizer_that_loses_the_words_is_marked(real, gold):
    result = toklab.align([real(BERT), "bytes"], gold("ខ្មែរៗ\tខ្មែរ ៗ\n"))
    assert result.summary.lossy.tolist() == [True, False]
    assert "| bert-base-uncased† |" in result.export("markdown", table="morphemes")


def test_a_list_in_a_windows_code_page_reads_like_its_utf8_copy(tmp_path):
    words = ["bakımı ndan", "eşit lik", "doğar lar", "kardeş lik", "yaşa mak", "özgür lüğü"]
    text = "".join(f"{word.replace(' ', '')}\t{word}\r\n" for word in words)
    (tmp_path / "tr.tsv").write_bytes(text.encode("cp1254"))
    with pytest.warns(toklab.ToklabWarning, match="1254"):
        [group] = read_gold(tmp_path / "tr.tsv")
    assert group.items == [tuple(word.split()) for word in words]
