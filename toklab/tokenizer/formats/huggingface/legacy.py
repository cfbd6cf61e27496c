"""Folders from before `tokenizer.json`, whose pipeline is implied rather than stored."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from toklab.core.errors import ToklabError, native_failures
from toklab.core.files import read_json, read_unicode
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.settings import ROLE_NAME
from toklab.tokenizer.transformers_api import transformers

_GPT2_LIKE = {None, "GPT2", "gpt2"}
_ROBERTA_LIKE = {"Roberta", "roberta", "Bart", "bart"}
_BERT_LIKE = {None, "Bert", "bert", "DistilBert", "distilbert", "Electra", "electra"}
_SENTENCEPIECE_WRAPPERS = {"t5", "debertav2", "albert", "xlnet", "bigbird", "pegasus", "rembert"}
_KEPT = {
    "tokenizer_class",
    "added_tokens_decoder",
    "additional_special_tokens",
    "extra_special_tokens",
}


def named_class(config: Config) -> str | None:
    """The transformers class or model type that the folder names."""
    name = config.class_name or config.model.get("model_type")
    return str(name).removesuffix("Fast").removesuffix("Tokenizer") if name else None


def wraps_sentencepiece(file: Path, config: Config) -> bool:
    """Whether the folder's class gives other ids or special tokens than its SentencePiece file.

    The fairseq models shift every id, T5 appends its sentinels in reverse, ALBERT lowercases, and
    DeBERTa-v3 adds [MASK] and a frame.
    """
    name = named_class(config)
    if file.name == "sentencepiece.bpe.model":
        return name is not None
    return str(name).lower().replace("-", "").replace("_", "") in _SENTENCEPIECE_WRAPPERS


def read_byte_pairs(folder: Path, config: Config) -> HuggingFaceEngine:
    """`vocab.json` with `merges.txt`."""
    vocab = read_json(folder / "vocab.json")
    if not isinstance(vocab, dict):
        raise ToklabError("vocab.json must map each token to its id.")
    for token, token_id in vocab.items():
        specs.check_id(token, token_id)
    if not (folder / "merges.txt").is_file():
        raise _without_merges(vocab, config)
    if named_class(config) not in _GPT2_LIKE | _ROBERTA_LIKE:
        return through_transformers(folder, ["vocab.json", "merges.txt"])
    if sum(token.endswith(("</w>", "@@")) for token in vocab) > len(vocab) / 10:
        raise ToklabError(
            "vocab.json is not byte-level, and nothing says how it splits text. Put the model's "
            "tokenizer_config.json beside it."
        )
    merges = []
    for number, line in enumerate(_lines(folder / "merges.txt"), 1):
        pair = tuple(line.split())
        if pair and not line.startswith("#version"):
            if len(pair) != 2 or not all(part in vocab for part in (*pair, "".join(pair))):
                raise ToklabError(
                    f"merges.txt, line {number}: {line[:60]!r} is not two tokens of vocab.json "
                    "that join into a third. Do the two files belong together?"
                )
            merges.append((pair[0], pair[1]))
    built = Tokenizer(models.BPE(vocab, merges))
    spaced = bool(config.values.get("add_prefix_space"))
    built.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=spaced)
    built.decoder = decoders.ByteLevel()
    if named_class(config) in _ROBERTA_LIKE and {"<s>", "</s>"} <= vocab.keys():
        ends = ("</s>", vocab["</s>"]), ("<s>", vocab["<s>"])
        built.post_processor = processors.RobertaProcessing(*ends, add_prefix_space=spaced)
    else:
        roles = config.roles(vocab.__contains__)
        ids = vocab | {e["content"]: e["id"] for e in config.entries(roles) if "id" in e}
        bos, eos = (text if text in ids else None for text in config.frame(roles))
        # What `add_bos_token` and `add_eos_token` ask for, as in OPT.
        if framing := specs.frame_processor(bos, eos, ids):
            spec = json.loads(built.to_str()) | {"post_processor": framing}
            return HuggingFaceEngine.from_json(specs.dump(spec))
    return HuggingFaceEngine.from_json(built.to_str())


def _without_merges(vocab: dict[str, int], config: Config) -> ToklabError:
    characters = sum(len(token) == 1 for token in vocab)
    if "CTC" in str(config.class_name) or characters > len(vocab) / 2:
        return ToklabError(
            f"vocab.json is an alphabet of {len(vocab):,} symbols for speech recognition, as in "
            "wav2vec2: every character is one token. toklab does not read those."
        )
    owner = f" for {config.class_name}" if config.class_name else ""
    return ToklabError(
        f"vocab.json lists {len(vocab):,} tokens{owner}, but there is no merges.txt to say how "
        "text is cut into them. If it is a BPE vocabulary, put its merges.txt beside it."
    )


def read_word_pieces(file: Path, config: Config) -> HuggingFaceEngine:
    """`vocab.txt`, a token a line."""
    if named_class(config) not in _BERT_LIKE:
        return through_transformers(file.parent, [file.name])
    vocab = {line.rstrip(): number for number, line in enumerate(_lines(file))}
    roles = config.roles(vocab.__contains__)
    unknown = roles.get("unk_token", "[UNK]")
    if unknown not in vocab:
        raise ToklabError(
            f"{file.name} is not a WordPiece vocabulary: it has no line {unknown}. To measure "
            "text, give it as the corpus rather than as a tokenizer."
        )
    # transformers lowercases unless told not to, which would ruin a cased vocabulary.
    cased = any(token.istitle() and token.isalpha() and token.isascii() for token in vocab)
    built = Tokenizer(models.WordPiece(vocab, unk_token=unknown))
    built.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=config.values.get("tokenize_chinese_chars", True),
        strip_accents=config.values.get("strip_accents"),
        lowercase=config.values.get("do_lower_case", not cased),
    )
    built.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    built.decoder = decoders.WordPiece()
    sep, first = roles.get("sep_token", "[SEP]"), roles.get("cls_token", "[CLS]")
    if sep in vocab and first in vocab:
        built.post_processor = processors.BertProcessing((sep, vocab[sep]), (first, vocab[first]))
    return HuggingFaceEngine.from_json(built.to_str())


def _lines(file: Path) -> list[str]:
    """Split at line feeds only: vocabularies hold U+2028 and its kin as tokens."""
    text = read_unicode(file).rstrip("\r\n")
    return text.split("\n" if "\n" in text else "\r")


def through_transformers(folder: Path, files: Sequence[str]) -> HuggingFaceEngine:
    """The pipeline that the folder's own transformers class builds."""
    opened = auto_tokenizer(folder, files)
    if not hasattr(opened, "backend_tokenizer"):
        raise ToklabError(
            f"{type(opened).__name__} is written in Python and has no tokenizer.json form, so "
            "toklab cannot trace its tokens. Use a version of the tokenizer that has that file."
        )
    return HuggingFaceEngine.from_json(opened.backend_tokenizer.to_str())


def auto_tokenizer(folder: Path, files: Sequence[str]) -> Any:
    """What `AutoTokenizer` makes of a folder that nobody vouches for.

    It gets a copy of the vocabulary `files`, and of the configuration without the keys that name
    code or other files.
    """
    config = Config(folder)
    kept = {
        key: value
        for key, value in config.values.items()
        if key in _KEPT or ROLE_NAME.fullmatch(key) or isinstance(value, bool | int | None)
    }
    with tempfile.TemporaryDirectory() as scratch, native_failures("transformers cannot open it"):
        copy = Path(scratch)
        for name in (*files, "added_tokens.json"):
            if (folder / name).is_file():
                shutil.copyfile(folder / name, copy / name)
        (copy / "tokenizer_config.json").write_text(json.dumps(kept))
        if model_type := config.model.get("model_type"):
            (copy / "config.json").write_text(json.dumps({"model_type": model_type}))
        return transformers().AutoTokenizer.from_pretrained(
            copy, trust_remote_code=False, local_files_only=True
        )
