"""A SentencePiece model as a `tokenizer.json`.

Like the library, the result runs its model over the whole text rather than word by word.
"""

import base64
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import Any

from tokenizers.normalizers import Precompiled

from toklab.core.errors import ToklabError
from toklab.tokenizer.formats.huggingface.merge_rules import last_merges
from toklab.tokenizer.formats.huggingface.specs import Spec, replace_step
from toklab.tokenizer.formats.prefix_space import REMOVE_FLAGS, flag_step

# tokenizers would match the text `<0x41>` to the byte piece; the library never does.
_NEVER_CHOSEN = -10_000.0
_APART = "\ufdd2"  # a noncharacter, which no table has a rule for
_EXTENDS_GRAPHEME = r"[\p{M}\p{Cf}\p{Sk}\n\u0e33\u0eb3\uff9e\uff9f]"
# NFC would compose or reorder after an accented letter, a ligature or a virama. The table does not.
_TAKES_NO_MARK = r"[\u00c0-\u024f\u1e00-\u1fff\ufb00-\ufb06\u094d\u09cd]"


def convert(proto: Any, model: str, markers: Mapping[int, str]) -> Spec:
    """`markers` are the special and added tokens, by id."""
    if model not in ("BPE", "Unigram") or proto.trainer_spec.treat_whitespace_as_suffix:
        raise ToklabError(
            "tokenizer.json can hold SentencePiece BPE and Unigram models that put the space "
            "before a word, and this one is of another kind. Keep using its .model file."
        )
    whole = sorted((p.piece for p in proto.pieces if p.type == p.USER_DEFINED), key=len)[::-1]
    apart = whole + (_unspelt(proto) if model == "Unigram" else [])
    keep_whole = {
        "type": "Split",
        "pattern": {"Regex": "|".join(map(re.escape, apart))},
        "behavior": "Isolated",
        "invert": False,
    }
    decoders: list[Spec] = [replace_step("String", "▁", " "), {"type": "Fuse"}]
    if proto.trainer_spec.byte_fallback:
        decoders.insert(1, {"type": "ByteFallback"})
    if proto.normalizer_spec.add_dummy_prefix:
        unknown = _unknown(proto)
        restarts = [text for number, text in markers.items() if number != unknown]
        decoders = [flag_step(restarts), *decoders, REMOVE_FLAGS]
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {
        "normalizer": {
            "type": "Sequence",
            "normalizers": _normalizers(proto.normalizer_spec, whole),
        },
        "pre_tokenizer": keep_whole if apart else None,
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": _pairs(proto, bool(whole)) if model == "BPE" else _unigram(proto),
    }


def _unspelt(proto: Any) -> list[str]:
    """The characters of `<0x41>` that no piece has. Even a hopeless score beats an unknown one."""
    if not proto.trainer_spec.byte_fallback:
        return []
    spelt = {c for p in proto.pieces if p.type in (p.NORMAL, p.USER_DEFINED) for c in p.piece}
    return sorted(set("<>x0123456789ABCDEF") - spelt)


def _normalizers(rules: Any, whole: list[str]) -> list[Spec]:
    found: list[Spec] = []
    if rules.precompiled_charsmap:
        table = base64.b64encode(rules.precompiled_charsmap).decode()
        # The library does not normalise user-defined pieces, so they pass as noncharacters.
        normalised = Precompiled(rules.precompiled_charsmap).normalize_str
        masks = {p: f"\ufdd0{n}\ufdd1" for n, p in enumerate(whole) if normalised(p) != p}
        found += [replace_step("String", piece, mask) for piece, mask in masks.items()]
        found += _table_steps(
            table, composes=len(normalised("e\u0301")) == 1 < len(normalised("q\u0301"))
        )
        found += [replace_step("String", mask, piece) for piece, mask in masks.items()]
    if rules.remove_extra_whitespaces:
        found += [replace_step("Regex", " {2,}", " "), replace_step("Regex", r"\A |[ ▁]+\z", "")]
    if rules.add_dummy_prefix:
        found.append({"type": "Prepend", "prepend": " "})
    if rules.escape_whitespaces:
        found.append(replace_step("String", " ", "▁"))
    return found


def _table_steps(table: str, composes: bool) -> list[Spec]:
    """Apply the normalisation table as the library does, to the longest match at each place.

    `Precompiled` looks up a short grapheme whole, and drops its marks if only its first character
    has a rule. It never composes a long one. So each mark is set apart and looked up alone, and
    then NFC composes those that the table would.
    """
    look_up = [
        replace_step("Regex", rf"(?<=[\s\S])(?={_EXTENDS_GRAPHEME})", _APART),
        {"type": "Precompiled", "precompiled_charsmap": table},
    ]
    if not composes:
        return [*look_up, replace_step("String", _APART, "")]
    return [
        replace_step("Regex", rf"(?<={_TAKES_NO_MARK})(?=\p{{M}})", _APART),  # set apart twice
        *look_up,
        replace_step("Regex", f"{_APART}(?=[{_composing()}])", ""),
        {"type": "NFC"},
        replace_step("String", _APART, ""),
    ]


@cache
def _composing() -> str:
    """The marks that NFC joins to a letter before them."""
    marks = set()
    for character in map(chr, range(0x12000)):
        codes = unicodedata.decomposition(character).split()
        if len(codes) == 2 and codes[0][0] != "<" and unicodedata.is_normalized("NFC", character):
            marks.add(chr(int(codes[1], 16)))
    return "".join(sorted(marks))


def _unknown(proto: Any) -> int:
    return next(n for n, piece in enumerate(proto.pieces) if piece.type == piece.UNKNOWN)


def _pairs(proto: Any, has_whole_pieces: bool) -> Spec:
    return {
        "type": "BPE",
        "vocab": {piece.piece: number for number, piece in enumerate(proto.pieces)},
        "merges": last_merges({p.piece: -p.score for p in proto.pieces if p.type == p.NORMAL}),
        "unk_token": proto.pieces[_unknown(proto)].piece,
        "fuse_unk": True,
        "byte_fallback": proto.trainer_spec.byte_fallback,
        "ignore_merges": has_whole_pieces,
    }


def _unigram(proto: Any) -> Spec:
    return {
        "type": "Unigram",
        "vocab": [
            [p.piece, p.score if p.type in (p.NORMAL, p.USER_DEFINED) else _NEVER_CHOSEN]
            for p in proto.pieces
        ],
        "unk_id": _unknown(proto),
        "byte_fallback": proto.trainer_spec.byte_fallback,
    }
