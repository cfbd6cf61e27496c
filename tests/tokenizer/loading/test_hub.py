import pytest

import toklab
from tests.support.loopback_hub import ALICE, BOB, LoopbackHub
from tests.support.small import trained
from toklab.tokenizer.loading.sources import LoadRequest
from toklab.tokenizer.settings import Access


def files(model="BPE"):
    return {"tokenizer.json": trained(model).to_str()}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with LoopbackHub(tmp_path) as server:
        server.connect(monkeypatch)
        yield server


def test_only_tokenizer_files_are_downloaded(hub):
    extras = {"model.safetensors": "w", "modeling.py": "1", "vocab.json": "{}", "merges.txt": ""}
    template = {"additional_chat_templates/tool_use.jinja": "{{ 1 }}"}
    commit = hub.seed("alice/model", files() | extras | template | {"config.json": "{}"})
    tok = toklab.load("alice/model")
    fetched = {r.path.split(commit + "/")[1] for r in hub.requests if "/resolve/" in r.path}
    assert fetched == {"tokenizer.json", "config.json", *template}
    assert (tok._origin.revision, list(tok._settings.chat_templates)) == (commit, ["tool_use"])


def test_revisions(hub):
    first = hub.seed("alice/model", files("BPE"))
    hub.seed("alice/model", files("Unigram"))
    hub.seed("alice/model", files("WordLevel"), revision="v2")
    models = [toklab.load(f"alice/model{at}").model for at in (f"@{first}", "", "@v2")]
    assert models == ["BPE", "Unigram", "WordLevel"]


@pytest.mark.parametrize(
    ("source", "token", "cause"),
    [
        ("alice/gated", BOB, "is gated. Accept its terms"),
        ("alice/private", None, "private or does not exist.*sign in"),
        ("alice/mispelt", BOB, "not found on the Hub. Check the spelling"),
        ("alice/open@nope", None, "no revision 'nope'"),
        ("alice/empty", None, "holds no tokenizer"),
    ],
)
def test_each_refusal_has_its_own_message(hub, source, token, cause):
    hub.seed("alice/gated", files(), gated=True)
    hub.seed("alice/private", files(), private=True)
    hub.seed("alice/open", files())
    hub.seed("alice/empty", {"README.md": "hi"})
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load(source, token=token)


@pytest.mark.parametrize(("fault", "cause"), [("drop", "cannot be reached"), (500, "answered 500")])
def test_an_outage_falls_back_on_the_cache(hub, fault, cause):
    hub.seed("alice/model", files())
    hub.seed("alice/other", files())
    before = toklab.load("alice/model")
    hub.fail(fault)
    assert toklab.load("alice/model")._engine.fingerprint == before._engine.fingerprint
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load("alice/other")


def test_a_cached_private_repo_stays_closed_without_its_token(hub):
    hub.seed("alice/private", files(), private=True)
    assert toklab.load("alice/private", token=ALICE).model == "BPE"
    with pytest.raises(toklab.ToklabError, match="private"):
        toklab.load("alice/private", token=False)


def test_a_size_limit_refuses_before_downloading(hub):
    hub.seed("alice/model", files())
    with pytest.raises(toklab.ToklabError, match="over the limit"):
        toklab.load(LoadRequest("alice/model", access=Access(max_bytes=100)))
    assert not [r for r in hub.requests if r.method == "GET" and "/resolve/" in r.path]
