"""Small GGUF files of every kind, and texts that tell pre-tokenizers apart."""

import functools
import json
import random
import struct

from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from tests.support.small import sentencepiece_model, trained
from toklab.tokenizer.formats.gguf.pre_tokenizers import PRE_TOKENIZERS

ATOMS = [
    *"the Cat IT x Zz é É e\u0301 ß Привет да क्षि ไก่ 猫 茶 ね カ 값 ㄅ م ǅ ａ".split(),  # noqa: SIM905
    *["'s", "'LL", "'re", "'", "1", "23", "4567", "４２", "½", "٣"],
    *".,!(/$~`|_…。，“€🦒\u200d[<\u200c",
    *(" ", " ", " ", "  ", "     ", "\n", "\n\n", "\r\n", "\t", "\u00a0", "\u3000", "\u2003"),
    *("\x04", "\x0b", "\x85", "<sentinel:1>", "IMGIMGABZ"),
]
SEPARATOR = "<|next|>"


def awkward(count, seed=0, longest=8):
    rng = random.Random(seed)
    return ["".join(rng.choices(ATOMS, k=rng.randint(1, longest))) for _ in range(count)]


def _packed(value, order):
    """A value's type number and its bytes."""
    if isinstance(value, str):
        return 8, struct.pack(f"{order}Q", len(value.encode())) + value.encode()
    if isinstance(value, bytes):
        return 9, struct.pack(f"{order}IQ", 0, len(value)) + value
    if isinstance(value, list):
        kinds = {str: 8, float: 6, int: 5}
        head = struct.pack(f"{order}IQ", kinds[type(value[0])], len(value))
        return 9, head + b"".join(_packed(item, order)[1] for item in value)
    kind, code = {bool: (7, "?"), int: (4, "I"), float: (6, "f")}[type(value)]
    return kind, struct.pack(order + code, value)


def gguf(values, order="<", **changes):
    """A file with no tensors. `changes` set `tokenizer.ggml.*` keys, and None removes one."""
    values = values | {f"tokenizer.ggml.{key}": value for key, value in changes.items()}
    values = {key: value for key, value in values.items() if value is not None}
    data = b"GGUF" + struct.pack(f"{order}IQQ", 3, 0, len(values))
    for key, value in values.items():
        kind, body = _packed(value, order)
        data += _packed(key, order)[1] + struct.pack(f"{order}I", kind) + body
    return data + bytes(-len(data) % 32)


def _header(model, tokens, types, **more):
    tokens, types = [*tokens, SEPARATOR, "<user>"], [*types, 3, 4]
    if "scores" in more:
        more["scores"] = [*more["scores"], 0.0, 0.0]
    own = {"model": model, "tokens": tokens, "token_type": types, **more}
    return {
        "general.architecture": "llama",
        "llama.context_length": 64,
        "llama.embedding_length": 8,
        "llama.block_count": 1,
        "tokenizer.chat_template": "{% for m in messages %}<user>{{ m.content }}{% endfor %}",
        **{f"tokenizer.ggml.{key}": value for key, value in own.items()},
    }


def _merging_everything(splitter, alphabet, normalizer=None):
    """Tokens and merges that join any two atoms, so that every split shows in the ids."""
    tok = Tokenizer(models.BPE())
    tok.pre_tokenizer, tok.normalizer = splitter, normalizer
    trainer = trainers.BpeTrainer(vocab_size=9000, initial_alphabet=alphabet, show_progress=False)
    tok.train_from_iterator([a + b for a in ATOMS for b in ATOMS], trainer)
    model = json.loads(tok.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), list(map(" ".join, model["merges"]))


@functools.cache
def byte_level():
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokens, merges = _merging_everything(splitter, splitter.alphabet())
    tokens += ["whole", "<bos>"]  # no merge makes `whole`
    types = [1] * (len(tokens) - 1) + [3]
    return _header("gpt2", tokens, types, merges=merges, pre="gpt-2", bos_token_id=len(tokens) - 1)


@functools.cache
def byte_fallback(space="▁"):
    tokens, merges = _merging_everything(None, [], normalizers.Replace(" ", space))
    tokens = ["<unk>", "<bos>", *(f"<0x{byte:02X}>" for byte in range(256)), *tokens]
    types = [3, 3] + [6] * 256 + [1] * (len(tokens) - 258)
    merges = [merge for merge in merges if merge.count(" ") == 1]  # a space parts the two tokens
    return _header("gemma4", tokens, types, merges=merges, unknown_token_id=0, bos_token_id=1)


def with_pre_tokenizer(name):
    """A file whose vocabulary is spelt as this pre-tokenizer expects."""
    pre = PRE_TOKENIZERS[name]
    header = byte_level() if pre.byte_level else byte_fallback(pre.space)
    return gguf(header, model="whitespace" if name == "whitespace" else "gpt2", pre=name)


@functools.cache
def word_pieces():
    vocab = trained("WordPiece").get_vocab()
    letters = sorted({*"".join(ATOMS).lower(), "ᄀ"} - vocab.keys() - {*" \n"})
    plain = [*sorted(vocab, key=vocab.get)[3:], *letters, *(f"##{letter}" for letter in letters)]
    tokens = [t[2:] if t.startswith("##") else f"▁{t}" for t in dict.fromkeys(plain)]
    ids = {"unknown_token_id": 0, "bos_token_id": 1, "seperator_token_id": 2}
    ids |= {"padding_token_id": 0, "cls_token_id": 1, "mask_token_id": 0}
    return _header("bert", ["[UNK]", "[CLS]", "[SEP]", *tokens], [3] * 3 + [1] * len(tokens), **ids)


@functools.cache
def scored(model):
    data = sentencepiece_model(
        "bpe" if model == "llama" else "unigram", byte_fallback=model == "llama"
    )
    proto = sentencepiece_model_pb2.ModelProto.FromString(data)
    more = {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "add_space_prefix": True}
    if model == "t5":
        more["precompiled_charsmap"] = proto.normalizer_spec.precompiled_charsmap
        more["remove_extra_whitespaces"] = True
    tokens, types = [p.piece for p in proto.pieces], [p.type for p in proto.pieces]
    return _header(model, tokens, types, scores=[p.score for p in proto.pieces], **more)


KINDS = {
    "gpt2": byte_level,
    "gemma4": byte_fallback,
    "bert": word_pieces,
    "llama": functools.partial(scored, "llama"),
    "t5": functools.partial(scored, "t5"),
}
