"""A LoRA folder's tokenizer against the base model that it names."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import toklab
from tests.conversations.samples import codes, finding

TABLE = "base_model.model.model.embed_tokens"


@pytest.fixture(scope="module")
def folders(small, tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    (root / "base").mkdir()
    (root / "base/config.json").write_text(json.dumps({"vocab_size": small.vocab_size}))
    small.save(root / "same")
    small.add_tokens(["quayside", "gangway"]).save(root / "grown")
    return root


def audit(folder, base, tensor, rows):
    config = {"peft_type": "LORA", "base_model_name_or_path": str(base)}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    save_file({tensor: np.zeros((rows, 2), "f4")}, folder / "adapter_model.safetensors")
    return toklab.audit(folder)


@pytest.mark.parametrize(
    ("name", "tensor", "extra", "expected"),
    [
        ("same", f"{TABLE}.weight", 0, set()),
        ("same", f"{TABLE}.lora_embedding_A", -200, set()),
        ("same", f"{TABLE}.weight", 64, {"base-needs-resize"}),
        ("grown", f"{TABLE}.base_layer.weight", 2, {"base-needs-resize"}),
        ("grown", f"{TABLE}.lora_embedding_A", 0, {"base-needs-resize", "adapter-lacks-tokens"}),
    ],
)
def test_the_base_must_have_the_rows(name, tensor, extra, expected, small, folders):
    result = audit(folders / name, folders / "base", tensor, small.vocab_size + extra)
    assert codes(result) == expected
    if extra > 0:
        remedy = finding(result, "base-needs-resize").remedy
        assert f"resize_token_embeddings({small.vocab_size + extra})" in remedy


def test_a_base_that_is_not_here_is_said_not_to_be_checked(small, folders):
    result = audit(folders / "same", folders / "gone", f"{TABLE}.weight", small.vocab_size)
    assert codes(result) == {"base-not-checked"}
