"""Read `tokenizer.json`, and the older files that it replaced."""

import re

from toklab.core.files import read_bytes, read_unicode
from toklab.tokenizer.formats.configuring import configured
from toklab.tokenizer.formats.format import Format, Opened, Source
from toklab.tokenizer.formats.huggingface import legacy
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine

_FIRST_KEY = re.compile(
    rb'(\xef\xbb\xbf)?\s*\{\s*"(version|truncation|padding|added_tokens|normalizer|pre_tokenizer'
    rb'|post_processor|decoder|model)"\s*:\s*[^\d\s]'
)


def _read_json(source: Source) -> Opened:
    data = read_bytes(source.file)
    # The usual file is UTF-8 with no byte order mark, and is too large to decode for nothing.
    text = data if data.startswith(b"{") else read_unicode(source.file)
    return configured(HuggingFaceEngine.from_json(text, source.file), source.config)


def _read_byte_pairs(source: Source) -> Opened:
    return configured(legacy.read_byte_pairs(source.file.parent, source.config), source.config)


def _read_word_pieces(source: Source) -> Opened:
    return configured(legacy.read_word_pieces(source.file, source.config), source.config)


TOKENIZER_JSON = Format(
    filenames=["tokenizer.json"], suffixes=[".json"], sniff=_FIRST_KEY.match, read=_read_json
)
BYTE_PAIRS = Format(filenames=["vocab.json"], needs=["merges.txt"], read=_read_byte_pairs)
WORD_PIECES = Format(filenames=["vocab.txt"], suffixes=[".txt"], read=_read_word_pieces)
