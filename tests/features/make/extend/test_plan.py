import unicodedata

import pytest
from hypothesis import given

import toklab
from tests.support.resources import SMOL
from tests.support.small import small, texts
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.reachability import unreachable_ids

HINDI = [document.text for document in toklab.udhr(["Hindi"])]
LEARN, HELD = HINDI[:24], HINDI[24:]


def tokens(tok, documents):
    return sum(map(len, engine_of(tok).encode_batch(documents)))


@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize("family", ["BPE", "tiktoken", "sp-bpe"])
@pytest.mark.parametrize("join_marks", [False, True])
def test_each_point_is_a_real_extension_of_that_size(family, join_marks):
    base = small(family)
    plan = toklab.plan_extension(
        base, LEARN, held_out=HELD, sizes=[10, 90], join_marks=join_marks, width=64
    )
    real = [toklab.extend(base, LEARN, new_tokens=n, join_marks=join_marks) for n in (10, 90)]
    assert plan.table.tokens.tolist() == [tokens(tok, HELD) for tok in (base, *real)]
    assert plan.table.parameters.tolist() == [0, 640, 5760]
    assert plan.floor <= plan.points[-1].tokens


def test_the_floor_is_the_number_of_pre_tokens_and_the_page_says_how_to_lift_it():
    base = small("BPE")
    plan = toklab.plan_extension(base, LEARN, held_out=HELD)
    cut = engine_of(base).backend.pre_tokenizer.pre_tokenize_str
    assert plan.floor == sum(len(cut(text)) for text in HELD)
    assert plan.floor_with_join_marks < plan.floor / 2
    assert plan.exhausted
    reopened = toklab.load_result(plan.to_json())
    assert reopened == plan
    assert f"the floor would be {plan.floor_with_join_marks:,}" in reopened.to_html()


def test_held_out_languages_that_are_not_learnt_do_not_dilute_the_saving():
    alone = toklab.plan_extension("bytes", {"hi": LEARN}, held_out=HELD, sizes=[50])
    mixed = {"hi": HELD, "en": ["Tea for two. " * 500]}
    assert (
        toklab.plan_extension("bytes", {"hi": LEARN}, held_out=mixed, sizes=[50]).points
        == alone.points
    )


def test_a_held_out_file_of_another_name_gives_one_figure(cli, tmp_path):
    (tmp_path / "held").mkdir()
    for language, name in (("German", "held/test.txt"), ("English", "held/other.txt")):
        texts = [document.text.replace("\n", " ") for document in toklab.udhr(language)]
        (tmp_path / name).write_text("\n".join(texts[24:]), encoding="utf-8")
        (tmp_path / f"{language}.txt").write_text("\n".join(texts[:24]), encoding="utf-8")
    options = ["--held-out", tmp_path / "held", "--new-tokens", 64, "-o", tmp_path / "out"]
    run = cli("extend", tmp_path / "German.txt", "-t", "bytes", *options)
    held = (tmp_path / "held/test.txt").read_text(encoding="utf-8").splitlines()
    saved = 1 - tokens(toklab.load(tmp_path / "out"), held) / len("".join(held).encode())
    assert run.out.startswith(f"With 64 new tokens, held-out test needs {saved:.1%} fewer tokens.")
    assert f"64 save {saved:.1%}" in " ".join(run.out.split())


def test_at_the_floor_the_advice_is_to_join_marks_and_not_to_give_more_text():
    with pytest.warns(toklab.ToklabWarning, match="at the floor.*join_marks") as caught:
        toklab.extend(small("BPE"), HINDI * 2)
    assert "Give more text" not in str(caught[0].message)


def test_a_few_lines_learnt_by_heart_are_not_said_to_be_enough():
    with pytest.warns(toklab.ToklabWarning, match="sets a floor") as caught:
        toklab.extend(small("BPE"), HINDI[:3], min_frequency=1)
    assert "more text would not help" not in str(caught[0].message)


def test_joining_marks_where_they_are_joined_already_is_said():
    base = toklab.train(["a b"], model="bpe")
    with pytest.warns(toklab.ToklabWarning, match="changes nothing in the pattern"):
        toklab.extend(base, HINDI, new_tokens=5, join_marks=True)


@pytest.fixture(scope="module", params=["BPE", "tiktoken"])
def joined(request):
    base = small(request.param)
    return base, toklab.extend(base, HINDI, new_tokens=200, join_marks=True)


@given(text=texts)
def test_text_without_marks_is_cut_as_before_and_nothing_is_lost(joined, text):
    base, tok = joined
    assert tok.decode(tok.encode(text)) == text
    plain = "".join(c for c in text if c < "\u0800" and unicodedata.category(c)[0] != "M")
    assert tok.encode(plain) == base.encode(plain)


def test_a_word_with_vowel_signs_becomes_one_token(joined):
    _, tok = joined
    assert len(tok.encode(" अधिकार")) == 1
    assert unreachable_ids(engine_of(tok)) == []


@pytest.mark.slow
def test_smollm2_on_hindi(real, data, tmp_path):
    base, learn = real(SMOL), data / "flores/dev/hin_Deva.txt"
    hindi, english = (
        (data / f"flores/devtest/{name}.txt").read_text(encoding="utf-8").splitlines()
        for name in ("hin_Deva", "eng_Latn")
    )
    plan = toklab.plan_extension(base, learn, held_out=hindi)
    assert (plan.points[0].tokens, plan.points[-1].tokens, plan.floor) == (142_979, 86_650, 85_302)
    assert plan.width == 576
    tok = toklab.extend(base, learn, new_tokens=2000, join_marks=True)
    assert tokens(tok, hindi) < 55_000
    # One English line has two zero-width spaces in a row, a pair that the Hindi teaches.
    changed = [line for line in english if tok.encode(line) != base.encode(line)]
    assert changed == [line for line in english if "\u200b\u200b" in line]
    tok.save(tmp_path / "out")
    from transformers import AutoTokenizer

    saved = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert saved(hindi)["input_ids"] == engine_of(tok).encode_batch(hindi)


def test_a_pattern_that_llama_cpp_lacks_is_said_when_the_tokenizer_is_made(cli, tmp_path):
    with pytest.warns(toklab.ToklabWarning, match="built into llama.cpp"):
        toklab.extend(small("BPE"), HINDI, new_tokens=20, join_marks=True)
    options = ["--model", "bpe", "--vocab-size", 300, "--pattern", r"\w+|.", "--no-measure"]
    assert "llama-cpp-pre-tokenizer" in cli("train", "-l", "en", *options, "-o", tmp_path / "a").out
