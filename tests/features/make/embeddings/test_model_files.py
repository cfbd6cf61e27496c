"""Resizing follows the ways in which real models lay out their files."""

import json

import numpy as np
import pytest

import toklab
from tests.features.make.embeddings.pytorch import needs_torch
from tests.features.make.workshop.toys import EMBED, HEAD, model, toy, weights
from tests.support.loopback_hub import LoopbackHub
from tests.support.resources import WHISPER
from toklab.model.configs import config_changes, save_with_configs


def read(file):
    return json.loads(file.read_text())


def grown(folder):
    return toklab.load(folder).add_special_tokens(["<new>"])


def test_a_padded_matrix_keeps_its_size_and_its_unused_rows(tmp_path):
    folder = toy(tmp_path / "a", rows=96)
    done = toklab.resize_embeddings(folder, grown(folder), tmp_path / "out")
    before, after = weights(folder)[HEAD], weights(done.folder)[HEAD]
    assert read(done.folder / "config.json")["vocab_size"] == len(after) == 96
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == [64]
    assert "1 new row is untrained" in str(done)


def test_a_pruned_tokenizer_shrinks_the_model_and_renumbers_its_ids(tmp_path):
    folder = toy(tmp_path / "a", ["<end>", "<de>"], rows=96, width=4096)
    generation = {
        "eos_token_id": [2, 64],
        "suppress_tokens": [3, 40],
        "lang_to_id": {"<de>": 65},
        "forced_decoder_ids": [[1, None], [2, 65]],
        "bad_words_ids": [[40, 64], [3]],
    }
    (folder / "generation_config.json").write_text(json.dumps(generation))
    kept = [0, 1, 2, *range(40, 66)]
    spec = read(folder / "tokenizer.json")
    spec["model"]["vocab"] = {
        t: kept.index(i) for t, i in spec["model"]["vocab"].items() if i in kept
    }
    spec["added_tokens"] = [t | {"id": kept.index(t["id"])} for t in spec["added_tokens"]]
    (tmp_path / "pruned.json").write_text(json.dumps(spec))

    done = toklab.resize_embeddings(folder, tmp_path / "pruned.json", tmp_path / "out")
    for name in (EMBED, HEAD):
        np.testing.assert_array_equal(weights(done.folder)[name], weights(folder)[name][kept])
    assert read(done.folder / "generation_config.json") == {
        "eos_token_id": [2, 27],
        "suppress_tokens": [3],
        "lang_to_id": {"<de>": 28},
        "forced_decoder_ids": [[1, None], [2, 28]],
        "bad_words_ids": [[3, 27]],
    }
    assert done.megabytes == sum(t.nbytes for t in weights(done.folder).values()) / 1e6
    assert "4.7 → 2.5 MB (2.2 MB saved)" in str(done)
    assert "untrained" not in str(done)


def test_a_config_that_leaves_the_size_to_its_class_gets_it_in_the_language_models_part(tmp_path):
    folder = toy(tmp_path / "a")
    gemma = {"model_type": "gemma3", "text_config": {"hidden_size": 8}, "eos_token_id": [2]}
    (folder / "config.json").write_text(json.dumps(gemma))
    done = toklab.resize_embeddings(folder, grown(folder), tmp_path / "out")
    gemma["text_config"]["vocab_size"] = 65
    assert read(done.folder / "config.json") == gemma


def test_embeddings_inside_a_layer_are_resized_too(tmp_path):
    inner = ["model.layers.61.embed_tokens.weight", "model.layers.61.shared_head.head.weight"]
    other = "model.layers.0.attention.output.weight"
    folder = toy(tmp_path / "a", more=dict.fromkeys([*inner, other], (64, 8)))
    after = weights(toklab.resize_embeddings(folder, grown(folder), tmp_path / "out").folder)
    assert [len(after[name]) for name in [*inner, other]] == [65, 65, 64]
    for name in inner:
        np.testing.assert_array_equal(after[name][:64], weights(folder)[name])


@pytest.mark.filterwarnings("ignore:chat_template.json belongs")
def test_side_files_come_from_the_hub_and_outdated_ones_do_not(tmp_path, monkeypatch):
    folder = toy(tmp_path / "a")
    wanted = ["1_Pooling/config.json", "2_Dense/model.safetensors", "modules.json", "LICENSE"]
    wanted += ["processor_config.json", "chat_template.json"]
    outdated = ["tekken.json", "params.json", "tokenizer.model.v3", "onnx/model.onnx", "a.bin"]
    for name in wanted + outdated:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text('{"chat_template": "{{ image }}"}')
    with LoopbackHub(tmp_path / "hub") as hub:
        hub.seed("alice/toy", folder)
        hub.connect(monkeypatch)
        for number, source in enumerate([folder, "alice/toy"]):
            tok = grown(source)
            out = toklab.resize_embeddings(source, tok, tmp_path / str(number)).folder
            assert [name for name in wanted + outdated if (out / name).exists()] == wanted
        assert not [request for request in hub.requests if request.path.endswith((".bin", "onnx"))]


def test_resizing_in_place_sets_aside_what_still_has_the_old_rows(tmp_path):
    folder = toy(tmp_path / "a")
    stale = ["params.json", "consolidated.safetensors", "pytorch_model.bin", "onnx/model_O2.onnx"]
    stale += ["openvino/openvino_model.xml", "coreml/a.mlpackage/Data/weights/weight.bin"]
    kept = ["chat_template.json", "training_args.bin", "2_Dense/pytorch_model.bin"]
    for name in stale + kept:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")
    with pytest.warns(toklab.ToklabWarning, match="renamed"):
        toklab.resize_embeddings(folder, grown(folder), folder, overwrite=True)
    assert [name for name in stale + kept if (folder / name).exists()] == kept
    assert all((folder / f"{name}.bak").exists() for name in stale)


def test_a_tokenizer_that_the_models_type_would_override_is_refused(tmp_path):
    folder = toy(tmp_path / "a")
    (folder / "config.json").write_text('{"model_type": "qwen2", "vocab_size": 64}')
    with pytest.raises(toklab.ToklabError, match="insists on Qwen2Tokenizer"):
        toklab.resize_embeddings(folder, "bytes", tmp_path / "out")


@pytest.mark.slow
def test_a_resized_whisper_still_has_a_working_processor(real, tmp_path):
    needs_torch()
    from transformers import AutoProcessor, WhisperForConditionalGeneration

    tok = real(WHISPER).add_special_tokens(["<new>"])
    folder = toklab.resize_embeddings(WHISPER, tok, tmp_path).folder
    old, new = AutoProcessor.from_pretrained(WHISPER), AutoProcessor.from_pretrained(folder)
    prompt = {"language": "de", "task": "transcribe"}
    assert new.get_decoder_prompt_ids(**prompt) == old.get_decoder_prompt_ids(**prompt)
    assert new.tokenizer.normalize("The colour") == "the color"
    network = WhisperForConditionalGeneration.from_pretrained(folder)
    assert network.proj_out.out_features == len(new.tokenizer) == tok.vocab_size


def test_a_save_brings_the_models_configs_into_line(tmp_path):
    folder = toy(tmp_path / "a", ["<end>"], rows=65)
    (folder / "generation_config.json").write_text('{"eos_token_id": 2, "top_k": 5}')
    tok = toklab.load(folder).add_special_tokens(pad_token="<pad>")
    saved = save_with_configs(tok, tmp_path / "out", stop_tokens=["<end>"])
    assert saved.changes == config_changes(tok, ["<end>"])
    assert set(saved.changes) == {
        "config.json: pad_token_id unset → 65",
        "generation_config.json: eos_token_id 2 → [2, 64]",
        "generation_config.json: bos_token_id unset → 1",
        "generation_config.json: pad_token_id unset → 65",
    }
    assert read(saved.folder / "config.json") == read(folder / "config.json") | {"pad_token_id": 65}
    assert read(saved.folder / "generation_config.json")["top_k"] == 5
    assert [finding.code for finding in saved.findings] == ["needs-resize"]
    assert config_changes(toklab.load(saved), ["<end>"]) == ()


def test_configs_are_mended_in_place_and_the_weights_stay(tmp_path):
    folder = model(toy(tmp_path / "a", ["<end>"]), 65)
    before = (folder / "model.safetensors").read_bytes()
    tok = toklab.load(folder).add_special_tokens(eos_token="<end>")
    saved = save_with_configs(tok, folder, overwrite=True)
    assert (saved.changes, saved.findings) == (("config.json: eos_token_id 2 → 64",), ())
    assert (folder / "model.safetensors").read_bytes() == before


def test_a_model_in_a_subfolder_of_a_repo_is_fetched_from_there(tmp_path, monkeypatch):
    folder = toy(tmp_path / "repo/step-9", sharded=True)
    (folder / "LICENSE").write_text("terms")
    with LoopbackHub(tmp_path / "hub") as hub:
        hub.seed("alice/toy", tmp_path / "repo")
        hub.connect(monkeypatch)
        done = toklab.resize_embeddings("alice/toy/step-9", folder, tmp_path / "out")
    np.testing.assert_array_equal(weights(done.folder)[HEAD], weights(folder)[HEAD])
    assert (done.folder / "LICENSE").exists()


def test_the_model_card_is_kept_but_not_as_the_new_models_own(tmp_path):
    folder, card = toy(tmp_path / "a"), b"---\r\nlicense: mit\r\n---\r\n50 languages"
    (folder / "README.md").write_bytes(card)
    for name in ("once", "twice"):
        longer = toklab.load(folder).add_tokens([name])
        done = toklab.resize_embeddings(folder, longer, tmp_path / name)
        folder = done.folder
        assert (folder / "ORIGINAL_README.md").read_bytes() == card
        assert f"It has {done.rows} embedding rows" in (folder / "README.md").read_text()


def test_stop_ids_of_ordinary_tokens_or_of_none_are_dropped(tmp_path):
    folder = toy(tmp_path / "a", ["<end>"])
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [40, 2, 64, 900]}))
    saved = save_with_configs(toklab.load(folder), tmp_path / "out")
    assert read(saved.folder / "generation_config.json")["eos_token_id"] == [2, 64]
    assert "generation_config.json: eos_token_id [40, 2, 64, 900] → [2, 64]" in saved.changes
