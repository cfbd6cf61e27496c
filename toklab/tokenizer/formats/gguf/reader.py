"""The GGUF format: read a file, or the first part of a split one, and write a vocabulary."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import xxhash

from toklab.core import cache
from toklab.core.errors import ToklabError, capture_notices, notice
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.format import Format, Opened, Source, Writer, Written
from toklab.tokenizer.formats.gguf import ollama
from toklab.tokenizer.formats.gguf.header import MAGIC, header_bytes, read_header
from toklab.tokenizer.formats.gguf.vocabulary import Vocabulary
from toklab.tokenizer.parts import Parts

_PART = re.compile(r"-\d{5}(?=-of-\d{5}\.gguf$)", re.IGNORECASE)
_NO_VOCABULARY = re.compile("mmproj|imatrix|projector|lora|adapter", re.IGNORECASE)
_DRAFT_MODEL = re.compile("mtp|draft|eagle|dflash|dspark", re.IGNORECASE)  # shares the vocabulary
_QUANTISATION = re.compile(
    r"([-_.](UD-|i1-)?([IT]?Q\d|B?FP?\d|[MN][XV]FP\d|\d{5}-of)|\.gguf$).*", re.IGNORECASE
)
_CHUNK_BYTES = 2**20
_IN_A_FOLDER = "tokenizer.gguf"
_CACHE = "gguf-1"  # change it whenever a header would be read otherwise


def _read(source: Source) -> Opened:
    file = source.file.with_name(_first_part(source.file.name))
    if not file.exists():
        raise ToklabError(
            f"This is a later part of a split file. The vocabulary is in {file.name}: put that "
            "beside it."
        )
    with file.open("rb") as stream:
        # Parsing a large header takes longer than all else in a short command.
        key = stream.read(_CHUNK_BYTES) + bytes([ollama.is_blob(file)])
        size, digest, opened, notices = cache.load(_CACHE, key) or (0, None, None, ())
        if opened is None or _digest(stream, size) != digest:
            stream.seek(0)
            with capture_notices() as notices:
                opened = _parse(stream, file)
            size = stream.tell()
            if opened.engine.size >= cache.WORTH_CACHING and opened.engine.skeleton:
                cache.store(_CACHE, key, (size, _digest(stream, size), opened, notices))
    for message in notices:
        notice(message)
    return opened


def _digest(stream: BinaryIO, size: int) -> bytes:
    stream.seek(0)
    return xxhash.xxh3_128_digest(stream.read(size))


def _parse(stream: BinaryIO, file: Path) -> Opened:
    header = read_header(iter(partial(stream.read, _CHUNK_BYTES), b""))
    if ollama.is_blob(file) or ollama.has_own_architecture(header):
        header |= ollama.corrections(header)
    vocabulary = Vocabulary(header)
    return Opened(_engine(vocabulary), vocabulary.settings(), model_rows=len(vocabulary.tokens))


def _engine(vocabulary: Vocabulary) -> Engine:
    kind = vocabulary.model
    if kind in ("gpt2", "gemma4", "whitespace", "bert"):
        from toklab.tokenizer.formats.gguf.pipelines import read_bpe, read_word_pieces

        return read_word_pieces(vocabulary) if kind == "bert" else read_bpe(vocabulary)
    if kind in ("llama", "t5"):
        from toklab.tokenizer.formats.gguf.pieces import read_scored_bpe, read_unigram

        return read_unigram(vocabulary) if kind == "t5" else read_scored_bpe(vocabulary)
    raise ToklabError(
        f"Its vocabulary is of the kind {kind!r}, and toklab reads gpt2, gemma4, whitespace, bert, "
        "llama and t5. Load the model's own tokenizer files instead."
    )


def _first_part(name: str) -> str:
    return _PART.sub("-00001", name)


def _choose(names: Sequence[str]) -> str:
    """Every quantisation of a model holds the same vocabulary."""
    models = sorted({_first_part(name) for name in names if not _NO_VOCABULARY.search(name)})
    models = [name for name in models if not _DRAFT_MODEL.search(name)] or models
    by_model = {_model_name(name): name for name in reversed(models)}
    if len(by_model) > 1:
        examples = " and ".join(sorted(by_model.values())[:2])
        raise ToklabError(f"These GGUF files are of several models, as {examples}. Name one file.")
    return models[0] if models else _first_part(min(names))


def _model_name(file: str) -> str:
    return _QUANTISATION.sub("", file.rpartition("/")[2]).lower()


def _write(parts: Parts, file: Path) -> Written:
    from toklab.tokenizer.formats.gguf.writer import write

    return write(parts, file)


def _has_tensors(file: Path) -> bool:
    with file.open("rb") as stream:
        start = stream.read(16)  # the magic, the version and the number of tensors
    return start.startswith(MAGIC) and any(start[8:])


GGUF = Format(
    suffixes=[".gguf"],
    shipped=[_IN_A_FOLDER],
    sniff=lambda head: head.startswith(MAGIC) and b"\0" in head[:8],
    header=header_bytes,
    choose=_choose,
    read=_read,
    writer=Writer(
        name="gguf",
        write=_write,
        filename=_IN_A_FOLDER,
        holds_templates=True,
        holds_weights=_has_tensors,
    ),
)
