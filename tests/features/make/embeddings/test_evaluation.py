import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toklab
from tests.features.make.embeddings.pytorch import needs_torch
from tests.features.make.workshop.toys import toy
from toklab.features.make.embeddings.evaluation import check_model
from toklab.features.make.embeddings.passages import passages_of
from toklab.model import network

TEXTS = {"English": ["the cat sat on the mat", "a dog"], "Greek": ["η γάτα κάθεται στο χαλί"]}


@pytest.fixture
def base(tmp_path):
    """A random Llama that reads bytes."""
    needs_torch()
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=257, num_hidden_layers=1, initializer_range=0.5, **sizes)
    LlamaForCausalLM(config).save_pretrained(tmp_path / "base")
    tok = toklab.load("bytes").add_special_tokens(bos_token="<s>")
    return tok.save(tmp_path / "base", overwrite=True).folder


def bits_per_byte(folder, texts):
    """From the loss that transformers itself computes."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tok = (
        AutoModelForCausalLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    nats = 0
    for text in texts:
        ids = tok("<s>" + text, add_special_tokens=False, return_tensors="pt").input_ids
        nats += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
    return nats / math.log(2) / len("".join(texts).encode())


@pytest.mark.slow
def test_bits_per_byte_are_those_of_transformers_own_loss(base, tmp_path):
    longer = toklab.load(base).add_tokens([" the", "cat"])
    after = toklab.resize_embeddings(base, longer, tmp_path / "after").folder
    checked = check_model(base, after, TEXTS)
    table = checked.table.set_index("group")
    for group, texts in TEXTS.items():
        old, new = bits_per_byte(base, texts), bits_per_byte(after, texts)
        found = table.loc[group, ["bits_per_byte_before", "bits_per_byte_after", "change"]]
        assert found.tolist() == pytest.approx([old, new, new / old - 1], abs=1e-4)
    assert table.loc["English", ["bytes", "tokens_before", "tokens_after"]].tolist() == [27, 27, 22]
    assert checked.findings == ()
    (tmp_path / "check.json").write_text(checked.to_json(), "utf-8")
    assert (
        f"{table.change['English']:+.1%}" in toklab.load_result(tmp_path / "check.json").to_html()
    )


def test_without_torch_the_error_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    folder = toy(tmp_path / "a")
    with pytest.raises(toklab.ToklabError, match=r"\[torch\]"):
        check_model(folder, folder, TEXTS)


@given(st.text("a é喝🦒\n"), st.integers(4, 12))
def test_passages_are_the_whole_text_and_none_is_too_long(text, longest):
    passages = list(passages_of(text, longest))
    assert "".join(passages) == text
    assert all(0 < len(passage.encode()) <= longest for passage in passages)
