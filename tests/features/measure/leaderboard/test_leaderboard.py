import json
import math
import shutil
import time
from types import SimpleNamespace

import pytest

import toklab
from tests.support.resources import GPT2, T5
from toklab import ToklabError
from toklab.features.measure.leaderboard import counts, view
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
    assert f"For Thai, {GPT2} is cheapest:" in view.outline(result)[0][0].text
    assert f"| {T5} | – | {table.tokens[T5]:,}† |" in result.export("markdown")


def test_a_cached_name_is_neither_loaded_nor_counted_for_another_language(never):
    never(module, "load_all")
    assert toklab.leaderboard("Hindi", "bytes").table.tokens[0] == size("hi")


def test_an_old_name_is_loaded_again_but_not_counted(never, monkeypatch):
    next_month = time.time() + 30 * 24 * 3600
    monkeypatch.setattr(counts, "time", SimpleNamespace(time=lambda: next_month))
    never(counts, "count_corpus")
    assert Board("bytes").pending == ["bytes"]
    assert len(toklab.leaderboard(tokenizers="bytes").table) == 431
    assert Board("bytes").pending == []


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
    assert "cheapest of the 2 that loaded" in result.to_html()
    assert result.export("csv").splitlines()[1].endswith(",of the 2 that loaded")
    assert "Ranks are of the 2 that loaded" in result.export("latex")


def test_a_failure_is_tried_again_soon_and_then_ever_later(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    board, tried = Board({"gone": "./absent.json"}), []
    for clock.now in range(0, 20_000, 10):
        board.retry_due()
        if board.pending:
            tried.append(clock.now)
            board.count_next()
    assert tried[:4] == [0, 30, 90, 210]
    assert tried[-1] - tried[-2] == 3600


def test_a_users_own_tokenizer_is_ranked_among_the_others():
    mine = toklab.load("bytes")
    assert toklab.leaderboard("en", "bytes", also=mine).tokenizers == ("bytes", "bytes (yours)")
    board = Board({"a": "bytes", "b": "./absent.json"})
    so_far = board.ranked(["Thai"], own={"mine": counts.cached_counts(mine)})
    assert so_far.tokenizers == ("a", "mine")
    assert "of the 2 counted so far" in so_far.to_html()
    assert board.ranked(["Thai"]).tokenizers == ("a",)
    with pytest.raises(ToklabError, match="no ranking"):
        Board({"b": "./absent.json"}).ranked(["Thai"]).export("csv")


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
    assert (run.code, f"For Thai, bytes is cheapest: {size('th'):,} tokens" in run.out) == (0, True)
    assert "keeps the text of 431 of 431" in cli("leaderboard", "-t", "bytes").out
    run = cli("leaderboard", "-l", "th,de", "-t", "bytes", "-t", "./absent.json", "--json")
    assert (run.code, len(json.loads(run.out)["table"])) == (1, 2)
