import json

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open

import toklab
from tests.features.make.workshop.toys import EMBED, HEAD, OTHER, model, toy, trio, weights
from tests.support.loopback_hub import LoopbackHub
from tests.support.small import small

GREEK = toklab.udhr(["Greek"])
WIDE = 8192  # so that the rows are written in several blocks


def config(folder, name="config.json"):
    return json.loads((folder / name).read_text())


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("tied", "sharded"), [(True, False), (False, True)])
def test_old_rows_are_copied_and_new_ones_are_the_mean_of_their_pieces(
    dtype, tied, sharded, tmp_path
):
    base = small("BPE")
    size, folder = base.vocab_size, base.save(tmp_path / "base").folder
    biases = {"lm_head.bias": (size,), "final_logits_bias": (1, size)}
    model(folder, size, dtype=dtype, tied=tied, sharded=sharded, more=biases, width=WIDE)
    tok = toklab.extend(base, GREEK, new_tokens=40).add_special_tokens(["<the cat>"])
    done = toklab.resize_embeddings(folder, tok, tmp_path / "out")

    before, after = weights(folder), weights(done.folder)
    assert after.keys() == before.keys()
    assert after[OTHER].tobytes() == before[OTHER].tobytes()
    bpe = base._engine.backend.model
    pieces = [[t.id for t in bpe.tokenize(tok._engine.spelling(size + n))] for n in range(40)]
    pieces.append(base.encode("<the cat>"))
    for name in before.keys() - {OTHER}:
        old, new = before[name].reshape(size, -1), after[name].reshape(size + 41, -1)
        assert new[:size].tobytes() == old.tobytes()
        means = np.array([old[ids].astype(np.float64).mean(axis=0) for ids in pieces])
        np.testing.assert_allclose(new[size:].astype(float), means.astype(dtype).astype(float))
    assert after["final_logits_bias"].shape == (1, size + 41)
    assert (done.copied, done.combined, done.initialised) == (size, 0, 41)
    assert config(done.folder)["vocab_size"] == toklab.load(done).vocab_size == size + 41
    with safe_open(next(done.folder.glob("*.safetensors")), "numpy") as file:
        assert file.metadata() == {"format": "pt"}
    if sharded:
        total = config(done.folder, "model.safetensors.index.json")["metadata"]["total_size"]
        assert total == sum(tensor.nbytes for tensor in after.values())


def test_shared_rows_are_a_weighted_mean_of_the_models_that_have_them(tmp_path):
    folders = trio(tmp_path)
    tok = toklab.merge(folders).tokenizer
    done = toklab.resize_embeddings(folders, tok, tmp_path / "out", weights=[1, 2, 5])
    a, b, c = map(weights, folders)
    for name in (EMBED, HEAD):
        rows = weights(done.folder)[name]
        expected = (a[name] + 2 * b[name][:64] + 5 * c[name]) / 8
        np.testing.assert_allclose(rows[:64], expected, atol=1e-6)
        np.testing.assert_array_equal(rows[64:], b[name][64:])
    np.testing.assert_array_equal(weights(done.folder)[OTHER], a[OTHER])


def test_slerp_turns_by_the_share_of_the_angle(tmp_path):
    folders = [toy(tmp_path / "a"), toy(tmp_path / "b", seed=1, tied=True)]
    done = toklab.resize_embeddings(
        folders, folders[0], tmp_path / "out", weights=[3, 1], method="slerp"
    )
    a, b, out = map(weights, [*folders, done.folder])
    for name in (EMBED, HEAD):
        for start, end, found in zip(a[name], b[EMBED], out[name], strict=True):
            angle = np.arccos(start @ end / np.linalg.norm(start) / np.linalg.norm(end))
            expected = (np.sin(0.75 * angle) * start + np.sin(0.25 * angle) * end) / np.sin(angle)
            np.testing.assert_allclose(found, expected, atol=1e-4)
    same = toklab.resize_embeddings([folders[0]] * 2, folders[0], tmp_path / "s", method="slerp")
    np.testing.assert_array_equal(weights(same.folder)[EMBED], a[EMBED])


def test_rows_and_token_ids_follow_their_tokens(tmp_path):
    old, new = toy(tmp_path / "a", ["<a>", "<b>"], 70), toy(tmp_path / "b", ["<b>", "<a>"], 66)
    (old / "generation_config.json").write_text('{"eos_token_id": [2, 64]}')
    (old / "pytorch_model.bin").write_text("the old rows")
    (old / "LICENSE").write_text("terms")
    tok = toklab.load(new).add_special_tokens(pad_token="<pad>")
    done = toklab.resize_embeddings(old, tok, tmp_path / "out", pad_to_multiple_of=8)
    before, after = weights(old)[EMBED], weights(done.folder)[EMBED]
    np.testing.assert_array_equal(after[64:66], before[[65, 64]])
    np.testing.assert_allclose(after[66:], np.tile(before.mean(axis=0), (6, 1)), atol=1e-6)
    assert config(done.folder, "generation_config.json")["eos_token_id"] == [2, 65]
    assert (config(done.folder)["pad_token_id"], config(done.folder)["vocab_size"]) == (66, 72)
    assert (done.folder / "LICENSE").exists()
    assert not (done.folder / "pytorch_model.bin").exists()


def test_an_interruption_leaves_the_model_as_it_was_even_in_place(tmp_path):
    folder = toy(tmp_path / "a")
    tok = toklab.load(folder).add_special_tokens(["<new>"])
    files = {file.name: file.read_bytes() for file in folder.iterdir()}

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        toklab.resize_embeddings(folder, tok, folder, overwrite=True, progress=interrupt)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == files
    with pytest.raises(toklab.ToklabError, match="not empty"):
        toklab.resize_embeddings(folder, tok, folder)
    toklab.resize_embeddings(folder, tok, folder, overwrite=True)
    assert weights(folder)[EMBED].shape == (65, 8)


def test_a_sharded_model_is_fetched_from_the_hub(tmp_path, monkeypatch):
    folder = toy(tmp_path / "a", sharded=True)
    with LoopbackHub(tmp_path / "hub") as hub:
        hub.seed("alice/toy", folder)
        hub.connect(monkeypatch)
        done = toklab.resize_embeddings("alice/toy", folder, tmp_path / "out")
    np.testing.assert_array_equal(weights(done.folder)[HEAD], weights(folder)[HEAD])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "model.safetensors").unlink(), "Only safetensors"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "config.json").write_text('{"vocab_size": 99}'), "tensor of 99 rows"),
        (lambda f: (f / "model.safetensors").write_bytes(b"\xff" * 99), "not a whole safetensors"),
        (lambda f: model(f, 64, dtype=np.int8), "quantised"),
        (lambda f: model(f, 64, width=4), "one width"),
    ],
)
def test_a_spoilt_model_is_named_and_nothing_is_written(spoil, message, tmp_path):
    folders = [toy(tmp_path / "a"), toy(tmp_path / "b")]
    spoil(folders[1])
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.resize_embeddings(folders, folders[0], tmp_path / "out")
    assert sorted(tmp_path.iterdir()) == folders


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "slerp"}, "two models"),
        ({"weights": [1, 1]}, "Give 3 numbers"),
        ({"weights": [0, 0, 0]}, "not all zero"),
        ({"weights": [1, float("nan"), 1]}, "weights are"),
    ],
)
def test_impossible_blends_are_refused(options, message, tmp_path):
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.resize_embeddings(trio(tmp_path), "bytes", tmp_path / "out", **options)
