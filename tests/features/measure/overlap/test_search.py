import gc
import re
import weakref

import pytest

import toklab
from tests.features.measure.overlap.vocabularies import HOSTILE, words
from tests.support.resources import GPT2, XLMR
from toklab import ToklabError
from toklab.features.measure.overlap.queries import id_ranges
from toklab.features.measure.overlap.search import search_vocabulary
from toklab.features.measure.overlap.search_view import html
from toklab.features.measure.overlap.union import union_of
from toklab.tokenizer.internals import engine_of


@pytest.fixture(scope="module")
def vocabularies():
    return {
        "x": words("concat", "Cat", "cat", "猫", "a" * 60 + "!", HOSTILE),
        "y": words("cat", "dog", "猫"),
        "z": words("dog", "cat"),
    }


def found(vocabularies, *query, **options):
    return [
        entry.text.strip() for entry in search_vocabulary(vocabularies, *query, **options).entries
    ]


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("cat", {}, ["cat", "Cat", "concat"]),
        ("Ġcat", {}, ["cat", "Cat"]),
        (".", {}, []),
        ("unk", {}, ["[UNK]"]),
        (r"^ \p{Han}$", {"by": "regex"}, ["猫"]),
        (r"\(?1", {"by": "regex"}, [HOSTILE]),
        ("^ c", {"by": "regex"}, ["concat", "cat"]),
        ("1", {"by": "id"}, ["concat", "cat", "dog"]),
        ("[4, 0]", {"by": "id"}, ["猫", "[UNK]"]),
        ("3 - 4", {"by": "id"}, ["cat", "猫"]),
        ("1_000", {"by": "id"}, []),
        ("3,4", {"by": "id"}, ["cat", "猫"]),
        ("", {"without": [" X"]}, ["dog"]),
        ("^cat$", {"by": "regex"}, ["cat"]),
        ("", {"within": ["x", "y"]}, ["cat", "猫"]),
        ("", {"within": ["x", "y"], "without": ["z"]}, ["猫"]),
        ("", {"without": ["x"]}, ["dog"]),
        ("1", {"by": "id", "without": ["y"]}, ["concat"]),
        ("cat", {"without": ["y"]}, ["Cat", "concat"]),
    ],
)
def test_search(vocabularies, query, options, expected):
    assert found(vocabularies, query, **options) == expected


def test_an_entry_says_who_has_it(vocabularies):
    (entry,) = search_vocabulary(vocabularies, "dog").entries
    assert [[held.id for held in own] for own in entry.holders] == [[], [2], [1]]


def test_pages_cover_every_token_once(vocabularies):
    pages = [found(vocabularies, page=number, size=3) for number in (1, 2, 3)]
    assert [text for page in pages for text in page] == found(vocabularies)
    last = search_vocabulary(vocabularies, page=99, size=3)
    assert (last.total, last.pages, last.number, last.first) == (8, 3, 3, 6)
    assert "7–8 of 8 tokens" in html(last)
    assert "<img" not in html(
        search_vocabulary(
            vocabularies,
        )
    )


def test_two_ids_for_the_same_bytes_are_one_token(data):
    tok = toklab.load(data / "vocabularies/mistral-v1.model")
    entry = search_vocabulary(tok, "A").entries[0]
    assert [held.spelling for held in entry.holders[0]] == ["<0x41>", "A"]
    assert toklab.overlap([tok, "bytes"]).pairs["shared"].tolist() == [256]


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        ("(", {"by": "regex"}, "not a valid regex"),
        ("(a|aa)+$", {"by": "regex", "seconds": 0.05}, "took more than 0.05 s"),
        ("((a{999}){999}){999}", {"by": "regex"}, "too large"),
        ("(?x)a{1 000 000 000}", {"by": "regex"}, "too large"),
        ("((?1)?)+x", {"by": "regex"}, "calls one of its own groups"),
        ("cat", {"by": "id"}, "'cat' is not an id"),
        ("1,000", {"by": "id"}, "A comma separates two ids"),
        ("", {"within": ["w"]}, "Unknown tokenizer 'w'"),
        ("", {"by": "name"}, "Unknown kind of search"),
    ],
)
def test_bad_queries(vocabularies, query, options, cause):
    with pytest.raises(ToklabError, match=cause):
        search_vocabulary(vocabularies, query, **options)


def test_tables_go_when_their_tokenizers_do():
    union = weakref.ref(union_of([engine_of(words("a")), engine_of(words("b"))]))
    gc.collect()
    assert union() is None


def ids_found(tok, query, by):
    page = search_vocabulary(tok, query, by=by, size=1000)
    return [entry.holders[0][0].id for entry in page.entries]


def test_a_comma_separates_ids(real):
    assert ids_found(real(GPT2), "13,198", "id") == [13, 198]
    assert ids_found(real(GPT2), "464,465", "id") == [464, 465]


def test_a_query_finds_the_spellings_on_screen(real):
    gpt2 = real(GPT2)
    vocabulary = engine_of(gpt2).backend.get_vocab()
    years = sorted(i for text, i in vocabulary.items() if re.fullmatch("Ġ[0-9]{4}", text))
    assert len(years) > 100
    assert ids_found(gpt2, "^Ġ[0-9]{4}$", "regex") == years
    assert ids_found(gpt2, "^ [0-9]{4}$", "regex") == years
    assert vocabulary["Ã©"] in ids_found(gpt2, "Ã©", "text")


@pytest.mark.slow
def test_filters_take_names_without_their_owners(real):
    pair = [real(GPT2), real(XLMR)]
    page = search_vocabulary(pair, within=["gpt2"], without=["xlm-roberta-base"])
    assert page.total == 32_676


def test_a_name_that_fits_two_tokenizers_is_refused():
    with pytest.raises(ToklabError, match="could be a/x or b/x"):
        search_vocabulary({"a/x": "bytes", "b/x": "bytes"}, within=["x"])


def test_ids_may_be_pasted_as_a_program_prints_them():
    pasted = "tensor([[ 3, 10]], device='cuda:0')"
    assert id_ranges(pasted) == id_ranges("array([3, 10], dtype=int32)") == [(3, 3), (10, 10)]
