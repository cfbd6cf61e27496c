import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import toklab
from tests.features.make.embeddings.pytorch import bits_per_byte, llama
from tests.features.make.workshop.toys import EMBED, weights
from toklab.cli import main
from toklab.model import network, projection
from toklab.tokenizer.internals import engine_of

ENGLISH = [each.text for each in toklab.udhr("English")]
CHATML = ["<|im_start|>", "<|im_end|>"]


def trained(texts, **roles):
    tok = toklab.train(texts, model="bpe", vocab_size=400, special_tokens=[])
    return tok.with_chat_template(None).add_special_tokens(**roles)


@pytest.fixture(scope="module")
def tokenizers():
    own = trained(ENGLISH[:15], bos_token=CHATML[0], eos_token=CHATML[1])
    return own.with_chat_template("chatml"), trained(
        ENGLISH[15:], eos_token="</s>", bos_token="<s>"
    )


def with_rows(folder, tok, rows):
    tok.save(folder)
    save_file({EMBED: rows.astype("f4")}, folder / "model.safetensors")
    eos = tok.special_tokens[tok.roles["eos_token"]]
    (folder / "config.json").write_text(json.dumps({"vocab_size": len(rows), "eos_token_id": eos}))
    return folder


@pytest.fixture
def folders(tokenizers, tmp_path, monkeypatch):
    """Two models of different widths, whose rows are linear in the same meaning of each token."""
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    random = np.random.default_rng(0)
    pieces = sorted({engine_of(tok).piece(i) for tok in tokenizers for i in range(tok.vocab_size)})
    meanings = dict(zip(pieces, random.normal(size=(len(pieces), 4)), strict=True))
    maps = random.normal(size=(4, 6)), random.normal(size=(4, 9))
    own, donor = (
        np.array([meanings[engine_of(tok).piece(i)] for i in range(tok.vocab_size)])
        for tok in tokenizers
    )
    model = with_rows(tmp_path / "model", tokenizers[0], own @ maps[0])
    return model, with_rows(tmp_path / "donor", tokenizers[1], donor @ maps[1]), donor @ maps[0]


def test_rows_are_kept_mapped_by_role_or_predicted_from_the_donor(tokenizers, folders, tmp_path):
    (own, new), (model, donor, true_rows) = tokenizers, folders
    done = toklab.transplant(model, donor, tmp_path / "out")
    bare = toklab.transplant(model, new, tmp_path / "bare")
    before, after, means = (weights(f)[EMBED] for f in (model, done.folder, bare.folder))

    old_ids = {piece: i for i, piece in engine_of(own).pieces.items()}
    shared = {i: old_ids[piece] for i, piece in engine_of(new).pieces.items() if piece in old_ids}
    shared |= {
        new.special_tokens[new.roles[r]]: own.special_tokens[own.roles[r]] for r in new.roles
    }
    np.testing.assert_array_equal(after[list(shared)], before[list(shared.values())])
    fresh = sorted(set(range(new.vocab_size)) - shared.keys())
    assert len(fresh) == done.untrained > 20
    assert "predicted from the donor's" in str(done)
    assert "pieces alone" in str(bare)
    np.testing.assert_allclose(after[fresh], 0.8 * true_rows[fresh] + 0.2 * means[fresh], atol=0.15)

    config = json.loads((done.folder / "config.json").read_text())
    assert (config["vocab_size"], config["eos_token_id"]) == (
        len(true_rows),
        new.special_tokens["</s>"],
    )
    assert toklab.load(done).encode(ENGLISH[0]) == new.encode(ENGLISH[0])


@pytest.mark.parametrize("widest_search", [1024, 7])
def test_a_new_token_is_like_its_neighbours_where_no_linear_map_fits(
    tokenizers, tmp_path, monkeypatch, widest_search
):
    """Tokens come in 24 kinds, and the two models' rows for a kind are unrelated."""
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    monkeypatch.setattr(projection, "_WIDEST_SEARCH", widest_search)
    random = np.random.default_rng(0)
    ours, theirs = random.normal(size=(24, 6)), random.normal(size=(24, 8))
    pieces = [[engine_of(tok).piece(i) for i in range(tok.vocab_size)] for tok in tokenizers]
    own_kinds, new_kinds = (np.array([sum(piece) % 24 for piece in each]) for each in pieces)
    model = with_rows(tmp_path / "model", tokenizers[0], ours[own_kinds])
    donor = with_rows(tmp_path / "donor", tokenizers[1], theirs[new_kinds])

    done = toklab.transplant(model, donor, tmp_path / "out")
    fresh = [i for i in engine_of(tokenizers[1]).pieces if pieces[1][i] not in pieces[0]]
    found, true_rows = weights(done.folder)[EMBED][fresh], ours[new_kinds[fresh]]
    linear = (theirs @ np.linalg.lstsq(theirs, ours)[0])[new_kinds[fresh]]
    assert np.linalg.norm(found - true_rows) < 0.5 * np.linalg.norm(linear - true_rows)


def test_the_template_comes_along_or_the_result_says_why_not(tokenizers, folders, tmp_path):
    own, (model, donor, _) = tokenizers[0], folders
    draft = toklab.transplant(model, donor, tmp_path / "draft")
    assert toklab.load(draft).chat_template is None
    assert "would outgrow the donor's" in str(draft)
    assert "lacks the stop token <|im_end|>. Generation stops at </s>" in str(draft)

    arguments = [model, "-t", donor, "-o", tmp_path / "chat", "--keep-template"]
    with pytest.raises(SystemExit, match="0"):
        main(["transplant", *map(str, arguments)])
    chat = toklab.load(tmp_path / "chat")
    assert (chat.chat_template, chat.roles["eos_token"]) == (own.chat_template, "<|im_end|>")
    rows = [[tok.special_tokens[marker] for marker in CHATML] for tok in (own, chat)]
    np.testing.assert_array_equal(
        weights(tmp_path / "chat")[EMBED][rows[1]], weights(model)[EMBED][rows[0]]
    )
    stops = json.loads((tmp_path / "chat/config.json").read_text())["eos_token_id"]
    assert chat.special_tokens["<|im_end|>"] in np.atleast_1d(stops)


@pytest.mark.slow
def test_the_trained_result_is_a_draft_model_for_the_donor(tokenizers, tmp_path):
    model = llama(tmp_path / "model", tokenizers[0])
    donor = llama(tmp_path / "donor", tokenizers[1], width=16, seed=1, tied=False)
    import torch
    from transformers import AutoModelForCausalLM

    plain = toklab.transplant(model, donor, tmp_path / "plain")
    done = toklab.transplant(model, donor, tmp_path / "out", ENGLISH[3:])
    assert bits_per_byte(done.folder, ENGLISH[:3]) < bits_per_byte(plain.folder, ENGLISH[:3])
    large, draft = map(AutoModelForCausalLM.from_pretrained, (donor, done.folder))
    prompt = torch.tensor([tokenizers[1].encode("Everyone has")])
    alone = large.generate(prompt, max_new_tokens=12)
    assert large.generate(prompt, max_new_tokens=12, assistant_model=draft).equal(alone)


@pytest.mark.slow
def test_both_models_are_measured_from_the_same_start_token(tokenizers, tmp_path):
    """Only the role of BOS moves, so the model is as good as it was."""
    own = tokenizers[0].add_special_tokens(["<|endoftext|>"])
    model = llama(tmp_path / "model", own)
    donor = own.add_special_tokens(bos_token="<|endoftext|>")
    [row] = toklab.transplant(model, donor, tmp_path / "out", held_out=ENGLISH[1:4]).check.rows
    assert row.bits_per_byte_before == pytest.approx(row.bits_per_byte_after)
    assert row.bits_per_byte_after == pytest.approx(bits_per_byte(tmp_path / "out", ENGLISH[1:4]))
