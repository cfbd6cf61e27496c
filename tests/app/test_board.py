"""The leaderboard that all visitors share."""

from concurrent.futures import Future

import pytest

from tests.support.serving import eventually
from toklab import ToklabError
from toklab.app.server.work import board as module
from toklab.app.server.work.board import SharedBoard
from toklab.features.measure.leaderboard import leaderboard
from toklab.tokenizer.loading import catalogue


@pytest.fixture
def shared(workspaces, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return SharedBoard(workspaces().store)


@pytest.mark.slow
def test_the_server_s_own_process_loads_and_counts_nothing(shared, monkeypatch):
    for name in ("load_all", "counts_of"):
        monkeypatch.setattr(leaderboard, name, lambda *_: pytest.fail("in the server"))
    assert shared.count_more(first="bytes").result(300).error is None
    assert shared.opened().ranked(["Thai"]).tokenizers == ("bytes",)
    assert len(shared.opened().pending) == len(catalogue.entries()) - 1


def test_visitors_share_a_batch_and_a_crash_fails_only_its_tokenizer(shared, monkeypatch):
    crash, batches = Future(), []

    def run(function, arguments, *, progress, **limits):
        batches.append(arguments[1])
        progress(2, None)
        raise crash.result(60)

    monkeypatch.setattr(module, "run_in_subprocess", run)
    names = shared.opened().pending
    batch = shared.count_more(first="counted already")
    eventually(lambda: batches)
    assert shared.count_more(first="bytes") is batch
    crash.set_result(ToklabError("It crashed."))
    batch.result(60)
    assert batches == [names]
    [failure] = shared.opened().ranked(["Thai"]).failures
    assert (failure.tokenizer, failure.message) == (names[2], "It crashed.")
    assert shared.opened().pending == [*names[:2], *names[3:]]
