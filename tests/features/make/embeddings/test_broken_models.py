"""Whatever in a model depends on the vocabulary follows it, or the model is refused."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import toklab
from tests.features.make.embeddings.pytorch import llama, needs_torch
from tests.features.make.workshop.toys import toy, weights
from tests.support.small import LINES, small
from toklab.model import configs


def configure(folder, **values):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | values))
    return folder


def config(written):
    return json.loads((written.folder / "config.json").read_text())


def with_tensor(folder, name, tensor):
    save_file(weights(folder) | {name: tensor}, folder / "model.safetensors")
    return folder


@pytest.fixture
def swapped(tmp_path):
    """A model, and a tokenizer in which its ids 64 and 65 have changed places and 66 is new."""
    return toy(tmp_path / "a", ["<a>", "<b>"], 66), toy(tmp_path / "b", ["<b>", "<a>", "<c>"])


def test_nested_parts_of_a_config_follow_unless_they_have_another_vocabulary(swapped, tmp_path):
    folder, new = swapped
    codec = {"vocab_size": 2048, "eos_token_id": 64}
    nested = {"vocab_size": 66, "image_token_id": 64, "inner": {"eos_token_id": [65]}}
    configure(folder, model_type="own", encoder=nested, codec=codec)
    found = config(toklab.resize_embeddings(folder, new, tmp_path / "out"))
    assert found["encoder"] == {
        "vocab_size": 67,
        "image_token_id": 65,
        "inner": {"eos_token_id": [64]},
    }
    assert found["codec"] == codec


@pytest.mark.parametrize(
    ("name", "dtype"), [("model.layers.0.mlp.gate.tid2eid", "i8"), ("medusa.0.1.weight", "f4")]
)
def test_other_tables_move_with_their_tokens(name, dtype, swapped, tmp_path):
    folder, new = swapped
    table = np.arange(66 * 3, dtype=dtype).reshape(66, 3)
    done = toklab.resize_embeddings(with_tensor(folder, name, table), new, tmp_path / "out")
    found = weights(done.folder)[name]
    assert (found.shape, found.dtype) == ((67, 3), table.dtype)
    np.testing.assert_array_equal(found[:66], table[[*range(64), 65, 64]])


@pytest.mark.parametrize("table", [np.zeros((3, 66), "f4"), np.arange(66)], ids=["columns", "ids"])
def test_a_table_that_cannot_be_moved_is_refused(table, swapped, tmp_path):
    folder, new = swapped
    with pytest.raises(toklab.ToklabError, match=r"draft\.map .* as long as the vocabulary"):
        toklab.resize_embeddings(with_tensor(folder, "draft.map", table), new, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_pad_id_that_positions_count_from_stays_or_is_refused(swapped, tmp_path):
    folder, new = swapped
    configure(folder, model_type="xmod", pad_token_id=64)
    padded = toklab.load(folder).add_special_tokens(pad_token="<pad>")
    assert config(toklab.resize_embeddings(folder, padded, tmp_path / "out"))["pad_token_id"] == 64
    with pytest.raises(toklab.ToklabError, match="counts positions from its pad id"):
        toklab.resize_embeddings(folder, new, tmp_path / "moved")


@pytest.mark.parametrize(
    "values", [{"vocab_size_per_layer_input": 60}, {"audio_config": {"vocab_offset": 60}}], ids=str
)
def test_ids_that_a_model_computes_with_are_not_renumbered(values, swapped, tmp_path):
    folder, new = swapped
    with pytest.raises(toklab.ToklabError, match="computes with the token ids"):
        toklab.resize_embeddings(
            configure(folder, model_type="own", **values), new, tmp_path / "out"
        )


@pytest.mark.parametrize("module", ["", "0_StaticEmbedding"])
def test_a_static_embedding_is_a_model(module, tmp_path):
    base, root = small("WordPiece"), tmp_path / "static"
    base.save(root / module)
    table = np.random.default_rng(0).normal(size=(base.vocab_size, 8)).astype("f4")
    save_file({"embedding.weight": table}, root / module / "model.safetensors")
    modules = [{"path": module, "type": "sentence_transformers.models.StaticEmbedding"}]
    (root / "modules.json").write_text(json.dumps(modules))

    tok = toklab.prune(root, LINES[:1])
    done = toklab.resize_embeddings(root, tok, tmp_path / "out", held_out=LINES[:1])
    found = weights(done.folder)["embedding.weight"]
    assert len(found) == tok.vocab_size < len(table)
    np.testing.assert_array_equal(found[tok.encode(LINES[0])], table[base.encode(LINES[0])])
    assert json.loads((done.folder / "modules.json").read_text())[0]["path"] == ""
    assert done.check.rows[0].cosine == 1


@pytest.mark.slow
def test_a_model_that_would_not_open_is_not_written(tmp_path, monkeypatch):
    tok = toklab.load("bytes").add_special_tokens(bos_token="<s>")
    base = llama(tmp_path / "base", tok)
    monkeypatch.setattr(configs, "set_vocab_size", lambda *arguments: None)
    with pytest.raises(toklab.ToklabError, match="would be broken"):
        toklab.resize_embeddings(base, tok.add_tokens(["zorb"]), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_model_whose_outputs_would_change_is_not_written(tmp_path, monkeypatch):
    needs_torch()
    from transformers import RobertaConfig, RobertaModel

    tok = toklab.load("bytes").add_special_tokens(pad_token="<pad>")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    RobertaModel(RobertaConfig(vocab_size=257, pad_token_id=256, **sizes)).save_pretrained(
        tmp_path / "a"
    )
    tok.save(tmp_path / "a", overwrite=True)
    monkeypatch.setattr(configs, "_POSITIONS_FROM_PAD", ())  # as with an architecture yet to come
    with pytest.raises(toklab.ToklabError, match="does not give the original's outputs"):
        toklab.resize_embeddings(
            tmp_path / "a", tok.add_special_tokens(pad_token="<p>"), tmp_path / "b"
        )
