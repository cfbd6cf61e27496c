import json
import math
import os
import shutil

import pytest

import toklab
from tests.support.resources import GPT2, T5
from toklab import ToklabError
from toklab.features.measure.leaderboard import counts
from toklab.features.measure.leaderboard import leaderboard as module
from toklab.features.measure.leaderboard.leaderboard import Board, count_for
from toklab.tokenizer.loading import catalogue
from toklab.tokenizer.settings import Access

ATTACK = "<img src=x>"


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory):
    """Counting all languages takes seconds, so the tests share the figures of `bytes`."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKLAB_CACHE_DIR", str(folder))
        toklab.leaderboard("en", "bytes")
    return folder


@pytest.fixture(autouse=True)
def cache(filled_cache, tmp_path, monkeypatch):
    shutil.copytree(filled_cache, tmp_path / "cache")
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def never(monkeypatch):
    """`never(module, name)` fails the test if that function is called."""
    return lambda where, name: monkeypatch.setattr(where, name, lambda *_, **__: pytest.fail(name))


def size(language):
    return sum(len(document.text.encode()) for document in toklab.udhr(language))


def test_bytes_needs_as_many_tokens_as_the_text_has_bytes():
    table = toklab.leaderboard(["th", "khm_Khmr"], "bytes").table
    assert table.language.tolist() == ["Thai", "Khmer"]
    assert table.tokens.tolist() == [size("th"), size("km")]
    assert table.premium.tolist() == [size("th") / size("en"), size("km") / size("en")]
    assert table.vocabulary.tolist() == [256, 256]


@pytest.mark.slow
def test_real_figures_equal_a_comparisons_and_loss_comes_before_rank(real):
    tokenizers = [real(T5), "bytes", real(GPT2)]
    result = toklab.leaderboard("Thai", tokenizers)
    table = result.table.set_index("tokenizer")
    assert table.index.tolist() == [GPT2, "bytes", T5]
    assert table["rank"].fillna(0).tolist() == [1, 2, 0]
    assert table.tokens.idxmin() == T5
    compared = toklab.compare(tokenizers, toklab.udhr(["en", "th"])).by_group
    thai = compared[compared.group == "Thai"].set_index("tokenizer")
    columns = ["tokens", "premium", "lost_share", "lossy", "round_trip"]
    assert table[columns].to_dict() == thai[columns].to_dict()
    assert f"{GPT2} is cheapest for Thai" in result.to_html()
    assert f"| {T5} | – | {table.tokens[T5]:,}† |" in result.export("markdown")


def test_a_cached_name_is_neither_loaded_nor_counted_for_another_language(never):
    never(module, "load_all")
    assert toklab.leaderboard("Hindi", "bytes").table.tokens[0] == size("hi")


def test_an_old_name_is_loaded_again_but_not_counted(cache, never):
    [pointer] = cache.glob("leaderboard/*/sources/*")
    os.utime(pointer, (0, 0))
    never(counts, "count_corpus")
    assert Board("bytes").pending == ["bytes"]
    assert len(toklab.leaderboard(tokenizers="bytes").table) == 431
    assert Board("bytes").pending == []


@pytest.mark.parametrize("damage", [b"", b'{"hash": "a", "vocabulary": 1, "by_language": {}}'])
def test_a_damaged_cache_file_is_not_believed(cache, damage):
    [file] = cache.glob("leaderboard/*/*.json")
    file.write_bytes(damage)
    assert Board("bytes").pending == ["bytes"]


@pytest.mark.slow
def test_an_edited_tokenizer_of_the_same_name_gets_its_own_figures(monkeypatch, tmp_path):
    edited = toklab.load("bytes").add_tokens(["Everyone"]).with_name("bytes")
    assert toklab.leaderboard("en", edited).table.tokens[0] < size("en")
    (tmp_path / "file").touch()
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path / "file/cannot-be-written"))
    assert toklab.leaderboard("en", "bytes").table.tokens[0] == size("en")


def test_a_board_fills_in_and_lists_what_it_could_not_load():
    board = Board({"a": "bytes", "gone": "./absent.json", ATTACK: toklab.load("bytes")})
    assert (board.ranked(["Thai"]).tokenizers, board.pending) == (("a",), ["gone", ATTACK])
    board.count_next()
    assert (board.ranked(["Thai"]).tokenizers, board.pending) == (("a",), [ATTACK])
    board.count_next()
    result = board.ranked(["Thai"])
    assert result.table["rank"].tolist() == [1, 1]
    assert [failure.tokenizer for failure in result.failures] == ["gone"]
    assert "1 tokenizer could not be loaded" in result.to_html()
    assert ATTACK not in result.to_html()
    assert toklab.load_result(result.to_json()) == result
    board.retry()
    assert board.pending == ["gone"]


@pytest.mark.parametrize(("seconds", "counted"), [(0, 1), (math.inf, 2)])
def test_a_batch_holds_one_tokenizer_at_least_and_ends_with_its_time(seconds, counted):
    names, reached = ["bytes", "./absent.json"], []
    found = count_for(seconds, names, Access(), lambda done, total: reached.append(names[done]))
    assert list(found) == reached == names[:counted]
    assert found["bytes"].by_language["Thai"].tokens == size("Thai")


def test_the_default_is_the_whole_catalogue():
    assert {*Board().pending, "bytes"} == {entry.name for entry in catalogue.entries()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Thia", "bytes"], "Did you mean 'Thai'|has no language"),
        (["Thai", []], "No tokenizer was given"),
        (["Thai", {"a": "./absent.json"}], "No tokenizer loaded"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ToklabError, match=message):
        toklab.leaderboard(*arguments)


def test_the_command(cli):
    run = cli("leaderboard", "Thai", "-t", "bytes")
    assert (run.code, f"bytes is cheapest for Thai: {size('th'):,} tokens" in run.out) == (0, True)
    assert "keeps the text of 431 of 431" in cli("leaderboard", "-t", "bytes").out
    run = cli("leaderboard", "-l", "th,de", "-t", "bytes", "-t", "./absent.json", "--json")
    assert (run.code, len(json.loads(run.out)["table"])) == (1, 2)
