import math
import os
import threading

import pytest

import toklab
from tests.support.loopback_hub import ALICE, BOB, LoopbackHub
from toklab.app.server.serve import is_public
from toklab.app.server.visitors.limits import MB, Limits, read_limits
from toklab.app.server.visitors.rates import Rate
from toklab.app.server.visitors.storage import unguessable
from toklab.app.server.visitors.visitor import Picks, Visitor
from toklab.app.server.visitors.workspace import SignIn
from toklab.tokenizer.loading import catalogue
from toklab.tokenizer.loading.sources import LoadRequest


@pytest.mark.parametrize(
    ("host", "space", "public"),
    [
        ("127.0.0.1", "", False),
        ("localhost", "", False),
        ("[::1]", "", False),
        ("0.0.0.0", "", True),
        ("::", "", True),
        ("192.0.2.1", "", True),
        ("lab.example", "", True),
        ("127.0.0.1", "someone/toklab", True),
    ],
)
def test_public_mode_is_automatic(monkeypatch, host, space, public):
    monkeypatch.setenv("SPACE_ID", space)
    assert is_public(host, False) is public


def owners(workspaces):
    everyone = workspaces(public=False)
    return everyone.get(everyone.key + "a")


def test_a_limit_is_a_setting(monkeypatch):
    monkeypatch.setenv("TOKLAB_MAX_VOCABULARY", "1,000")
    with pytest.raises(toklab.ToklabError, match=r"1,001 tokens.*up to 1,000"):
        read_limits(public=False).check("vocabulary", 1001)
    monkeypatch.setenv("TOKLAB_MAX_JOBS", "many")
    with pytest.raises(toklab.ToklabError, match="TOKLAB_MAX_JOBS is 'many'"):
        read_limits(public=True)


def test_a_rate_counts_the_last_minute():
    now = [0]
    rate = Rate("loads", 2, clock=lambda: now[0])
    for now[0] in (0, 20):
        rate.charge()
    with pytest.raises(toklab.ToklabError, match=r"2 loads a minute\. Try again in 40 s"):
        rate.charge()
    now[0] = 60
    rate.charge()
    with pytest.raises(toklab.ToklabError, match="in 20 s"):
        rate.charge()


def test_a_push_never_falls_back_on_the_hosts_token(workspaces):
    visitor = Visitor(workspaces().get("a"))
    with pytest.raises(toklab.ToklabError, match="your own"):
        visitor.hub_token(" ")
    visitor.sign_in = BOB
    assert (visitor.hub_token(""), visitor.hub_token(ALICE)) == (BOB, ALICE)
    assert Visitor(owners(workspaces)).hub_token("") is None


@pytest.mark.slow
def test_a_sign_in_opens_a_private_repo_to_that_visitor_alone(
    workspaces, words, tmp_path, monkeypatch
):
    with LoopbackHub(tmp_path) as hub:
        hub.seed("bob/private", {"tokenizer.json": words("tea")}, private=True)
        hub.connect(monkeypatch, token=ALICE)
        for name, value in hub.env(token=ALICE).items():
            monkeypatch.setenv(name, value)
        everyone = workspaces()
        everyone.get("bob").sign(SignIn("bob", BOB, math.inf))
        bob = Visitor(everyone.get("bob"))
        assert bob.tokenizer("bob/private").encode("tea") == [1]
        everyone.store.cache.forget("bob/private")
        with pytest.raises(toklab.ToklabError):
            Visitor(everyone.get("other")).tokenizer("bob/private")
        everyone.get("bob").sign(SignIn("bob", BOB, expires=0))
        with pytest.raises(toklab.ToklabError):
            Visitor(everyone.get("bob")).tokenizer("bob/private")
        assert ALICE not in {request.token for request in hub.requests}
    everyone.clear("bob")
    assert not list(everyone.storage.private.iterdir())


def test_memory_is_bounded_and_nobodys_tokenizer_is_lost(workspaces):
    everyone = workspaces(cache_mb=3, own_tokenizers=6)
    visitor, base = Visitor(everyone.get("a")), toklab.load("bytes")
    names = [visitor.keep(base.add_special_tokens([f"<{n}>"]), "mine") for n in range(6)]
    assert names[:2] == ["mine", "mine (2)"]
    assert [visitor.tokenizer(name).encode(f"<{n}>") for n, name in enumerate(names)] == [[256]] * 6
    assert len(everyone.store.cache) == 2
    with pytest.raises(toklab.ToklabError, match="keeps 6"):
        visitor.keep(base)
    visitor.workspace.delete_tokenizer("mine")
    assert visitor.keep(base, "mine") == "mine"
    everyone.clear("a")
    assert not everyone.store.cache


def test_a_new_tokenizer_never_takes_the_name_of_a_chip(workspaces):
    picks = Picks(picked=["gpt2", "bytes"], labels={"bytes": "mine"})
    visitor, tok = Visitor(workspaces().get("a"), picks), toklab.load("bytes")
    assert [visitor.keep(tok, name) for name in ("gpt2", "mine")] == ["gpt2 (2)", "mine (2)"]
    assert visitor.tokenizer("mine").name == visitor.tokenizer("bytes").name == "mine"


def test_on_ones_own_machine_a_path_opens_and_an_edit_shows(workspaces, words, tmp_path):
    file = tmp_path / "tokenizer.json"
    visitor, versions = Visitor(owners(workspaces), Picks(picked=[str(file)])), []
    for age, vocabulary, ids in [(100, ["tea"], [1]), (200, ["pot", "tea"], [2])]:
        file.write_text(words(*vocabulary))
        os.utime(file, (age, age))
        assert visitor.tokenizer(str(file)).encode("tea") == ids
        versions.append(visitor.picked_versions())
    assert versions[0] != versions[1]


def test_the_sweep_takes_what_was_abandoned_and_nothing_else(workspaces):
    everyone = workspaces(idle_minutes=1)
    idle, active = everyone.get("idle"), everyone.get("active")
    folders = [idle.new_folder(), unguessable(everyone.storage.private), active.new_folder()]
    name = Visitor(idle).keep(toklab.load("bytes"), "gpt2")
    idle.seen -= 61
    everyone.sweep()
    assert [folder.exists() for folder in folders] == [False, False, True]
    returned = Visitor(everyone.get("idle"), Picks(own=[name]))
    with pytest.raises(toklab.ToklabError, match=r"gpt2 is no longer on the server.*idle"):
        returned.tokenizer(name)


def test_clearing_does_not_reset_a_visitors_rates(workspaces):
    everyone = workspaces(loads_per_minute=1)
    everyone.get("a").load_rate.charge()
    everyone.clear("a")
    with pytest.raises(toklab.ToklabError, match="1 loads a minute"):
        Visitor(everyone.get("a")).tokenizer("someone/unheard-of")
    assert Visitor(everyone.get("a")).tokenizer("bytes").vocab_size == 256  # in the catalogue


def test_a_visitors_disk_is_bounded(workspaces):
    workspace = workspaces(visitor_disk_mb=0.1).get("a")
    (workspace.new_folder() / "big.txt").write_bytes(b"x" * 200_000)
    with pytest.raises(toklab.ToklabError, match=r"0\.1 MB"):
        workspace.new_folder(private=True)


def test_a_failed_load_stands_until_the_visitor_asks_again(workspaces, words, tmp_path):
    file = tmp_path / "tokenizer.json"
    workspace = owners(workspaces)

    def failures():
        visitor = Visitor(workspace, Picks(picked=[str(file)]))
        visitor.load_picked()
        return failures() if visitor.loading else list(visitor.failures)

    assert failures() == [str(file)]
    file.write_text(words("tea"))
    assert failures() == [str(file)]
    Visitor(workspace).retry(str(file))
    assert failures() == []


def test_results_are_bounded_and_the_longest_idle_lose_only_those(workspaces):
    everyone, release = workspaces(results_mb=2.5), threading.Event()
    visitors = [Visitor(everyone.get(name)) for name in "abcd"]
    for visitor, idle in zip(visitors, (10, 40, 30, 20), strict=True):
        job = visitor.start_job("task", "key", "Comparing", lambda _: {"rows": [bytes(MB)]})
        job.future.result(60)
        visitor.workspace.seen -= idle
    idlest = visitors[1]
    running = idlest.start_job("other", "key", "Training", lambda _: release.wait(60))
    name, folder = idlest.keep(toklab.load("bytes"), "mine"), idlest.new_folder(private=True)

    everyone.sweep()
    jobs = [visitor.workspace.jobs for visitor in visitors]
    assert [bool(each.find("task", "key")) for each in jobs] == [True, False, False, True]
    assert [each.was_dropped("task", "key") for each in jobs] == [False, True, True, False]
    assert jobs[1].find("other", "key") is running
    assert idlest.tokenizer(name).vocab_size == 256
    assert folder.exists()
    release.set()


def test_gradio_s_copy_of_a_quiet_page_goes_long_before_its_workspace(workspaces):
    everyone, forgotten = workspaces(), []
    everyone.forget_session = forgotten.append
    quiet, active = everyone.get("quiet"), everyone.get("active")
    quiet.sessions.add("quiet page")
    active.sessions.add("active page")
    quiet.seen -= 600
    everyone.sweep()
    assert forgotten == ["quiet page"]
    assert everyone.get("quiet") is quiet


def test_only_the_whole_key_gives_the_owners_rights(workspaces, words, tmp_path):
    everyone, file = workspaces(public=False), tmp_path / "tokenizer.json"
    file.write_text(words("tea"))
    everyone.store.offered |= {"mine": toklab.load(str(file)), "raw": toklab.load("bytes")}
    owner = Visitor(everyone.get(everyone.key + "a"))
    assert [owner.tokenizer(name).encode("tea") for name in (str(file), "mine")] == [[1], [1]]
    owner.require_owner("This")

    earlier = workspaces(public=False).key
    for secret in ("a" * 64, everyone.key[:-1], f"api {everyone.key}", earlier, "喝\ud800" * 20):
        guest = Visitor(everyone.get(secret))
        assert guest.limits == Limits()
        assert guest.tokenizer("raw").encode("a") == [97]
        for refused in (guest.tokenizer, guest.require_owner):
            with pytest.raises(toklab.ToklabError, match="mine is for this server's owner"):
                refused("mine")
        with pytest.raises(toklab.ToklabError, match="your own Hugging Face account"):
            guest.hub_token("")
    assert workspaces().key is None


@pytest.mark.slow
def test_a_public_visitors_data_set_is_bounded_and_read_with_their_own_rights(
    workspaces, tmp_path, monkeypatch
):
    rows = {"train.jsonl": "".join(f'{{"text": "{number:099}"}}\n' for number in range(5_000))}
    with LoopbackHub(tmp_path) as hub:
        for name in ("alice/private", "bob/private", "bob/open"):
            hub.seed(name, rows, kind="dataset", private="private" in name)
        hub.connect(monkeypatch, token=ALICE)
        workspace = workspaces(hub_corpus_mb=0.1, loads_per_minute=5).get("a")

        def size(*names):
            return sum(len(row.text) for row in Visitor(workspace).read_datasets(names))

        assert 50_000 < size("bob/open") <= 100_000
        for refused in ("alice/private", "bob/private"):
            with pytest.raises(toklab.ToklabError, match="is private"):
                size(refused)
        with pytest.raises(toklab.ToklabError, match="not the id of a data set"):
            size(str(tmp_path))
        workspace.sign(SignIn("bob", BOB, math.inf))
        assert 50_000 < size("bob/open", "bob/private") <= 100_000
        with pytest.raises(toklab.ToklabError, match="5 loads a minute"):
            size("bob/open")
        assert {request.token for request in hub.requests} == {None, BOB}


def test_the_hosts_token_opens_a_gated_tokenizer_for_the_leaderboard_alone(
    workspaces, words, tmp_path, monkeypatch
):
    gated = next(entry for entry in catalogue.entries() if entry.gated)
    with LoopbackHub(tmp_path) as hub:
        hub.seed(gated.source, {"tokenizer.json": words("tea")}, gated=True, readers=["alice"])
        hub.connect(monkeypatch, token=ALICE)
        everyone = workspaces()
        counted = toklab.load(LoadRequest(gated.name, access=everyone.store.access_for_board()))
        assert counted.encode("tea") == [1]
        with pytest.raises(toklab.ToklabError, match="is gated"):
            Visitor(everyone.get("a")).tokenizer(gated.name)
