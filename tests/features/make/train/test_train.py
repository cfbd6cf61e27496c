import json
import re
from collections import Counter

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from icu4py.breakers import WordBreaker

import toklab
from tests.support.small import LINES, texts
from toklab.corpus.training.passages import turns
from toklab.features.make.train import icu_words
from toklab.tokenizer.reachability import unreachable_ids
from toklab.tokenizer.splitting.added_tokens import marker_pattern

MODELS = ["wordlevel", "bpe", "unigram", "wordpiece"]
SPECIAL = ["<s>", "</s>", "<pad>", "<unk>", "<mask>"]
SPECIAL += ["<system>", "<user>", "<assistant>", "<thought>", "</thought>"]
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Tea or coffee?"},
    {"role": "assistant", "content": "Tea.", "reasoning_content": "Coffee keeps them up."},
]


def vocabulary(tok):
    return tok._engine.backend.get_vocab()


def test_the_default_is_wordlevel_with_words_by_frequency():
    lines = [document.text for document in toklab.udhr(["English", "French"])]
    counts = Counter(word for line in lines for word in re.findall(r"\w+|[^\w\s]+", line))
    expected = sorted((w for w in counts if counts[w] >= 2), key=lambda w: (-counts[w], w))
    tok = toklab.train(lines)
    assert tok.model == "WordLevel"
    assert vocabulary(tok) == {token: n for n, token in enumerate(SPECIAL + expected)}


@pytest.mark.parametrize("model", MODELS)
def test_special_text_in_the_corpus_leaves_ids_unique_and_contiguous(model):
    corpus = ["<user> hello there <assistant>hello</s>", "well<user>hello <pad><pad> there"] * 3
    tok = toklab.train(corpus, model=model).add_tokens(["zorb"]).add_special_tokens(["<new>"])
    ids = vocabulary(tok)
    assert sorted(ids.values()) == list(range(tok.vocab_size))
    assert [ids[token] for token in SPECIAL] == list(range(10))
    assert not {"user", "assistant", "pad", "Ġuser", "▁user"} & ids.keys()
    assert model == "bpe" or not {"<", ">"} & ids.keys()
    assert tok.encode("<new>") == [tok.vocab_size - 1]


@pytest.mark.parametrize("model", MODELS)
def test_training_is_repeatable_within_its_ceiling_and_saves(model, tmp_path):
    corpus = toklab.udhr(["English", "Russian"])
    tok, again = (toklab.train(corpus, model=model, vocab_size=300) for _ in "ab")
    assert tok._engine.tokenizer_json() == again._engine.tokenizer_json()
    assert tok.vocab_size == 300
    tok.save(tmp_path / "out")
    text = "<user>Everyone имеет право 🦒</s>"
    upstream = tokenizers.Tokenizer.from_file(str(tmp_path / "out" / "tokenizer.json"))
    assert upstream.encode(text).ids == tok.encode(text)


@pytest.mark.parametrize("model", MODELS)
def test_the_smallest_size_that_the_error_names_works_and_is_kept(model):
    with pytest.raises(toklab.ToklabError, match=r"vocab.size\) is 10\b") as refusal:
        toklab.train(LINES, model=model, vocab_size=10)
    least = int(re.search(r"Give (\d+) or more", str(refusal.value))[1])
    for size in (least, least + 1, least + 5):
        assert toklab.train(LINES, model=model, vocab_size=size).vocab_size <= size


@pytest.mark.parametrize("model", ["wordlevel", "unigram", "wordpiece"])
@pytest.mark.parametrize(("special", "unknown"), [([], "<unk>"), (["[PAD]", "[UNK]"], "[UNK]")])
def test_unseen_text_is_unknown_whatever_the_special_tokens(model, special, unknown):
    tok = toklab.train(LINES, model=model, special_tokens=special)
    assert tok.encode("🦒")[-1] == tok.special_tokens[unknown]
    assert tok.roles["unk_token"] == unknown
    assert tok.chat_template is None


@pytest.fixture(scope="module")
def bpe():
    return toklab.train(LINES, model="bpe", vocab_size=400)


@given(text=texts)
def test_byte_level_bpe_loses_nothing(bpe, text):
    assert bpe.decode(bpe.encode(text)) == text


def test_bpe_keeps_vowel_signs_inside_a_word():
    assert len(toklab.train(["अधिकार"] * 2, model="bpe").encode("अधिकार")) == 1


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [{"role": "user", "content": "tea"}, {"role": "assistant", "content": "pot"}]},
        {"conversations": [{"from": "human", "value": "tea"}, {"from": "gpt", "value": "pot"}]},
    ],
)
def test_conversations_of_both_dialects_are_read(row, tmp_path):
    (tmp_path / "chat.jsonl").write_text((json.dumps(row) + "\n") * 2)
    assert vocabulary(toklab.train(tmp_path / "chat.jsonl")).keys() == {*SPECIAL, "tea", "pot"}


def test_what_is_learnt_is_what_the_template_writes_between_role_tokens():
    call = {"type": "function", "function": {"name": "brew", "arguments": {"thé": 2}}}
    messages = [
        *CHAT,
        {"role": "assistant", "content": "Wait.", "tool_calls": [call]},
        {"role": "tool", "content": "done"},
    ]
    tools = [{"type": "function", "function": {"name": "brew"}}]
    [document] = toklab.read_corpus([{"messages": messages, "tools": tools}])
    auto = toklab.train(LINES).to_transformers()
    written = auto.apply_chat_template(messages, tools=tools, tokenize=False)
    between = marker_pattern(frozenset(SPECIAL)).split(written)
    assert list(filter(None, turns(document))) == list(filter(None, between))


def test_the_template_emits_the_role_tokens_in_transformers():
    tok = toklab.train([{"messages": CHAT}] * 2)
    auto = tok.to_transformers()
    assert " ".join(auto.convert_ids_to_tokens(auto.apply_chat_template(CHAT)["input_ids"])) == (
        "<s> <system> Be brief . <user> Tea or coffee ? <assistant> <thought> Coffee keeps them up "
        ". </thought> Tea . </s>"
    )
    assert (auto.user_token, auto.thought_token, auto.pad_token) == ("<user>", "<thought>", "<pad>")


@pytest.mark.parametrize("model", MODELS)
def test_a_one_shot_stream_and_one_long_document_train_like_a_list(model):
    words = [f"w{n % 50}" for n in range(15_000)]
    whole = toklab.train(iter([" ".join(words)]), model=model, vocab_size=300)
    listed = toklab.train([" ".join(words[:5_000])] * 3, model=model, vocab_size=300)
    assert len(whole.encode(" ".join(words[:50]))) == len(listed.encode(" ".join(words[:50])))
    assert vocabulary(whole).keys() == vocabulary(listed).keys()


def test_progress_is_reported_and_cancels_by_raising():
    calls = []
    toklab.train(LINES * 200, progress=lambda done, total: calls.append((done, total)))
    assert len(calls) > 3
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1]

    def cancel(done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        toklab.train(LINES, progress=cancel)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("corpus", "message"),
    [([], "no documents"), (["", " \n", "<user></s>"], "no text to learn"), (None, "No corpus")],
)
def test_an_empty_corpus_is_an_error(model, corpus, message):
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.train(corpus, model=model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 0}, "vocab_size .* is 0"),
        ({"vocab_size": 10**12}, "vocab_size .* is 1000000000000"),
        ({"vocab_size": "32k"}, "whole number"),
        ({"min_frequency": -1}, "min_frequency .* is -1"),
        ({"min_frequency": 99}, "lower min_frequency"),
        ({"model": "wordlevl"}, "Did you mean 'wordlevel'"),
        ({"model": "bpe", "words": "icu"}, "cannot be saved faithfully"),
    ],
)
def test_impossible_options_are_named(options, message):
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.train(LINES, **options)


def test_history_names_the_corpus_but_not_its_folder(tmp_path):
    (tmp_path / "news.txt").write_text("a b\na b\n")
    [step] = toklab.train(tmp_path / "news.txt")._origin.history
    assert "news.txt (2 documents, 8 characters)" in step
    assert str(tmp_path) not in step


def test_icu_words_survive_saving_and_follow_icu(tmp_path):
    corpus = toklab.udhr(["English", "French", "Thai", "Chinese", "Japanese", "Hindi"])
    tok = toklab.train(corpus, words="icu", min_frequency=1)
    tok.save(tmp_path / "icu")
    upstream = tokenizers.Tokenizer.from_file(str(tmp_path / "icu" / "tokenizer.json"))
    agreed, total = Counter(), Counter()
    for document in corpus:
        encoding = upstream.encode(document.text)
        assert encoding.ids == tok.encode(document.text)
        segments = WordBreaker(document.text, "root").segments()
        spans = {(a, b) for a, b in segments if document.text[a:b].strip()}
        agreed[document.group] += len(spans & set(encoding.offsets))
        total[document.group] += len(spans)
    assert min(agreed[group] / total[group] for group in total) > 0.95
    assert agreed["English"] == total["English"]
    assert unreachable_ids(tok._engine) == []


@given(
    st.sets(
        st.text([chr(0x4E00 + n) for n in range(40)] + ["*"], min_size=2, max_size=4), max_size=80
    ),
    st.randoms(use_true_random=False),
)
def test_the_word_pattern_takes_the_longest_known_word(words, random):
    text = "".join(random.sample(sorted(words), len(words)))
    expected, rest = [], text
    while rest:
        expected.append(max((w for w in words if rest.startswith(w)), key=len, default=rest[0]))
        rest = rest[len(expected[-1]) :]
    pattern = tokenizers.Regex(icu_words.pre_tokenizer(words)["pattern"]["Regex"])
    split = tokenizers.pre_tokenizers.Split(pattern, "removed", invert=True)
    assert [word for word, _ in split.pre_tokenize_str(text)] == expected


def test_training_sees_the_line_breaks_of_a_text_file(tmp_path):
    book = tmp_path / "book.txt"
    book.write_text("".join(f"{document.text}\n\n" for document in toklab.udhr(["en"])))
    assert len(toklab.train(book, model="bpe", vocab_size=600).encode(".\n\n")) == 1
    for corpus in (book, ["One. Two.", "Rows that have no line break."]):
        unigram = toklab.train(corpus, model="unigram", vocab_size=300)
        assert unigram.decode(unigram.encode("one.\n\tone.")) == "one.\n\tone."


def test_a_text_file_read_in_blocks_teaches_what_its_lines_do(tmp_path):
    lines = [f"{line}\n" for document in toklab.udhr() for line in document.text.split("\n")]
    (tmp_path / "book.txt").write_text("".join(lines), "utf-8")
    by_block = toklab.train(tmp_path / "book.txt", model="bpe", vocab_size=500)
    by_line = toklab.train(lines, model="bpe", vocab_size=500)
    assert by_block.vocabulary().equals(by_line.vocabulary())
