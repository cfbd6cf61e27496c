"""The decoder, the post-processor's ids and BOS."""

import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

import toklab
from tests.conversations.samples import ASK, CHATML, TEXTS, byte_bpe, codes
from tests.support.small import trained as small_trained

TEXT = "the cat sat on a mat"
CORPUS = [*TEXTS, "the ferry leaves unseasonably early"]


def trained(model, pre_tokenizer, trainer):
    raw = Tokenizer(model)
    raw.pre_tokenizer = pre_tokenizer
    raw.train_from_iterator(CORPUS, trainer)
    return raw


def word_piece():
    trainer = trainers.WordPieceTrainer(vocab_size=45, special_tokens=["?"], show_progress=False)
    return trained(models.WordPiece(unk_token="?"), pre_tokenizers.Whitespace(), trainer)


def suffixed():
    trainer = trainers.BpeTrainer(end_of_word_suffix="</w>", show_progress=False)
    return trained(models.BPE(end_of_word_suffix="</w>"), pre_tokenizers.Whitespace(), trainer)


def byte_fallback():
    trainer = trainers.BpeTrainer(show_progress=False)
    raw = trained(models.BPE(byte_fallback=True), pre_tokenizers.Metaspace(), trainer)
    spec = json.loads(raw.to_str())
    vocabulary = spec["model"]["vocab"]
    vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    return Tokenizer.from_str(json.dumps(spec))


@pytest.mark.parametrize(
    ("make", "decoder", "text"),
    [
        (byte_bpe, None, "café\nau lait"),
        (byte_bpe, decoders.Metaspace(), TEXT),
        (byte_bpe, decoders.Replace("Ġ", " "), "café\nau lait"),
        (byte_fallback, None, "a café"),
        (byte_fallback, decoders.Metaspace(), "a café"),
        (word_piece, None, "the ferry leaves early"),
        (word_piece, decoders.Sequence([decoders.Replace("##", ""), decoders.Fuse()]), TEXT),
        (word_piece, decoders.ByteLevel(), TEXT),
        (suffixed, None, TEXT),
    ],
)
def test_the_decoder_is_set(make, decoder, text):
    raw = make()
    raw.decoder = decoder
    ids = raw.encode(text).ids
    assert raw.decode(ids) != text
    assert "missing-decoder" in codes(toklab.audit(raw))
    result = toklab.repair(raw)
    saved = result.tokenizer.to_transformers()
    assert (saved.encode(text), saved.decode(ids)) == (ids, text)
    assert "missing-decoder" not in codes(result)


def framed(processor):
    raw = byte_bpe()
    raw.add_special_tokens(["<s>", "</s>", "<pad>", "<|im_start|>", "<|im_end|>"])
    raw.post_processor = processor(raw)
    return toklab.load(raw).add_special_tokens(bos_token="<s>", pad_token="<pad>")


def opening(text, token_id):
    return processors.TemplateProcessing(single=f"{text} $A", special_tokens=[(text, token_id)])


@pytest.mark.parametrize(
    "processor",
    [
        opening("<s>", 9000),
        processors.Sequence([processors.ByteLevel(), opening("<s>", 5)]),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 0)),
    ],
)
def test_the_post_processor_gets_the_vocabularys_ids(processor):
    tok = framed(lambda raw: processor)
    result = toklab.repair(tok)
    assert result.tokenizer.to_transformers().encode(TEXT)[0] == tok.special_tokens["<s>"]
    assert "post-processor-id" not in codes(result)


def test_a_token_that_the_vocabulary_lacks_has_no_right_id():
    result = toklab.repair(framed(lambda raw: opening("[CLS]", 101)))
    assert "post-processor-id" in codes(result)
    assert result.changes == ()


@pytest.fixture
def base():
    return framed(lambda raw: opening("<s>", raw.token_to_id("<s>")))


def test_a_new_template_gets_bos_once(base):
    for result in (
        toklab.repair(base, template=CHATML),
        toklab.repair(base.with_chat_template(CHATML)),
    ):
        text = result.tokenizer.to_transformers().apply_chat_template(ASK, tokenize=False)
        assert text == "<s><|im_start|>user\nTea?<|im_end|>\n"
        assert "+<s>" in result.text_diff
        assert "missing-bos" not in codes(result)
        assert not any("Earlier turns" in change.detail for change in result.changes)
        assert toklab.repair(result.tokenizer).changes == ()


def test_a_models_own_template_keeps_its_text(base):
    shipped = base.to_transformers()
    shipped.chat_template = CHATML
    result = toklab.repair(shipped)
    assert (result.text_diff, "missing-bos" in codes(result)) == ("", True)


def test_a_template_that_sometimes_writes_bos_is_left_alone(base):
    template = "{% if messages[0].role == 'developer' %}{{ bos_token }}{% endif %}" + CHATML
    assert toklab.repair(base, template=template).text_diff == ""


def test_a_unigram_model_gets_the_id_of_its_unknown_token():
    spec = json.loads(small_trained("Unigram").to_str())
    right, spec["model"]["unk_id"] = spec["model"]["unk_id"], 40
    tok = toklab.load(Tokenizer.from_str(json.dumps(spec))).add_special_tokens(unk_token="<unk>")
    assert "unknown-token-id" in codes(toklab.audit(tok))
    result = toklab.repair(tok)
    assert result.tokenizer.to_transformers().encode("🦒")[-1] == right
    assert "unknown-token-id" not in codes(result)


def test_an_added_token_is_listed_with_the_id_that_it_encodes_to(tmp_path):
    raw = byte_bpe()
    raw.add_special_tokens(["<pad>", "<sep>"])
    spec = json.loads(raw.to_str())
    spec["added_tokens"][1]["id"] = 5
    file = tmp_path / "tokenizer.json"
    file.write_text(json.dumps(spec))
    assert "duplicate-id" in codes(toklab.audit(file))
    toklab.repair(file).save(tmp_path / "ready")
    assert "duplicate-id" not in codes(toklab.audit(tmp_path / "ready"))
    ids = Tokenizer.from_file(str(file)).encode("a<sep>").ids
    assert toklab.load(tmp_path / "ready").encode("a<sep>") == ids


@pytest.mark.parametrize(
    ("source", "prompt"),
    [
        (CHATML.partition("{% if")[0], "<|im_start|>assistant\n"),
        (CHATML.partition("{% if")[0] + "\n", "<|im_start|>assistant\n"),
        (
            "{% for m in messages %}{{ m.role }}'s: {{ m.content }}{{ eos_token }}{% endfor %}",
            "assistant's:",
        ),
    ],
)
def test_a_template_gets_the_generation_prompt_that_it_lacks(source, prompt, small):
    result = toklab.repair(small, template=source)
    apply = result.tokenizer.to_transformers().apply_chat_template
    before = apply(ASK, chat_template=source, tokenize=False)
    assert apply(ASK, tokenize=False) == before
    assert apply(ASK, tokenize=False, add_generation_prompt=True) == before + prompt
    assert "generation-prompt-ignored" not in codes(result)
    assert toklab.repair(result.tokenizer).changes == ()


def test_a_prompt_that_would_not_lead_to_the_reply_is_not_added(small):
    result = toklab.repair(small, template=CHATML.partition("{% if")[0] + "The end.")
    assert "add_generation_prompt" not in result.tokenizer.chat_template
