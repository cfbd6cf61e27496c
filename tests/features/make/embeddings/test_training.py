"""New rows are trained on a corpus, and nothing else in the model changes."""

import numpy as np
import pytest

import toklab
from tests.features.make.embeddings.pytorch import bits_per_byte, llama, needs_torch
from tests.features.make.workshop.toys import EMBED, HEAD, toy, weights
from toklab.corpus import read_corpus
from toklab.features.make.embeddings.passages import random_passages
from toklab.model import network

GREEK = [line for each in toklab.udhr("Greek") for line in each.text.split(". ")]
LEARN, UNSEEN = GREEK[5:], GREEK[:5]


@pytest.fixture
def tok():
    return toklab.load("bytes").add_special_tokens(bos_token="<s>")


def changed_rows(before, after, name):
    return set(np.flatnonzero((weights(before)[name] != weights(after)[name]).any(axis=1)).tolist())


@pytest.mark.slow
@pytest.mark.parametrize("tied", [True, False])
def test_only_new_rows_and_their_foreign_pieces_move_and_unseen_text_gains(
    tied, tok, tmp_path, capsys
):
    base = llama(tmp_path / "base", tok, tied=tied)
    longer = toklab.extend(base, LEARN, new_tokens=60)
    plain = toklab.resize_embeddings(
        base, longer, tmp_path / "plain", corpus=LEARN, train_minutes=0
    )
    done = toklab.resize_embeddings(base, longer, tmp_path / "out", corpus=LEARN, held_out=UNSEEN)

    assert "for at most 10 min" in capsys.readouterr().err
    assert (plain.training, plain.untrained) == (None, 60)
    after = bits_per_byte(done.folder, UNSEEN)
    assert after < 0.9 * bits_per_byte(plain.folder, UNSEEN)
    assert done.check.rows[0].bits_per_byte_after == pytest.approx(after, rel=0.02)
    for name, tensor in weights(plain.folder).items():
        if name in (EMBED, HEAD):
            moved = changed_rows(plain.folder, done.folder, name)
            assert moved.issuperset(range(257, 317))
            assert moved.isdisjoint(tok.encode("".join(map(chr, range(128))) + "<s>"))
        else:
            assert weights(done.folder)[name].tobytes() == tensor.tobytes()


@pytest.mark.slow
def test_an_added_token_is_trained_if_the_corpus_holds_it(tok, tmp_path):
    base = llama(tmp_path / "base", tok)
    more = tok.add_tokens(["zorb"]).add_special_tokens(pad_token="<pad>")
    corpus = [f"Item {n} is a zorb." for n in range(30)] + ["Nothing new here."]
    plain = toklab.resize_embeddings(base, more, tmp_path / "plain")
    done = toklab.resize_embeddings(base, more, tmp_path / "out", corpus=corpus)
    assert changed_rows(plain.folder, done.folder, EMBED) == {257}
    assert done.untrained == 1
    assert [row.group for row in done.check.rows] == ["Corpus", "UDHR English"]
    lacking = toklab.resize_embeddings(base, more, tmp_path / "lacking", corpus=["Nothing new."])
    assert "holds no new token" in str(lacking)


@pytest.mark.slow
def test_the_budget_ends_the_training_and_a_cancel_writes_nothing(tok, tmp_path, monkeypatch):
    from toklab.model.training import loop

    base = llama(tmp_path / "base", tok)
    longer = toklab.extend(base, LEARN, new_tokens=60)
    ticks = iter(range(10**6))
    monkeypatch.setattr(loop, "monotonic", lambda: next(ticks))
    done = toklab.resize_embeddings(base, longer, tmp_path / "a", corpus=LEARN, train_minutes=0.5)
    assert done.training.seconds <= 32
    assert done.training.passes < 1
    assert "still improving" in str(done)

    def cancel(done, total):
        if total == 600:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        toklab.resize_embeddings(base, longer, tmp_path / "b", corpus=LEARN, progress=cancel)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "base"]


@pytest.mark.slow
def test_a_model_too_large_for_memory_is_written_with_what_is_left_to_do(
    tok, tmp_path, monkeypatch
):
    base = llama(tmp_path / "base", tok)
    monkeypatch.setattr(network, "_HEADROOM", 1e12)
    done = toklab.resize_embeddings(base, tok.add_tokens(["και"]), tmp_path / "out", corpus=LEARN)
    assert done.untrained == 1
    assert "GB of memory" in str(done)


def test_without_torch_the_rows_are_written_untrained(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    folder = toy(tmp_path / "a")
    new = toklab.load(folder).add_tokens(["zorb"])
    done = toklab.resize_embeddings(folder, new, tmp_path / "out", corpus=["zorb"])
    assert (done.rows, done.untrained, done.training) == (65, 1, None)
    assert "needs PyTorch" in str(done)


@pytest.mark.parametrize("minutes", [-1, float("nan"), "5", True])
def test_a_budget_that_is_no_time_is_refused(minutes, tmp_path):
    with pytest.raises(toklab.ToklabError, match="number of minutes"):
        toklab.resize_embeddings("a", "b", tmp_path, train_minutes=minutes)


def test_a_sample_of_a_large_corpus_still_holds_a_rare_added_token():
    corpus = read_corpus([f"line {n}" for n in range(2000)] + ["one zorb"])
    passages = random_passages(corpus, 200, 800, ["zorb"], lambda done, total: None)
    assert "one zorb" in passages
    assert 15 < len(passages) < 30


@pytest.mark.slow
def test_one_huge_gradient_does_not_throw_the_rows_off():
    needs_torch()
    import torch

    from toklab.model.training.optimiser import Evidence, Grouping, RowOptimiser

    def fitted(outlier):
        torch.manual_seed(0)
        rows, target = torch.zeros(20, 8), torch.randn(20, 8) / 4
        groupings = [Grouping(range(20), 0.3), *[Grouping([0] * 20, 0.3)] * 5]
        optimiser = RowOptimiser(rows, 1.0, groupings, torch.zeros(2, 20, 8))
        for _ in range(40):
            gradients = 10 * (rows - target) + torch.randn(20, 8)
            gradients[0] += outlier
            evidence = Evidence(rows)
            evidence.add_inputs(torch.arange(20), gradients)
            optimiser.step(evidence)
        return float((rows - target)[1:].norm() / target[1:].norm())

    assert fitted(0) < 0.5
    assert fitted(1e4) < 0.5
