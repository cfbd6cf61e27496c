import json
import random

import pytest
import tiktoken
import tokenizers
from hypothesis import given

import toklab
from tests.support.small import FRAGMENTS, RANKS, encoding, small, texts, write_ranks
from toklab.tokenizer.formats.huggingface.merge_rules import last_merges
from toklab.tokenizer.formats.tiktoken.encoder import Encoder
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.formats.tiktoken.private import constructors, parts_of
from toklab.tokenizer.probes import PROBES

QWEN = r"""(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"""  # noqa: E501
FISH = r"""(?i:'s|'t|'re|'ve|'m|'ll|'d)|\p{P}|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(\?!\S)|\s+"""  # noqa: E501


def varied(count):
    draw = random.Random(0)
    return PROBES + ["".join(draw.choices(FRAGMENTS, k=8)) for _ in range(count)]


def converted(tok):
    return tokenizers.Tokenizer.from_str(tok._engine.tokenizer_json())


@given(text=texts)
def test_ids_are_tiktokens(text):
    assert small("tiktoken").encode(text) == encoding().encode(text, allowed_special="all")
    assert small("tiktoken").encode(text, special="text") == encoding().encode_ordinary(text)
    assert small("tiktoken").decode(small("tiktoken").encode(text)) == text


@pytest.mark.parametrize("name", ["r50k_base", "p50k_base", "cl100k_base", "o200k_base"])
@pytest.mark.slow
def test_openai_encodings_and_their_conversions(real, data, name):
    tok, reference = real(f"tiktoken:{name}"), tiktoken.get_encoding(name)
    lines = [
        line
        for f in sorted((data / "flores/dev").iterdir())
        for line in f.read_text("utf-8").split("\n")[:60]
    ]
    cases = varied(1500) + lines
    expected = [reference.encode(text, allowed_special="all") for text in cases]
    assert [tok.encode(text) for text in cases] == expected
    assert [e.ids for e in converted(tok).encode_batch(cases)] == expected
    assert tok.vocab_size == reference.n_vocab


def test_named_patterns_are_the_published_ones(real):
    for name, source in [("gpt2", "gpt2"), ("cl100k", "cl100k_base"), ("o200k", "o200k_base")]:
        assert PATTERNS[name] == real(f"tiktoken:{source}")._engine.pattern
    assert (PATTERNS["qwen"], PATTERNS["fish"]) == (QWEN, FISH)


@pytest.mark.parametrize(
    "pattern", [*PATTERNS, r"\p{L}+|\p{N}{1,2}+3|\p{N}", r"^\S+|\S$|\S\S?|\s", r"[$^\]]+|\w+"]
)
def test_conversion_is_exact_for_any_pattern(pattern):
    reference, cases = encoding(pattern), varied(300)
    found = converted(toklab.load(reference)).encode_batch(cases)
    assert [e.ids for e in found] == [reference.encode(t, allowed_special="all") for t in cases]


@pytest.mark.parametrize(
    "name",
    [
        "alnum",
        "alpha",
        "ascii",
        "blank",
        "cntrl",
        "digit",
        "graph",
        "lower",
        "print",
        "punct",
        "space",
        "upper",
        "word",
        "xdigit",
        "^alpha",
    ],
)
def test_posix_classes_convert_as_ascii(name):
    reference = encoding(f"[[:{name}:]]")  # what it does not match is dropped
    text = "".join(map(chr, range(0x180))) + "٣　茶"
    assert converted(toklab.load(reference)).encode(text).ids == reference.encode(text)


def test_text_that_the_pattern_skips_is_lost():
    row = toklab.show(encoding(r"\p{L}+"), "the 12 é")[0]
    assert [(c.start, c.end, c.kind) for c in row.cells] == [
        (0, 3, "text"),
        (3, 7, "lost"),
        (7, 8, "text"),
    ]


@pytest.mark.parametrize("source", ["tiktoken:gpt-4", "gpt-4", "cl100k_base", "gpt-3.5-turbo-0613"])
@pytest.mark.slow
def test_model_names(real, source):
    expected = real("tiktoken:cl100k_base")._engine.fingerprint
    assert toklab.load(source)._engine.fingerprint == expected


def test_a_download_that_hangs_is_given_up(monkeypatch):
    import threading

    from toklab.tokenizer.formats.tiktoken import openai

    released = threading.Event()
    monkeypatch.setitem(openai.ENCODING_CONSTRUCTORS, "hanging", released.wait)
    with pytest.raises(toklab.ToklabError, match="TIKTOKEN_CACHE_DIR"):
        openai.named_engine("hanging", timeout=0.05)
    released.set()


def test_the_private_names_of_tiktoken_still_mean_the_same():
    assert parts_of(encoding("gpt2")) == (RANKS, PATTERNS["gpt2"], {"<|endoftext|>": 300})


@pytest.mark.slow
def test_openais_ranks_parsed_in_bulk_are_tiktokens_own(data):
    from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

    ours = constructors()
    assert ours.keys() == ENCODING_CONSTRUCTORS.keys()
    assert ours["p50k_edit"]() == ENCODING_CONSTRUCTORS["p50k_edit"]()
    assert "load_tiktoken_bpe" in ours["o200k_base"].__code__.co_names


@given(texts)
def test_a_first_short_text_has_the_ids_of_the_whole_encoder(text):
    assert Encoder(RANKS, PATTERNS["cl100k"]).encode(text) == encoding().encode_ordinary(text)


def test_merges_are_cached_by_content_and_survive_a_damaged_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKLAB_CACHE_DIR", str(tmp_path))
    numbers = {str(number): number for number in range(20_000)}
    merges = last_merges(numbers)
    (file,) = tmp_path.glob("*/merges*")
    assert last_merges(numbers) == merges
    file.write_bytes(file.read_bytes()[:-9])
    assert last_merges(numbers) == merges
    assert ("12", "3") in merges
    assert ("1", "23") in last_merges(numbers | {"23": 11.5})


def test_a_private_name_that_is_gone_is_a_clear_error():
    future = encoding()
    del future._pat_str
    with pytest.raises(toklab.ToklabError, match=r"no longer has Encoding\._pat_str.*upgrade"):
        toklab.load(future)


def test_new_ids_follow_the_highest_not_the_count(real):
    tok = real("tiktoken:cl100k_base").add_special_tokens(["<x>"])
    assert (tok.special_tokens["<|endoftext|>"], tok.special_tokens["<x>"]) == (100_257, 100_277)


@pytest.mark.slow
def test_two_names_on_one_id(real):
    tok = real("tiktoken:o200k_harmony")
    assert tok.encode("<|endofprompt|><|reserved_200018|>") == [200_018, 200_018]
    assert tok.decode([200_018]) == "<|endofprompt|>"
    assert "<|reserved_200018|>" in tok._engine.findings[0].message


def test_the_pattern_is_asked_for_not_guessed(tmp_path):
    file = write_ranks(tmp_path / "a.tiktoken")
    with pytest.raises(toklab.ToklabError, match=r"Give pattern="):
        toklab.load(file)
    with pytest.raises(toklab.ToklabError, match="Did you mean 'llama3'"):
        toklab.load(file, pattern="llama")
    with pytest.raises(toklab.ToklabError, match="cannot use the pattern"):
        toklab.load(file, pattern="(unclosed")


def test_a_changed_file_is_read_again(tmp_path):
    file = write_ranks(tmp_path / "a.tiktoken")
    before = toklab.load(file, pattern="gpt2").encode("zz")
    write_ranks(file, RANKS | {b"zz": 400})
    assert (before, toklab.load(file, pattern="gpt2").encode("zz")) == ([122, 122], [400])


@pytest.mark.parametrize(
    ("ranks", "cause"),
    [
        (RANKS | {b"zz": 5}, "duplicate rank 5"),
        ({piece: rank for piece, rank in RANKS.items() if piece != b"\xfe"}, "first 0xFE"),
        (RANKS | {b"zz": 4_000_000_000}, "4000000000"),
        (RANKS | {b"zz": "many"}, f"line {len(RANKS) + 1}"),
        ([*RANKS.items(), (b"th", 999)], "listed twice"),
    ],
)
def test_damaged_rank_files(tmp_path, ranks, cause):
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load(write_ranks(tmp_path / "a.tiktoken", ranks), pattern="gpt2")


def test_special_tokens_as_list_map_and_range(tmp_path):
    def load(tokens):
        return toklab.load(
            write_ranks(tmp_path / "a.tiktoken"), pattern="gpt2", special_tokens=tokens
        )

    top = len(RANKS)
    assert load(["<a>", "<b>"]).special_tokens == {"<a>": top, "<b>": top + 1}
    assert load({"<a>": 1000}).encode("<a>") == [1000]
    found = load(["<a>", toklab.TokenRange("<|s:{i}|>", 1024)]).token_range("<|s:{i}|>")
    assert (found.first_id, found.last_id, found.ids[10]) == (top + 1, top + 1024, top + 11)
    with pytest.raises(toklab.ToklabError, match="belongs to"):
        load({"<a>": 65})


def test_fish_speech_layout(tmp_path):
    theirs, ours, top = tmp_path / "theirs", tmp_path / "ours", len(RANKS)
    theirs.mkdir()
    names = ["<|begin_of_text|>", "<|end_of_text|>", "<|pad|>", "<|im_start|>", "<|im_end|>"]
    names += [f"<|placeholder:{i}|>" for i in range(4)] + [
        "<|text|>",
        "<|voice|>",
        "<|interleave|>",
    ]
    names += [f"<|semantic:{i}|>" for i in range(1024)]
    specials = {name: top + offset for offset, name in enumerate(names)}
    (theirs / "special_tokens.json").write_text(json.dumps(specials))
    write_ranks(theirs / "tokenizer.tiktoken")
    with pytest.raises(toklab.ToklabError, match='whose pattern is "fish"'):
        toklab.load(theirs)
    tok = toklab.load(theirs, pattern="fish")
    preset = toklab.load(
        write_ranks(tmp_path / "a.tiktoken"), pattern="fish", special_tokens="fish"
    )
    assert tok.special_tokens == preset.special_tokens == specials
    assert len(specials) == 1036

    tok.save(ours)
    assert (ours / "tokenizer.tiktoken").read_bytes() == (
        theirs / "tokenizer.tiktoken"
    ).read_bytes()
    assert json.loads((ours / "special_tokens.json").read_text()) == specials
    assert toklab.load(ours)._engine.fingerprint == tok._engine.fingerprint


def test_a_folder_that_transformers_resaved_is_read_from_its_tokenizer_json(tmp_path):
    from transformers import AutoTokenizer

    toklab.load(encoding(special_tokens={})).save(tmp_path)
    auto = AutoTokenizer.from_pretrained(tmp_path)
    auto.add_tokens(["zorb"])
    auto.save_pretrained(tmp_path)
    assert toklab.load(tmp_path).encode("zorb") == auto.encode("zorb")


@pytest.mark.slow
def test_millions_of_characters_encode_as_in_one_piece(data):
    from tiktoken.load import load_tiktoken_bpe

    file = data / "vocabularies/qwen.tiktoken"
    tok = toklab.load(file, pattern="qwen", special_tokens="fish")
    reference = tiktoken.Encoding(
        "qwen",
        pat_str=QWEN,
        mergeable_ranks=load_tiktoken_bpe(str(file)),
        special_tokens=tok.special_tokens,
    )
    draw = random.Random(1)
    text = "".join(draw.choices([*FRAGMENTS, "<|semantic:17|>", "<|im_end|>"], k=900_000))
    assert len(text) > 2_500_000
    assert tok.encode(text) == reference.encode(text, allowed_special="all")


@pytest.mark.slow
def test_a_million_spaces_fail_that_tokenizer_alone():
    text = " " * 1_000_000 + "x"
    result = toklab.show([encoding("o200k"), small("WordLevel")], text)
    assert [row.tokenizer for row in result] == ["WordLevel"]
    assert "very long run" in result.failures[0].message
