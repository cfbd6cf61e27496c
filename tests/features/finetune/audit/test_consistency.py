"""The tokenizer against itself, its template, and the model's files beside it."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import AddedToken, normalizers, processors

import toklab
from tests.conversations.samples import ASK, CHATML, ONE_TURN, byte_bpe, codes, finding, render, say
from tests.support.resources import BERT, GPT2


def chat_bpe(*flagged):
    raw = byte_bpe()
    raw.add_special_tokens(["<s>", "<pad>", "<|im_start|>", *(flagged or ["<|im_end|>"])])
    return raw


def with_roles(raw):
    return toklab.load(raw).add_special_tokens(
        bos_token="<s>", eos_token="<|im_end|>", pad_token="<pad>"
    )


@pytest.fixture
def model(tmp_path):
    """`model(config, generation)` is a folder with a sound ChatML tokenizer and those files."""
    raw = chat_bpe()
    raw.save(str(tmp_path / "tokenizer.json"))
    roles = {"bos_token": "<s>", "eos_token": "<|im_end|>", "pad_token": "<pad>"}
    ids = {f"{role}_id": raw.token_to_id(text) for role, text in roles.items()}

    def write(config=(), generation=None, **settings):
        tokenizer = {"tokenizer_class": "PreTrainedTokenizerFast", "chat_template": CHATML}
        files = {
            "tokenizer_config.json": tokenizer | roles | settings,
            "config.json": {"model_type": "llama", "vocab_size": 320, **ids, **dict(config)},
            "generation_config.json": ids if generation is None else generation,
        }
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content))
        return tmp_path

    write.ids, write.size = ids, raw.get_vocab_size()
    return write


def grave(source, **options):
    return {each.code for each in toklab.audit(source, **options).at_least("warning")}


def test_a_sound_model_is_quiet(model):
    assert grave(model()) == set()


def test_a_token_beyond_the_models_rows(model):
    result = toklab.audit(model({"vocab_size": model.size - 1}))
    assert f"<|im_end|> (id {model.size - 1})" in finding(result, "beyond-model-rows").message
    nested = {"vocab_size": None, "text_config": {"vocab_size": 256}}
    assert "beyond-model-rows" in grave(model(nested))


def test_the_weights_give_the_rows_where_the_config_does_not(model):
    folder = model({"vocab_size": None})
    rows = np.random.default_rng(0).normal(size=(model.size - 1, 8)).astype("f4")
    save_file({"model.embed_tokens.weight": rows}, folder / "model.safetensors")
    assert "beyond-model-rows" in grave(folder)


@pytest.mark.parametrize(
    "config", [{"bos_token_id": 1}, {"pad_token_id": -1}, {"image_token_index": 40}]
)
def test_a_special_id_that_disagrees(config, model):
    assert next(iter(config)) in finding(toklab.audit(model(config)), "special-id-mismatch").message


def test_stop_tokens_against_the_generation_config(model):
    bos, end = model.ids["bos_token_id"], model.ids["eos_token_id"]
    other_eos = {"config": {"eos_token_id": bos}, "eos_token": "<s>"}
    unlisted = model(generation={"eos_token_id": bos}, **other_eos)
    assert grave(unlisted) == {"stop-not-configured", "stop-not-eos"}
    assert grave(model(generation={"eos_token_id": [bos, end]}, **other_eos)) == set()


def test_ids_that_have_a_meaning_by_position(model):
    whisper = toklab.load("bytes").add_special_tokens(["<|notimestamps|>", "<|0.00|>"])
    assert grave(whisper) == set()
    added = toklab.audit(whisper.add_special_tokens(["<|xx|>"]))
    assert "<|xx|>" in finding(added, "positional-id").message
    clip = model({"model_type": "clip", "text_config": {"eos_token_id": 2, "vocab_size": 320}})
    assert grave(clip) == set()
    assert "positional-id" in grave(toklab.load(clip).add_tokens(["<cat-toy>"]))


def test_untrained_markers_where_the_weights_are_at_hand(model):
    folder = model()
    rows = np.random.default_rng(0).normal(size=(320, 64)).astype("f4")
    save_file({"model.embed_tokens.weight": rows}, folder / "model.safetensors")
    assert grave(folder) == set()
    rows[[model.ids["eos_token_id"], model.ids["pad_token_id"]]] = 0
    save_file({"model.embed_tokens.weight": rows}, folder / "model.safetensors")
    result = toklab.audit(folder)
    assert "markers <|im_end|>." in finding(result, "untrained-marker").message
    assert "<pad>" in finding(result, "untrained-pad").message


@pytest.mark.parametrize("wrong", [0, 9000])
def test_a_post_processor_with_a_stale_id(wrong):
    raw = chat_bpe()
    right = raw.token_to_id("<s>")
    for token_id in (wrong, right):
        for processor in (
            processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", token_id)]),
            processors.Sequence([processors.BertProcessing(("<s>", right), ("<s>", token_id))]),
        ):
            raw.post_processor = processor
            assert ("post-processor-id" in grave(raw)) == (token_id == wrong)


def test_a_missing_decoder():
    raw = byte_bpe()
    raw.decoder = None
    assert "Ġ" in finding(toklab.audit(raw), "missing-decoder").example


def test_a_marker_that_is_not_matched_after_a_word():
    tok = with_roles(chat_bpe(AddedToken("<|im_end|>", single_word=True, special=True)))
    row = [say("user", "Tea"), say("assistant", "Yes")]
    assert "marker-not-matched" in codes(render(tok, row, "chatml"))
    assert toklab.audit(tok, [row], template="chatml").dataset.lines("marker-not-matched") == [1]
    assert "marker-not-matched" in grave(tok)
    assert toklab.repair(tok, template="chatml").findings == ()


def test_whitespace_that_a_marker_swallows():
    tok = with_roles(chat_bpe(AddedToken("<|im_end|>", rstrip=True, special=True)))
    assert "whitespace" in finding(render(tok, ONE_TURN, "chatml"), "text-changed").message
    assert toklab.audit(tok, [ONE_TURN], template="chatml").dataset.lines("text-changed") == [1]


@pytest.mark.slow
def test_text_that_the_tokenizer_changes(real, data):
    assert "text-changed" in codes(render(real(BERT), ONE_TURN, "plain"))
    mistral = toklab.load(data / "vocabularies/mistral-v1.model")
    assert "text-changed" not in codes(render(mistral, ONE_TURN * 2, "{{ bos_token }}" + CHATML))


def test_a_template_that_omits_bos():
    raw = chat_bpe()
    special = [("<s>", raw.token_to_id("<s>"))]
    raw.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=special)
    assert "missing-bos" in codes(render(with_roles(raw), ASK, CHATML))
    assert "missing-bos" not in codes(render(with_roles(raw), ASK, "{{ bos_token }}" + CHATML))


def test_a_template_that_ignores_the_generation_prompt(small):
    loop = CHATML.partition("{% if")[0]
    never = finding(render(small, ASK, loop), "generation-prompt-ignored")
    always = finding(render(small, ASK, loop + "<|im_start|>assistant\n\n"), never.code)
    assert ("opens no" in never.message, "every conversation" in always.message) == (True, True)
    headless = (
        "{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
        "{% else %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
    )
    assert never.code not in codes(render(small, ASK, headless))


@pytest.mark.slow
def test_a_pad_token_is_asked_for_only_with_a_template(real):
    assert grave(real(GPT2)) == set()
    assert grave(real(GPT2), template="plain") == {"no-pad-token"}


@pytest.mark.slow
def test_chat_says_when_autotokenizer_gives_this_conversation_other_ids(smol):
    found = finding(render(smol, [say("user", "List:\n\n1. tea")]), "loader-mismatch")
    assert "33 of them, where tokenizer.json gives these 32" in found.message
    assert "loader-mismatch" not in codes(render(smol, ASK))


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ("m.content | e", "content-mangled"),
        ("m.content | replace('\\n\\n', '\\n')", "content-mangled"),
        ("m.content | truncate(255)", "message-dropped"),
        ("m.content | trim", None),
    ],
)
def test_a_template_that_mangles_code_is_caught_without_rows(model, written, code):
    assert grave(model(), template=CHATML.replace("m.content", written)) == {code} - {None}


def test_whitespace_that_only_code_has_must_survive():
    raw = chat_bpe()
    raw.normalizer = normalizers.Replace("\t", " ")
    assert grave(with_roles(raw), template=CHATML) == {"text-changed"}


def test_faults_that_only_a_system_message_draws_out(model):
    without = "messages[0].role != 'system'"
    unprompted = CHATML.replace(
        "if add_generation_prompt", f"if add_generation_prompt and {without}"
    )
    assert grave(model(), template=unprompted) == {"generation-prompt-ignored"}
    marked = f"{{% if not ({without}) %}}<|rules|>{{% endif %}}{CHATML}"
    assert grave(model(), template=marked) == {"split-marker"}

    raw = chat_bpe()
    bos = [("<s>", raw.token_to_id("<s>"))]
    raw.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=bos)
    template = f"{{% if {without} %}}<s>{{% endif %}}{CHATML}"
    assert "missing-bos" in grave(with_roles(raw), template=template)


def test_a_reply_after_a_tools_result_may_need_no_prompt(small, template):
    assert "generation-prompt-ignored" not in grave(small, template=template("deepseekv3"))


def test_a_config_that_changes_how_markers_are_matched(model):
    flagged = {"content": "<|im_end|>", "special": True, "single_word": True, "normalized": False}
    listed = {model.ids["eos_token_id"]: flagged}
    for settings in ({"split_special_tokens": True}, {"added_tokens_decoder": listed}):
        found = finding(toklab.audit(model(**settings)), "loader-mismatch")
        assert (found.severity, "tokenizer_config.json" in found.remedy) == ("warning", True)


def test_rows_under_another_key_of_the_config(model):
    folder = model({"vocab_size": None, "llm_config": {"vocab_size": 256}})
    assert "beyond-model-rows" in grave(folder)
    assert toklab.repair(folder).resize_to == model.size


def test_ids_that_a_repair_cannot_set_remain(model):
    suppressing = model.ids | {"suppress_tokens": [model.ids["eos_token_id"]]}
    for files in ({"config": {"image_token_id": 9000}}, {"generation": suppressing}):
        assert grave(model(**files)) == {"special-id-mismatch"}
        assert "special-id-mismatch" in codes(toklab.repair(model(**files)))


def test_a_post_processor_that_adds_bos_twice():
    raw = chat_bpe()
    bos = [("<s>", raw.token_to_id("<s>"))]
    raw.post_processor = processors.TemplateProcessing(single="<s> <s> $A", special_tokens=bos)
    assert grave(with_roles(raw)) == {"double-bos"}


def test_weights_with_fewer_rows_than_the_config_states(model):
    folder = model()
    rows = np.random.default_rng(0).normal(size=(model.size - 1, 8)).astype("f4")
    save_file({"model.embed_tokens.weight": rows}, folder / "model.safetensors")
    assert "the weights have" in finding(toklab.audit(folder), "beyond-model-rows").example
    assert toklab.repair(folder).resize_to == model.size
    save_file({"patch.embeddings.weight": rows[:16]}, folder / "model.safetensors")
    assert grave(folder) == set()


def test_what_saving_mends_does_not_remain_where_nothing_else_changes(model):
    folder = model({"pad_token_id": 1}, chat_template=None)
    assert grave(folder) == {"special-id-mismatch"}
    assert codes(toklab.repair(folder)) == {"no-chat-template"}


def test_a_config_that_asks_for_bos(model):
    folder = model(add_bos_token=True)
    assert "add_bos_token" in finding(toklab.audit(folder), "missing-bos").example
    assert "missing-bos" not in grave(folder, template="{{ bos_token }}" + CHATML)
    assert "+<s>" in toklab.repair(folder, template=CHATML).text_diff
    assert grave(model(add_bos_token=False)) == set()


def test_an_eos_that_only_the_config_keeps_from_matching(model):
    flagged = {"content": "<|im_end|>", "special": True, "single_word": True, "normalized": False}
    folder = model(added_tokens_decoder={model.ids["eos_token_id"]: flagged})
    assert "single_word" in finding(toklab.audit(folder), "marker-not-matched").message
    assert "marker-not-matched" not in codes(toklab.repair(folder))


def test_a_separator_that_is_not_matched_after_a_word():
    raw = chat_bpe(AddedToken("[SEP]", single_word=True, special=True))
    tok = toklab.load(raw).add_special_tokens(sep_token="[SEP]")
    assert "marker-not-matched" in grave(tok)
    assert "marker-not-matched" not in codes(toklab.repair(tok))


@pytest.mark.parametrize(("opening", "is_stale"), [("<bos>", True), ("<|transcribe|>", False)])
def test_a_post_processor_that_adds_a_former_bos(opening, is_stale):
    raw = chat_bpe("<|im_end|>", opening)
    special = [(opening, raw.token_to_id(opening))]
    raw.post_processor = processors.TemplateProcessing(f"{opening} $A", special_tokens=special)
    assert ("post-processor-id" in grave(with_roles(raw))) == is_stale
    repaired = toklab.repair(with_roles(raw)).tokenizer
    first = repaired.to_transformers()("a")["input_ids"][0]
    assert repaired.decode([first]) == (repaired.roles["bos_token"] if is_stale else opening)


def test_a_generation_prompt_the_wrong_way_round(small):
    inverted = CHATML.replace("if add_generation", "if not add_generation")
    found = finding(toklab.audit(small, template=inverted), "generation-prompt-ignored")
    assert "only when add_generation_prompt is false" in found.message
