import csv
import io
import json
import random

import pytest

import toklab
from toklab import ToklabError

ATTACK = "<img/src=x>"


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    file = tmp_path_factory.mktemp("gold") / "en.tsv"
    file.write_text(f"cats\tcat s\n{ATTACK}ats\t{ATTACK}at s\ndogs\tdog s\n")
    return file


@pytest.fixture(scope="module")
def result(gold):
    tokenizers = {"bytes": "bytes", ATTACK: toklab.load("bytes").add_tokens(["ts", "12"])}
    return toklab.align(tokenizers, {"=en": gold, ATTACK: gold}, numbers=[1234, 12345, 123456])


def test_json_holds_the_frames_and_reopens(result):
    stored = json.loads(result.to_json())
    assert [row["morph_score"] for row in stored["summary"]] == result.summary.morph_score.tolist()
    assert len(stored["by_group"]) == len(result.by_group) == 6
    assert toklab.load_result(result.to_json(quote=True)) == result


def test_the_page_draws_the_worst_examples_and_keeps_text_as_text(result):
    page = result.to_html()
    assert ATTACK not in page
    assert 'tl-unit">cat</bdi>' in page
    assert 'tl-c2">ts</bdi>' in page


def test_every_table_exports(result):
    for table in ("summary", "by_group", "morphemes", "numbers", "boundary_f1"):
        for format in ("markdown", "latex", "csv"):
            assert "bytes" in result.export(format, table=table)
    rows = list(csv.DictReader(io.StringIO(result.export("csv", table="by_group"))))
    assert (list(rows[0]), rows[0]["group"]) == (list(result.by_group), "'=en")
    assert "| =en | bytes |" in result.export("markdown", table="by_group").replace("\\", "")
    with pytest.raises(ToklabError, match="Unknown table 'code'"):
        result.export("csv", table="code")


def test_the_command(cli, gold):
    run = cli("align", "-t", "bytes", "--morphemes", gold, "--numbers")
    assert (run.code, "MorphScore" in run.out, "single digits" in run.out) == (0, True, True)
    run = cli("align", "-t", "bytes", "-t", "./absent.json", "--morphemes", gold, "--json")
    assert (run.code, json.loads(run.out)["summary"][0]["morph_score"]) == (1, 1)


def test_progress_can_cancel():
    def cancel(done, total):
        raise ToklabError("Cancelled.")

    with pytest.raises(ToklabError, match=r"^Cancelled"):
        toklab.align("bytes", progress=cancel)


@pytest.mark.slow
def test_intervals_cover_as_they_claim(tmp_path):
    """Each word is cut at its boundary with probability 0.6."""
    tok, draw, covered = toklab.load("bytes").add_tokens(["ts"]), random.Random(0).random, 0
    for seed in range(300):
        words = ["dogs\tdog s" if draw() < 0.6 else "cats\tcat s" for _ in range(100)]
        (tmp_path / "gold.tsv").write_text("\n".join(words))
        row = toklab.align(tok, tmp_path / "gold.tsv", seed=seed).summary.iloc[0]
        covered += row.morph_score_low <= 0.6 <= row.morph_score_high
    assert 0.91 <= covered / 300 <= 0.985


@pytest.mark.parametrize(("numbers", "few"), [(1, False), (29, True), (30, False)])
def test_an_interval_from_few_items_comes_with_a_caution(numbers, few):
    result = toklab.align("bytes", numbers=[str(1000 + n) for n in range(numbers)])
    for table in ("numbers", "by_group", "place_value_f1"):
        assert ("fewer than 30 numbers" in result.export("markdown", table=table)) == few
