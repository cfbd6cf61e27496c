import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import toklab
from tests.features.finetune.undertrained.models import (
    GLITCH,
    MARKER,
    NEVER_IN_UTF8,
    ROWS,
    byte_model,
    rows_with_untrained,
)
from tests.features.make.workshop.toys import EMBED, HEAD, toy
from tests.support.loopback_hub import LoopbackHub
from tests.support.resources import GPT2, SMOL
from toklab.features.finetune.undertrained.scores import untrained_among
from toklab.features.finetune.undertrained.undertrained import undertrained


@pytest.fixture
def tied(tmp_path):
    return byte_model(tmp_path, {EMBED: rows_with_untrained([*NEVER_IN_UTF8, GLITCH, MARKER])})


def test_scores_are_the_cosine_distance_from_the_unused_bytes(tied):
    table = undertrained(tied).table
    rows = rows_with_untrained([*NEVER_IN_UTF8, GLITCH, MARKER])
    unused = rows[NEVER_IN_UTF8].mean(axis=0)
    distances = 1 - rows @ unused / np.linalg.norm(rows, axis=1) / np.linalg.norm(unused)
    np.testing.assert_allclose(table.score, (distances / np.median(distances))[table.id], atol=1e-4)
    assert table.score.is_monotonic_increasing
    assert dict(table.head(15)[["id", "kind"]].to_numpy()) == {
        **dict.fromkeys(NEVER_IN_UTF8, "byte"),
        GLITCH: "text",
        MARKER: "special",
    }


def test_an_untied_model_shows_by_its_output_rows_or_by_short_input_rows(tmp_path):
    inputs = np.random.default_rng(1).normal(size=(ROWS, 32)).astype(np.float32)
    inputs[MARKER] *= 1e-4
    folder = byte_model(
        tmp_path, {EMBED: inputs, HEAD: rows_with_untrained([*NEVER_IN_UTF8, GLITCH])}
    )
    assert set(undertrained(folder).table.id[:15]) == {*NEVER_IN_UTF8, GLITCH, MARKER}


@pytest.mark.parametrize(
    ("rows", "untrained", "reference"),
    [(72, [9, *range(64, 72)], "its padding rows"), (64, range(5, 15), "a cluster")],
)
def test_a_model_without_byte_tokens_has_other_references(tmp_path, rows, untrained, reference):
    folder = toy(tmp_path / "a", rows=rows)
    save_file({EMBED: rows_with_untrained(list(untrained), rows)}, folder / "model.safetensors")
    found = undertrained(folder)
    assert set(found.table.query("score < 0.05").id) == {i for i in untrained if i < 64}
    assert reference in found.notes[0]


def test_a_model_with_no_untrained_rows_says_that_its_ranking_is_rough(tmp_path):
    folder = toy(tmp_path / "a", tied=True, width=64)
    assert "rough" in " ".join(undertrained(folder).notes)
    assert untrained_among(toklab.load(folder), range(64)) == {}


def test_the_audits_question_is_answered_only_from_weights_on_disk(tied):
    edited = toklab.load(tied).add_special_tokens(["<no row>"])
    assert list(untrained_among(edited, [MARKER, MARKER + 1, ROWS])) == [MARKER]
    (tied / "model.safetensors").unlink()
    assert untrained_among(edited, [MARKER]) is None
    assert untrained_among(toklab.load("bytes"), [0]) is None


def test_only_the_shards_with_embeddings_are_downloaded(tmp_path, monkeypatch):
    with LoopbackHub(tmp_path / "hub") as hub:
        hub.seed("alice/toy", toy(tmp_path / "a", sharded=True))
        hub.connect(monkeypatch)
        assert len(undertrained("alice/toy").table) == 64
    asked = {request.path.rpartition("/")[2] for request in hub.requests}
    assert {name for name in asked if name.startswith("model-")} == {
        "model-0.safetensors",
        "model-2.safetensors",
    }


@pytest.mark.slow
def test_gpt2s_known_glitch_tokens_come_first(real):
    real(GPT2)
    table = undertrained(GPT2).table
    first = table[table.kind != "byte"].head(30)
    # Verified on the model by Land and Bartolo (2024).
    known = {40241: "InstoreAndOnline", 30905: "rawdownload", 39752: "quickShip"}
    known |= {36173: " RandomRedditor", 42089: " TheNitrome"}
    assert known.items() <= dict(first[["id", "token"]].to_numpy()).items()
    # All 26 of their report on gpt2, in github.com/cohere-ai/magikarp at 0d466b2.
    reported = {5815, 9364, 13150, 14827, 17629, 23090, 30208, 30212, 30897, 30898, 30899, 31573}
    reported |= {37574, 39142, 39655, 39714, 39749, 40219, 40240, 42066, 45544, *known}
    assert set(table[table.kind == "text"].id.head(26)) == reported


def test_the_command_and_the_page_show_tokens_as_text(tied, cli, tmp_path):
    printed = cli("undertrained", tied).out
    assert "candidates in 260 tokens" in printed
    assert "<b>glitch‹ESC›" in printed
    assert "candidates until they are checked on the model" in printed

    (tmp_path / "result.json").write_text(cli("undertrained", tied, "--json").out, "utf-8")
    reopened = toklab.load_result(tmp_path / "result.json")
    assert len(json.loads(reopened.to_json())["table"]) == ROWS
    assert reopened.tokens == toklab.undertrained(tied).tokens
    assert "&lt;b&gt;glitch" in reopened.to_html()


def test_an_untied_bos_is_not_judged_by_an_output_row_that_it_never_needs(tmp_path):
    inputs = np.random.default_rng(1).normal(size=(ROWS, 32)).astype(np.float32)
    head = rows_with_untrained([*NEVER_IN_UTF8, MARKER, MARKER + 1])
    tok = toklab.load(byte_model(tmp_path, {EMBED: inputs, HEAD: head}))
    tok = tok.add_special_tokens(bos_token="<marker>", eos_token="<used>")
    assert list(untrained_among(tok, [MARKER, MARKER + 1])) == [MARKER + 1]


@pytest.mark.slow
def test_smollm2s_chat_markers_are_trained_and_its_leftover_ones_are_not(real):
    tok = real(SMOL)
    assert "cluster" in undertrained(SMOL).notes[0]
    asked = [tok.special_tokens[text] for text in ("<|im_start|>", "<|im_end|>", "<gh_stars>")]
    assert list(untrained_among(tok, asked)) == asked[2:]
