"""A comparison says all that a reader needs, and no more than it measured."""

import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import toklab
from tests.support.resources import GPT2, T5
from toklab.features.measure.compare.tables import summary_table
from toklab.features.measure.compare.verdict import verdict
from toklab.features.render import print_terminal


def letters(alphabet):
    """A token a character, and the unknown token for any other."""
    ids = {letter: n for n, letter in enumerate(["<unk>", *alphabet])}
    tok = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    tok.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    return tok


def test_lost_white_space_is_not_called_no_loss():
    sentences = verdict(toklab.compare({"x": letters("ab ")}, ["a\tb a", "b\ta b"]))
    assert sentences[1:] == ("x has no token for 50% of the white space.",)


def test_a_saving_is_claimed_only_for_the_group_that_has_it(real):
    result = toklab.compare([real(GPT2), real(T5)], toklab.udhr(["English", "Thai"]))
    [sentence] = [each for each in verdict(result) if "cheapest for" in each]
    assert "% (English)." in sentence


def test_loss_in_one_small_group_marks_gini_and_the_difference():
    corpus = {"English": ["ab" * 300] * 3, "Other": ["az"] * 3}
    result = toklab.compare({"x": letters("ab"), "bytes": "bytes"}, corpus, parallel=True)
    assert not result.summary_rows[0].lossy
    table = summary_table(result, "all")
    marks = dict(zip([c.key for c in table.columns], table.cells()[0], strict=True))
    assert marks["gini"].mark == "lossy"
    assert result.best("gini") == ("bytes",)
    assert result.difference("bytes", "x", "Other").lossy
    assert not result.difference("bytes", "x", "English").lossy


def test_a_lossy_tokenizer_is_marked_in_renyi_efficiency():
    table = summary_table(
        toklab.compare({"x": letters("ab"), "bytes": "bytes"}, ["az", "bz"]), "all"
    )
    marks = dict(zip([c.key for c in table.columns], table.cells()[0], strict=True))
    assert marks["renyi_efficiency"].mark == "lossy"


@pytest.mark.slow
def test_thousands_of_groups_show_their_ends_and_export_whole(capfd):
    corpus = {f"group{n}": ["a" * (1 + n % 97), "b c"] for n in range(2000)}
    corpus |= {"dearest": ["a" * 500, "b"], "cheapest": ["a", "b"]}
    result = toklab.compare("bytes", corpus)
    print_terminal(result)
    text, html = capfd.readouterr().out, result.to_html()
    assert len(text.splitlines()) <= 40
    assert len(html) < 500_000
    for shown in (text, html):
        assert all(part in shown for part in ("dearest", "cheapest", "Of 2,002 groups"))
    assert len(result.export("csv", table="by_group").splitlines()) == 2003
