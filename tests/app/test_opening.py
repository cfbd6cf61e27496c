"""What the page opens with, against a Hub that has some of it."""

import threading

import pytest

from tests.support.loopback_hub import LoopbackHub
from toklab.app.server import opening
from toklab.tokenizer.loading.catalogue import DEFAULTS, find

TODAY = ["qwen3", "deepseek-v3", "gemma-4"]


@pytest.fixture
def hub(tmp_path, monkeypatch, words):
    monkeypatch.delenv("TOKLAB_TOKENIZERS", raising=False)
    monkeypatch.setattr(opening, "opening_names", lambda: TODAY)  # tiktoken's are not on a Hub
    with LoopbackHub(tmp_path) as hub:
        hub.connect(monkeypatch)
        for source in (*DEFAULTS, find("qwen3").source):
            hub.seed(source, {"tokenizer.json": words("tea")})
        yield hub


def test_todays_tokenizers_open_the_page(hub, workspaces, words):
    for name in TODAY[1:]:
        hub.seed(find(name).source, {"tokenizer.json": words("tea")})
    store = workspaces().store
    assert not opening.load_opening(store, patience=600)
    assert list(store.offered) == TODAY
    assert not any("gpt2" in request.path for request in hub.requests)


def test_older_ones_stand_in_for_the_missing_and_the_page_says_so(hub, workspaces):
    store = workspaces().store
    said = opening.load_opening(store, patience=600)
    assert list(store.offered) == ["qwen3", *DEFAULTS[:2]]
    assert "could not load deepseek-v3, gemma-4" in said


def test_a_load_that_hangs_is_not_waited_for(hub, workspaces, monkeypatch):
    release, load = threading.Event(), opening.load
    monkeypatch.setattr(opening, "load", lambda s: release.wait() if s in TODAY else load(s))
    store = workspaces().store
    said = opening.load_opening(store, patience=0.01)
    release.set()
    assert list(store.offered) == list(DEFAULTS[:3])
    assert "did not load within 0.01 seconds" in said


def test_the_hosts_choice_wins(hub, workspaces, monkeypatch):
    monkeypatch.setenv("TOKLAB_TOKENIZERS", "raw=bytes, nobody/nothing")
    store = workspaces().store
    assert "nobody/nothing" in opening.load_opening(store)
    assert list(store.offered) == ["raw"]


def test_a_space_waits_longer_and_tries_again(hub, workspaces, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "alice/toklab")
    monkeypatch.setattr(opening, "opening_names", lambda: ["qwen3"])
    monkeypatch.setattr(opening, "_PAUSE", 0.01)
    hub.fail(403, "/api/models", times=2)
    store = workspaces().store
    assert not opening.load_opening(store, patience=0.001)
    assert (list(store.offered), hub.faults[0]["left"]) == (["qwen3"], 0)
