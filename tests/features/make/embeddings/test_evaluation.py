import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toklab
from tests.features.make.embeddings.pytorch import bits_per_byte, llama, needs_torch
from tests.features.make.workshop.toys import toy
from toklab.cli import main
from toklab.features.make.embeddings.evaluation import check_model
from toklab.features.make.embeddings.passages import passages_of
from toklab.model import network

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = {"English": ["the cat sat on the mat", "a dog"], "Greek": ["η γάτα κάθεται στο χαλί"]}


@pytest.fixture
def base(tmp_path):
    """A random Llama that reads bytes."""
    return llama(tmp_path / "base", toklab.load("bytes").add_special_tokens(bos_token="<s>"))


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


@pytest.mark.slow
@pytest.mark.parametrize("size", [None, 8000])
def test_a_pruned_encoder_is_judged_by_its_sentence_vectors(size, real, data, tmp_path):
    needs_torch()
    import torch
    from transformers import AutoModel, AutoTokenizer

    def vectors(folder):
        batch = AutoTokenizer.from_pretrained(folder)(unseen, padding=True, return_tensors="pt")
        with torch.no_grad():
            states = AutoModel.from_pretrained(folder)(**batch).last_hidden_state
        return (states * batch.attention_mask[..., None]).sum(1)

    corpus = [data / f"flores/dev/{name}.txt" for name in ("deu_Latn", "eng_Latn")]
    unseen = (data / "flores/devtest/deu_Latn.txt").read_text("utf-8").splitlines()[::25]
    tok = toklab.prune(real(MINILM), corpus, size)
    assert tok.special_tokens["<unk>"] not in tok.encode("a0 b6 xQ aX aY aÄ 5€ a@b ~^ aø ±½")
    assert tok.vocab_size < real(MINILM).vocab_size / 2

    done = toklab.resize_embeddings(MINILM, tok, tmp_path, held_out=unseen)
    cosines = torch.cosine_similarity(vectors(MINILM), vectors(done.folder))
    (row,) = done.check.rows
    expected = [cosines.mean().item(), cosines.min().item()]
    assert [row.cosine, row.least_cosine] == pytest.approx(expected, abs=1e-3)
    assert (row.cosine >= 0.995) == (size is None)
    assert str(done).startswith("Mean cosine")


@pytest.mark.slow
def test_the_cost_of_pruning_is_measured_on_text_that_it_did_not_see(tmp_path, capsys):
    english = [each.text for each in toklab.udhr("English")]
    tok = toklab.train(english, model="bpe", vocab_size=600, special_tokens=[])
    base = llama(tmp_path / "base", tok.add_special_tokens(bos_token="<s>"))
    (tmp_path / "en.txt").write_text("\n".join(english), "utf-8")
    arguments = [tmp_path / "en.txt", "-t", base, "-o", base, "--overwrite", "--vocab-size", 400]
    with pytest.raises(SystemExit, match="0"):
        main(["prune", *map(str, arguments), "--with-model"])
    assert "bits per byte" in "".join(capsys.readouterr().out.splitlines()[:3])
    assert math.isfinite(bits_per_byte(base, english[:2]))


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
