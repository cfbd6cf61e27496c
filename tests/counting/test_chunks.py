import pytest

import toklab
from tests.counting.pipelines import SHAPES, UNCUTTABLE, awkward, small
from tests.support.resources import GPT2, MBERT, SMOL, T5, XLMR
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.splitting import chunks

CHINESE = "我们喝茶，他们看书。\n" * 5


def check(engine):
    """The number of chunks of the Chinese text, which has no spaces."""
    for text in [CHINESE, *awkward(150, longest=25)]:
        assert "".join(chunk.text for chunk in chunks.chunks(engine, text, size=1)) == text
        assert chunks.encode(engine, text, size=1) == engine.encode(text)
    text = "It is  a 🦒, isn't it?\n喝茶。 Yes"
    assert chunks.align(engine, text, size=1) == engine.align(text)
    return len(list(chunks.chunks(engine, CHINESE, size=1)))


@pytest.mark.parametrize("added", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize("shape", SHAPES)
def test_chunks_give_the_ids_of_the_whole(shape, added):
    check(engine_of(small(shape, added)))
    engine = engine_of(small(shape))
    assert (len(list(chunks.chunks(engine, "the cat, the cat", size=1))) == 1) == (
        shape in UNCUTTABLE
    )


@pytest.mark.slow
@pytest.mark.parametrize("source", [GPT2, SMOL, XLMR, MBERT, T5, "tiktoken:o200k_base", "bytes"])
def test_real_tokenizers_cut_text_without_spaces(real, source):
    assert check(engine_of(real(source))) >= 5


def test_sentencepiece_gets_one_dummy_prefix(data):
    assert check(engine_of(toklab.load(data / "vocabularies/mistral-v1.model"))) >= 5


def test_with_no_split_point_a_text_is_whole_up_to_the_limit():
    engine = engine_of(small("gpt2"))
    assert len(list(chunks.chunks(engine, "a" * 100, size=1))) == 1
    chunks.check_length(engine, "a" * 100, limit=100)
    with pytest.raises(toklab.ToklabError, match="smaller documents"):
        chunks.check_length(engine, "a" * 101, limit=100)
