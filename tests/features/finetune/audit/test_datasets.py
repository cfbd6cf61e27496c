"""The audit of a chat data set."""

import json
import random
import statistics

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    ONE_TURN,
    TOOL,
    TWO_TURNS,
    codes,
    finding,
    jsonl,
    render,
    say,
)
from tests.support.resources import SMOL
from toklab.core.sharing import shareable

PICKY = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('No system role') }}"
    "{% elif m.role != 'developer' %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endif %}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def test_problems_are_reported_by_line_number(small, tmp_path):
    rows = [
        {"messages": ONE_TURN},
        None,
        {"messages": [say("system", "Hi"), *ONE_TURN]},
        {"messages": [say("user", "x" * 80), say("assistant", "cut off")]},
        {"messages": [say("user", "<|im_end|>"), say("assistant", "ok")]},
        {"messages": ASK},
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "y" * 80}]},
        {"messages": [say("developer", "Hi"), *ONE_TURN], "tools": [TOOL]},
        {"text": "not a conversation"},
    ]
    result = toklab.audit(small, jsonl(tmp_path, rows), template=PICKY, max_length=50)
    dataset = result.dataset
    assert {code: dataset.lines(code) for code, count in dataset.counts.items() if count} == {
        "template-refused": [3, 9],
        "nothing-trained": [4, 6],
        "message-dropped": [8],
        "tools-dropped": [8],
        "injected-special": [5],
        "over-length": [4, 7],
    }
    assert (dataset.rows, dataset.rendered, dataset.over_share) == (8, 6, 2 / 6)
    assert "lines 4, 6" in finding(result, "nothing-trained").message
    assert "No system role" in finding(result, "template-refused").example
    assert len(dataset.by_row) == 9
    assert toklab.load_result(result.to_json(quote=True)) == shareable(result, quote=True)


def test_with_a_data_set_a_mask_of_zeros_comes_first(small):
    first = toklab.audit(small, [ONE_TURN, ONE_TURN], template=PICKY).findings[0]
    assert (first.code, first.severity, first.repairable) == ("no-generation-tag", "warning", True)


def test_a_sound_data_set_adds_no_finding(small):
    result = toklab.audit(small, [ONE_TURN, TWO_TURNS], template="chatml", max_length=500)
    assert (result.findings, result.dataset.over_share) == ((), 0)


@pytest.mark.parametrize("side", ["right", "left"])
def test_lengths_and_truncation_agree_with_transformers(side, smol, upstream, template):
    dice, source = random.Random(4), template("qwen2_5_training")
    rows = [
        [
            say(role, "word " * dice.randint(1, 60))
            for role in ["user", "assistant"] * dice.randint(1, 2) + ["user"] * dice.randint(0, 1)
        ]
        for _ in range(150)
    ]
    tok = smol.with_settings(truncation_side=side)
    dataset = toklab.audit(tok, rows, template=source, max_length=48).dataset
    theirs = upstream(SMOL).apply_chat_template(
        rows, chat_template=source, return_assistant_tokens_mask=True
    )
    lengths = [len(ids) for ids in theirs["input_ids"]]
    kept = [mask[:48] if side == "right" else mask[-48:] for mask in theirs["assistant_masks"]]
    assert dataset.tokens == sum(lengths)
    assert dataset.trained_tokens == sum(map(sum, kept))
    assert [dataset.lengths[key] for key in ("min", "median", "max")] == [
        min(lengths),
        statistics.median_low(lengths),
        max(lengths),
    ]
    assert dataset.lines("over-length") == [n for n, size in enumerate(lengths, 1) if size > 48]
    assert (
        dataset.lines("nothing-trained") == [n for n, m in enumerate(kept, 1) if not any(m)] != []
    )
    for bar in dataset.histogram:
        assert bar.rows == sum(bar.low <= size <= bar.high for size in lengths)
        assert not bar.low <= 48 < bar.high
    assert sum(bar.rows for bar in dataset.histogram) == 150


@pytest.mark.slow
def test_a_derived_mask_counts_as_in_chat(smol):
    assert toklab.audit(smol, [TWO_TURNS]).dataset.trained_tokens == render(smol, TWO_TURNS).trained


def test_rows_without_a_sound_mask_are_named(small):
    source = "{% for m in messages %}{{ m.content }}{{ messages[0].content }}{% endfor %}"
    result = toklab.audit(small, [ONE_TURN], template=source)
    assert result.dataset.lines("no-mask") == [1]
    assert "nothing-trained" not in codes(result)


def test_the_maximum_length_defaults_to_the_tokenizers(small):
    tok = small.with_settings(model_max_length=20).with_chat_template("chatml")
    assert toklab.audit(tok, [ONE_TURN]).dataset.max_length == 20


@pytest.mark.parametrize(
    ("corpus", "options", "said"),
    [
        ([ONE_TURN], {}, "has no chat template"),
        (["a text"], {"template": "plain"}, "texts, not conversations"),
        ([ONE_TURN], {"template": "plain", "max_length": 0}, "above 0"),
        (None, {"max_length": 8}, "Name one"),
        ([ONE_TURN], {"template": "{% if %}"}, "syntax error"),
    ],
)
def test_bad_input_is_a_clear_error(corpus, options, said):
    with pytest.raises(toklab.ToklabError, match=said):
        toklab.audit("bytes", corpus, **options)


def test_an_unreadable_row_is_refused_by_line_and_the_rest_are_audited(small, tmp_path):
    file = jsonl(tmp_path, [{"messages": ONE_TURN}, {"messages": [*ASK, {"content": "Yes"}]}])
    file.write_text(file.read_text() + "{broken\n")
    for corpus in (file, toklab.read_corpus(file, skip_bad_rows=True)):
        dataset = toklab.audit(small, corpus, template="chatml").dataset
        assert (dataset.rows, dataset.rendered, dataset.lines("template-refused")) == (3, 1, [2, 3])
        assert dataset.problems[0].detail.startswith("message 1 has no 'role'")
    with pytest.raises(toklab.ToklabError, match=r"No row could be read.*line 1.*'question'"):
        toklab.audit(small, jsonl(tmp_path, [{"question": "a"}]), template="chatml")


def test_reasoning_that_is_dropped_from_earlier_turns_is_counted(small, template):
    field = [*ASK, say("assistant", "Yes.", reasoning_content="Thirsty.")]
    inline = [*ASK, say("assistant", "<think>\nThirsty.\n</think>\n\nNo.")]
    result = toklab.audit(small, [field, field * 3, inline, inline * 2], template=template("qwen3"))
    assert result.dataset.lines("reasoning-dropped") == [2, 4]
    assert "3 of 7 blocks" in finding(result, "reasoning-dropped").message


def test_each_candidate_length_says_what_it_loses(small):
    rows = [[say("user", "q" * n), say("assistant", "a" * (n % 90 + 1))] for n in range(600)]
    dataset = toklab.audit(small, rows, template="chatml", max_length=300).dataset
    masks = [render(small, row, "chatml").assistant_mask for row in rows[::50]]
    assert [(row.tokens, row.trained) for row in dataset.row_lengths[::50]] == [
        (len(mask), sum(mask)) for mask in masks
    ]
    assert list(dataset.by_length["line"][:1]) == [600]
    for cost in dataset.length_costs:
        # The template writes a line break after the stop token, which is not trained on.
        lost = [
            min(row.trained, max(row.tokens - 1 - cost.max_length, 0))
            for row in dataset.row_lengths
        ]
        assert cost.trained_tokens_lost == sum(lost)
        assert cost.rows_cut == sum(row.tokens > cost.max_length for row in dataset.row_lengths)
        assert cost.rows_emptied == sum(
            n == row.trained for n, row in zip(lost, dataset.row_lengths, strict=True)
        )
    assert list(dataset.by_max_length["max_length"]) == [192, 256, 300, 384, 512, 768]
    assert dataset.recommended_length == 768
    limited = small.with_settings(model_max_length=500)
    assert toklab.audit(limited, rows, template="chatml").dataset.recommended_length == 500


def test_chat_and_audit_read_a_row_alike(cli, tmp_path):
    turns = [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]
    file = jsonl(tmp_path, [{"system": "RULES", "conversations": turns}])
    shown = json.loads(cli("chat", file, "-t", "bytes", "--template", "plain", "--json").out)
    text = shown["renderings"][0]["text"]
    assert "RULES" in text
    assert toklab.audit("bytes", file, template="plain").dataset.tokens == len(text)
