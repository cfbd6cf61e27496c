import pytest

from tests.counting.pipelines import SHAPES, UNCUTTABLE, awkward, small
from tests.support.resources import SMOL
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.splitting.by_word import WordCachingEncoder


def check(engine):
    encoder = WordCachingEncoder(engine, cached_characters=2000)
    for seed in range(4):
        texts = ["the cat", "", " ", *awkward(150, seed, longest=25)]
        assert encoder.encode_batch(texts) == engine.encode_batch(texts)
    return encoder.caches


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_words_give_the_ids_of_the_whole(shape):
    assert check(engine_of(small(shape))) == (shape not in UNCUTTABLE)
    check(engine_of(small(shape, added=True)))


@pytest.mark.parametrize("source", [SMOL, "tiktoken:o200k_base"])
def test_real_tokenizers(real, source):
    assert check(engine_of(real(source)))


def test_a_failed_spot_check_ends_the_caching(monkeypatch):
    engine = engine_of(small("spanning"))
    monkeypatch.setattr(engine, "split_points", engine_of(small("gpt2")).split_points)
    encoder, texts = WordCachingEncoder(engine), [" ".join(awkward(200))]
    assert encoder.caches
    assert encoder.encode_batch(texts) == engine.encode_batch(texts)
    assert not encoder.caches
