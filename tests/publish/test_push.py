import json
import logging
import os
import re
import subprocess
import sys
import traceback
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from transformers import AutoTokenizer

import toklab
from tests.support.loopback_hub import ALICE, BOB, READ_ONLY, LoopbackHub
from tests.support.resources import SMOL
from toklab import ToklabError, ToklabWarning
from toklab.publish.failures import explain_card

TEXTS = ["the cat sat on the mat", "the dog sat on the cat", "a bird"]


@pytest.fixture(scope="module")
def tok():
    return toklab.train(TEXTS, min_frequency=1).add_special_tokens(["<b>|</b>"])


def push(tok, repo_id="alice/tok", **options):
    return tok.push_to_hub(repo_id, corpus=TEXTS, **options)


def kept_folder(error):
    return Path(re.search(r"stays saved in (.*)\.$", str(error))[1])


def test_one_commit_to_a_private_repo_loads_back_through_transformers(hub, tok):
    pushed = push(tok, "tok")
    assert (pushed.repo_id, pushed.url) == ("alice/tok", f"{hub.url}/alice/tok")
    assert hub.repo("alice/tok").private
    assert len(hub.repo("alice/tok").commits) == 1
    assert set(hub.files("alice/tok")) == {".gitattributes", *pushed.files}
    loaded = AutoTokenizer.from_pretrained("alice/tok")
    text = "the <b>|</b> cat flew"
    assert loaded.encode(text, add_special_tokens=False) == tok.encode(text)
    assert loaded.chat_template == tok.chat_template


@pytest.mark.slow
def test_the_command_pushes_a_real_tokenizer_by_lfs_and_the_cards_snippet_runs(real, tmp_path):
    smol = real(SMOL).add_special_tokens(["<tool>"])
    smol.save(tmp_path / "smol")
    with LoopbackHub(tmp_path) as hub:

        def python(*arguments):
            done = subprocess.run(
                [sys.executable, *arguments], env=hub.env(ALICE), capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            assert ALICE not in done.stdout + done.stderr
            return done.stdout

        said = python("-m", "toklab", "push", "-t", tmp_path / "smol", "alice/smol", "--public")
        card = hub.files("alice/smol")["README.md"].decode()
        printed = python("-c", re.search(r"```python\n(.*?)```", card, re.DOTALL)[1])
    assert f"Pushed to the public repo alice/smol: {hub.url}/alice/smol" in said
    assert hub.blobs
    assert not hub.repo("alice/smol").private
    assert printed.startswith(f"{smol.encode('Hello, world!')}\nHello, world!\n")
    assert "<|im_start|>user\nHello!<|im_end|>" in printed
    assert str(tmp_path) not in card
    assert SMOL in card


def test_the_card_holds_the_history_and_measured_figures_as_text(tok):
    card = push(tok, dry_run=True, license="Apache-2.0").card
    assert ModelCard(card).data.license == "apache-2.0"
    html = MarkdownIt("commonmark").enable("table").render(ModelCard(card).text)
    assert html.count("<li>") >= len(tok._origin.history) > 1
    assert "<td" in html
    assert "&lt;b&gt;|&lt;/b&gt;</td>" in html
    assert "<b>" not in html
    assert "| Whole corpus | 14 | 1.000 " in card


def test_a_dry_run_needs_no_token_and_sends_nothing(hub, tok, tmp_path):
    pushed = push(tok, dry_run=True, token=False, folder=tmp_path / "copy")
    assert hub.requests == []
    assert {file.name for file in pushed.folder.iterdir()} == set(pushed.files)
    assert "nothing was sent" in str(pushed)


def test_replacing_needs_the_flag_and_removes_only_stale_tokenizer_files(hub, tok):
    stale = ["vocab.json", "merges.txt", "special_tokens_map.json", "added_tokens.json"]
    stale += ["tokenmonster.vocab", "additional_chat_templates/tool_use.jinja", "tekken.json"]
    others = {"model.safetensors": b"weights", "README.md": b"My model", "v1/vocab.json": b"{}"}
    hub.seed("alice/tok", dict.fromkeys(stale, "old") | others, private=True)
    before = hub.files("alice/tok")
    with pytest.raises(ToklabError, match=r"already exists.*overwrite=True"):
        push(tok)
    assert hub.files("alice/tok") == before

    with pytest.warns(ToklabWarning, match="TOKENIZER.md"):
        pushed = push(tok, overwrite=True)
    assert sorted(pushed.removed) == sorted(stale)
    assert set(hub.files("alice/tok")) == {".gitattributes", *others, *pushed.files}
    assert others.items() <= hub.files("alice/tok").items()
    assert toklab.load("alice/tok").encode(TEXTS[0]) == tok.encode(TEXTS[0])


def test_a_pull_request_leaves_main_alone(hub, tok):
    hub.seed("bob/tok", {"tokenizer.json": "old"})
    pushed = push(tok, "bob/tok", create_pr=True, private=False)
    assert pushed.url == f"{hub.url}/bob/tok/discussions/1"
    assert hub.files("bob/tok")["tokenizer.json"] == b"old"
    assert toklab.load("bob/tok@refs/pr/1").vocab_size == tok.vocab_size
    with pytest.raises(ToklabError, match="no repo alice/none"):
        push(tok, "alice/none", create_pr=True)


@pytest.mark.parametrize("options", [{}, {"overwrite": True}, {"create_pr": True}])
def test_a_private_push_to_a_public_repo_is_refused_before_anything_is_sent(hub, tok, options):
    hub.seed("alice/tok")
    with pytest.raises(ToklabError, match=r"alice/tok exists and is public.*--public"):
        push(tok, **options)
    with pytest.warns(ToklabWarning, match="would be refused.*is public"):
        push(tok, dry_run=True, **options)
    assert {request.method for request in hub.requests} == {"GET"}
    pushed = push(tok.with_name("mine"), private=False, **options)
    assert re.search(r"the public repo alice/tok.*\n  The tokenizer mine,", str(pushed))


def test_a_public_push_leaves_a_private_repo_private(hub, tok):
    hub.seed("alice/tok", private=True)
    with pytest.warns(ToklabWarning, match="stays private"):
        assert push(tok, private=False).private


@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
def test_a_push_holds_no_training_record_no_text_of_the_corpus_and_no_folder(hub, tok, tmp_path):
    home = tmp_path / "my secret clients"
    tok.save(home / "older")
    file = home / "older" / "tokenizer_config.json"
    config = json.loads(file.read_text())
    config["toklab_training_text"] = {
        "ceiling": "f" * 16,
        "sample": "SGFzaGVkISE=",
        "first_lines": "",
    }
    config["toklab"]["history"] += [f"Read {home}/a.txt.", r"Read C:\my secret clients\b.txt."]
    config["name_or_path"] = str(home / "older")
    file.write_text(json.dumps(config))
    rows = home / "rows.jsonl"
    rows.write_text('{"text": "swordfish \u200d 喝"}\n{"text": ["swordfish", 1]}\n{swordfish\n' * 3)
    corpus = toklab.read_corpus(rows, skip_bad_rows=True)

    pushed = toklab.load(home / "older").push_to_hub("alice/tok", corpus=corpus)
    sent = b"".join(hub.files("alice/tok").values()).decode()
    for private in ("toklab_training_text", "SGFzaGVk", "swordfish", "secret", tmp_path.name):
        assert private not in sent
    assert "Read a.txt." in pushed.card.replace("\\", "")


@pytest.mark.parametrize(
    ("token", "fault", "message"),
    [
        (False, None, "needs a Hub token"),
        ("", None, "needs a Hub token"),
        ("hf_two words", None, "holds spaces"),
        ("hf_" + "x" * 34, None, r"rejected the token \(HTTP 401\)"),
        (READ_ONLY, None, r"no permission to write to alice/tok \(HTTP 403\)"),
        (BOB, None, r"no permission to write to alice/tok \(HTTP 403\)"),
        (ALICE, (429, "/create"), r"rate limit was reached \(HTTP 429\)"),
        (ALICE, (429, "/preupload/"), r"rate limit was reached \(HTTP 429\)"),
        (ALICE, (403, "PUT /lfs"), "HTTP 403"),
        (ALICE, (500, "/commit/"), "HTTP 500"),
        (ALICE, ("drop", ""), "connection to the Hub failed"),
        (ALICE, ("drop", "PUT /lfs"), "connection to the Hub failed"),
        (ALICE, ("drop", "/commit/"), "connection to the Hub failed"),
    ],
)
def test_a_failure_is_explained_and_the_work_stays_saved(hub, tok, caplog, token, fault, message):
    hub.lfs_threshold = 100
    if fault:
        hub.fail(*fault)
    with caplog.at_level(logging.DEBUG), pytest.raises(ToklabError, match=message) as raised:
        push(tok, token=token)
    assert {request.token for request in hub.requests} <= {token, None}
    told = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert not re.search(r"hf_\w{30}", told + "".join(request.path for request in hub.requests))

    assert os.name == "nt" or kept_folder(raised.value).stat().st_mode & 0o077 == 0

    hub.faults.clear()
    push(toklab.load(kept_folder(raised.value)))
    assert toklab.load("alice/tok").encode(TEXTS[1]) == tok.encode(TEXTS[1])


def test_a_second_try_may_use_the_same_folder_but_never_spoils_another(hub, tok, tmp_path):
    with pytest.raises(ToklabError) as raised:
        push(tok, "bob/tok", folder=tmp_path / "copy")
    assert kept_folder(raised.value) == tmp_path / "copy"
    push(tok, folder=tmp_path / "copy")
    (tmp_path / "copy" / "README.md").write_text("My own words")
    with pytest.raises(ToklabError, match="is not empty"):
        push(tok, "alice/other", folder=tmp_path / "copy")


def test_a_token_that_strayed_into_the_history_does_not_reach_the_card(tok):
    strayed = tok.add_tokens([ALICE])
    assert ALICE not in push(strayed, dry_run=True).card


@pytest.mark.parametrize("repo_id", ["", "a/b/c", "my repo", "../x", ALICE, None])
def test_a_bad_repo_id_is_refused_before_any_request(hub, tok, repo_id):
    with pytest.raises(ToklabError, match="repo id") as raised:
        push(tok, repo_id)
    assert ALICE not in str(raised.value)
    assert hub.requests == []


def test_the_command_reports_a_missing_token_in_one_line(hub, cli, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    failed = cli("push", "-t", "bytes", "alice/bytes")
    assert (failed.code, failed.err.count("\n")) == (1, 1)
    assert "hf auth login" in failed.err
    dry = cli("push", "-t", "bytes", "alice/bytes", "--dry-run")
    assert dry.code == 0
    assert "## Measurements" in dry.out


def test_replacing_tokenmonster_takes_its_code_away(hub, tok, data):
    push(toklab.load(min((data / "tokenmonster/vocabs").glob("*.vocab"), key=os.path.getsize)))
    assert "tokenization_tokenmonster.py" in hub.files("alice/tok")
    pushed = push(tok, overwrite=True)
    assert set(hub.files("alice/tok")) == {".gitattributes", *pushed.files}


def test_a_licence_that_the_hub_refuses_creates_no_repo(hub, tok):
    for dry_run in (False, True):
        with pytest.raises(ToklabError, match=r"'apache2'.*mean apache-2.0\?.*--license") as caught:
            push(tok, license="apache2", dry_run=dry_run)
        assert "{" not in str(caught.value)
    assert not hub.repos


def test_another_refusal_of_the_card_is_given_in_words(hub, tok):
    hub.fail(400, "validate-yaml")
    with pytest.raises(ToklabError, match=r'refuses the metadata.*said: "\w') as caught:
        push(tok)
    assert "{" not in str(caught.value)


@pytest.mark.parametrize(
    "answer",
    [
        '- "license" must be one of [mit, gpl-3.0]',
        r'{"error": "\"license\" must be one of [mit, gpl-3.0]"}',
        r'{"errors": [{"message": "\"license[0]\" must be one of [mit, gpl-3.0]"}]}',
    ],
)
def test_a_refused_licence_is_read_from_text_or_json(answer):
    said = explain_card(answer, "gpl-3.0-or-later", "space")
    assert ("Did you mean gpl-3.0?" in said, said.endswith("in README.md.")) == (True, True)


def test_a_signed_in_dry_run_names_what_would_go_and_the_real_visibility(hub, tok):
    hub.seed("alice/tok", {"tokenizer.json": "old", "vocab.json": "old", "notes.md": "mine"})
    before = hub.files("alice/tok")
    with pytest.warns(ToklabWarning, match="would be refused.*overwrite=True"):
        planned = push(tok, dry_run=True, private=False)
    assert hub.files("alice/tok") == before
    assert (planned.replaced, planned.removed) == (("tokenizer.json",), ("vocab.json",))
    assert "the public repo alice/tok" in str(planned)
    assert "vocab.json (removed)" in str(planned)
    done = push(tok, overwrite=True, private=False)
    assert str(done).splitlines()[1:] == str(planned).splitlines()[1:]


def test_a_dry_run_that_cannot_look_claims_no_visibility(hub, tok):
    hub.fail(500, "/api/models")
    with pytest.warns(ToklabWarning, match="could not look at the repo"):
        planned = push(tok, dry_run=True)
    assert "private repo" not in str(planned)
    assert "was not looked at" in str(planned)


def test_cancelling_at_any_call_of_progress_sends_nothing(hub, tok):
    class Cancelled(Exception):
        pass

    def cancelling_after(calls):
        left = iter(range(calls))

        def progress(done, total):
            assert not hub.repos
            if next(left, None) is None:
                raise Cancelled

        return progress

    for calls in count():
        with suppress(Cancelled):
            push(tok, progress=cancelling_after(calls))
            break
        assert not hub.repos
    assert calls > 1
    assert "tokenizer.json" in hub.files("alice/tok")


def test_the_last_call_of_progress_comes_after_every_check(hub, tok):
    seen = []
    push(tok, progress=lambda done, total: seen.append(len(hub.requests)))
    assert hub.requests[seen[-1]].path == "/api/repos/create"


def test_a_push_is_verified_beside_the_repos_config(hub, tok):
    hub.seed("alice/tok", {"config.json": '{"model_type": "qwen2"}'}, private=True)
    before = hub.files("alice/tok")
    with pytest.raises(ToklabError, match="insists on Qwen2Tokenizer"):
        push(tok, overwrite=True)
    assert hub.files("alice/tok") == before


def test_a_push_keeps_the_processors_template_and_removes_what_vllm_prefers(hub, tok):
    mistral = ["params.json", "tekken.json", "tokenizer.model.v3"]
    files = dict.fromkeys([*mistral, "config.json"], "{}")
    hub.seed("alice/tok", files | {"chat_template.json": '{"chat_template": "x"}'}, private=True)
    with pytest.warns(ToklabWarning, match="model's processor"):
        assert list(push(tok, overwrite=True).removed) == mistral
    assert "chat_template.json" in hub.files("alice/tok")


def test_the_kept_copy_is_verified_beside_its_folders_config(tok, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    with pytest.raises(ToklabError, match="insists on Qwen2Tokenizer"):
        push(tok, dry_run=True, token=False, folder=tmp_path, overwrite=True)
    assert [file.name for file in tmp_path.iterdir()] == ["config.json"]


def test_a_rate_limit_is_waited_out_if_short_and_otherwise_states_the_hubs_wait(hub, tok):
    hub.fail(429, "GET /api/models", times=1)
    hub.fail(429, "/repos/create", wait=217)
    with pytest.raises(ToklabError, match="Wait 217 seconds"):
        push(tok)
    assert hub.requests[-1].path == "/api/repos/create"
