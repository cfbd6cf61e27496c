"""Read the split points of a `tokenizer.json` from its pipeline. An unknown step means none."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from toklab.tokenizer.formats.huggingface.spellings import (
    BYTE_LETTERS,
    IN_UTF8,
    read_bytes,
    spell_bytes,
)
from toklab.tokenizer.formats.prefix_space import FLAG, REMOVE_FLAGS
from toklab.tokenizer.splitting import patterns
from toklab.tokenizer.splitting.split_points import (
    LAST_SPACE,
    LINE_START,
    SEPARATORS,
    SPACES,
    STOPS,
    SplitPoints,
    Step,
    fragile_characters,
    joins_lines,
    normalised_form,
    preceding,
    punctuation_outside,
    solid,
    split_before,
)

_LOCAL_NORMALIZERS = {
    "NFC",
    "NFD",
    "NFKC",
    "NFKD",
    "Lowercase",
    "StripAccents",
    "BertNormalizer",
    "Nmt",
    "Precompiled",
    "Prepend",
    "Strip",
}
_KEEP_BLANKS = _LOCAL_NORMALIZERS - {"Prepend", "Strip"}
_MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
# These only add cuts, after digits or around line ends, whatever the words beside them are.
_LOCAL_CUTS = {
    (patterns.THOUSANDS, "MergedWithPrevious", False),
    (patterns.LINES, "Isolated", False),
}
_LOCAL_DECODERS = {"ByteLevel", "Metaspace", "WordPiece", "ByteFallback", "Fuse"}


def is_local_decoder(step: Step) -> bool:
    """Whether a decoder's output for a word is the same whatever words surround it."""
    if step["type"] == "Replace":
        is_flag = step == REMOVE_FLAGS or step["content"] == FLAG  # acts only after added tokens
        return is_flag or len(step["pattern"].get("String", "")) == 1
    if step["type"] == "Strip":
        return not step["stop"]
    return step["type"] in _LOCAL_DECODERS


def find_split_points(engine: Any) -> SplitPoints | None:
    normalizers, added = engine.stages["normalizer"], engine.added.values()
    if not all(map(_is_local, normalizers)):
        return None
    normalize = engine.skeleton.normalizer.normalize_str if normalizers else str
    markers = [form for token in added for form in (token.content, normalize(token.content))]
    found = _after_words(engine, normalize, markers)
    if found is None or any(token.rstrip for token in added):
        return found
    if any(token.single_word and not token.content.isalnum() for token in added):
        return found
    return found.with_blanks(_in_blanks(engine), markers)


def _in_blanks(engine: Any) -> frozenset[str]:
    """Where the usual pipelines split whitespace, added tokens aside."""
    normalizers, splitters = engine.stages["normalizer"], engine.stages["pre_tokenizer"]
    kinds = {step["type"] for step in normalizers}
    only_at_spaces = all(step.get("pattern") == {"String": " "} for step in splitters)
    is_like_gemma = normalizers == [_MARK_SPACES] and only_at_spaces  # only its model splits
    if is_like_gemma and _merges_locally(engine, "\n"):
        return frozenset(() if joins_lines(engine.arrays.spellings()) else [LINE_START])
    if splitters and splitters[0]["type"] in SEPARATORS and kinds <= _KEEP_BLANKS:
        return frozenset([LAST_SPACE])
    match splitters:
        case [{"type": "ByteLevel", "use_regex": True, "add_prefix_space": False}]:
            pattern = patterns.GPT2
        case [
            {"pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "use_regex": False, "add_prefix_space": False},
        ]:
            pass
        case _:
            return frozenset()
    known = patterns.understand(pattern)
    return known.in_blanks if known and kinds <= {"NFC", "NFKC"} else frozenset()


def _after_words(
    engine: Any, normalize: Callable[[str], str], markers: list[str]
) -> SplitPoints | None:
    """The split points before the space or stop that follows a word."""
    normalizers, splitters = engine.stages["normalizer"], engine.stages["pre_tokenizer"]
    endings: set[str] = set()
    images: dict[str, str] = {}

    def splits(character: str, after_letter: bool) -> bool:
        image = normalised_form(normalize, character)
        split, spelt = _follow(splitters, image, after_letter)
        if not split and spelt and character in " \n" and _merges_locally(engine, spelt):
            endings.update(_merged_before(engine, spelt))
            split = True
        elif not split and spelt == character and character in never_merged:
            split = True
        if split:
            images[character] = image
        return split

    kinds = {step["type"] for step in normalizers}
    added = engine.added.values()
    # A replacement could turn the letter before the punctuation into more punctuation.
    replaced = {step["pattern"].get("String") for step in normalizers if step["type"] == "Replace"}
    punctuation = punctuation_outside(markers) if replaced <= {" "} else ""
    never_merged = _never_merged(engine, punctuation) if kinds <= {"Replace", "Prepend"} else ""
    spaces = "".join(c for c in SPACES if splits(c, after_letter=False))
    stops = "".join(c for c in STOPS + punctuation if splits(c, after_letter=True))
    if not images:
        return None
    separates = bool(splitters) and splitters[0]["type"] in SEPARATORS
    prefixes = any(s["type"] == "Metaspace" or s.get("add_prefix_space") for s in splitters)
    restarts = bool(kinds & {"Prepend", "Strip"}) or (prefixes and not separates)
    for token in added:
        forms = {token.content}
        if token.normalized:
            forms.add(normalize(token.content) or token.content)
        if token.single_word and any(f[0] in [*images, *images.values()] for f in forms):
            return None
        endings |= preceding([*images, *images.values()], forms)
        if restarts or token.rstrip:
            endings |= {form[-1] for form in forms}
    if not normalizers or (separates and not endings and not kinds & {"Prepend", "Replace"}):
        return split_before(spaces, stops, endings)
    endings |= {s["pattern"].get("String", " ")[-1] for s in normalizers if s["type"] == "Replace"}
    return split_before(
        spaces, stops, fragile_characters(normalize, endings, "Precompiled" in kinds)
    )


def _is_local(normalizer: Step) -> bool:
    """Whether a normalizer's output for a word is the same whatever words surround it."""
    if normalizer.get("type") != "Replace":
        return normalizer.get("type") in _LOCAL_NORMALIZERS
    literal = normalizer["pattern"].get("String")
    if literal is None:
        if normalizer["pattern"]["Regex"] in (patterns.BEFORE_A_MARK, patterns.AFTER_DECOMPOSING):
            return True
        matches_spaces = normalizer["pattern"]["Regex"] in (" {2,}", r"\s+")
        return matches_spaces and normalizer["content"] in (" ", "▁")
    return len(literal) == 1 or bool(re.fullmatch("[`'\"]+", literal))


def _follow(splitters: list[Step], image: str, after_letter: bool) -> tuple[bool, str]:
    """Whether the pre-tokenizers split before `image`; if none touches it, its final spelling."""
    blank = bool(image) and image in SPACES
    stop = after_letter and bool(image) and unicodedata.category(image)[0] == "P"
    for step in splitters:
        kind = step.get("type")
        pattern = step.get("pattern", {})
        if kind in SEPARATORS:
            if blank or (stop and kind != "WhitespaceSplit"):
                return True, image
        elif kind == "Metaspace":
            if image not in (" ", step["replacement"]) or step["replacement"] != "▁":
                return False, ""
            image, blank = "▁", False
            if step.get("split", True):
                return True, image
        elif kind == "ByteLevel":
            unprefixed = image == " " or not step.get("add_prefix_space")
            if step.get("use_regex", True):
                return unprefixed and (blank or stop), ""
            is_last = step is splitters[-1] and not step.get("add_prefix_space")
            return False, spell_bytes(image.encode()) if is_last else ""
        elif kind == "Split" and "Regex" in pattern:
            known = patterns.understand(pattern["Regex"])
            manner = (step["behavior"], step.get("invert", False))
            if (pattern["Regex"], *manner) in _LOCAL_CUTS:
                continue
            if not known or manner not in (("Isolated", False), ("Removed", True)):
                return False, ""
            joined = known.joins_line_ends and image in "\r\n" and not after_letter
            joined |= known.joins_punctuation and stop and image.isascii()
            if joined or not (blank or stop) or (not known.complete and manner[1]):
                return False, ""
            if known.complete and (blank or known.splits_punctuation):
                return True, image
        elif kind == "Split":
            if pattern["String"] != " " or image == " " or step.get("invert"):
                return False, ""
        elif kind == "Punctuation":
            if step.get("behavior", "Isolated") not in ("Isolated", "Contiguous", "Removed"):
                return False, ""
        elif kind != "Digits":
            return False, ""
    return False, image


def _merged_before(engine: Any, spelt: str) -> set[str]:
    """The characters that some token joins to `spelt`."""
    symbols = preceding(spelt, engine.arrays.spellings())
    if not engine.notation.byte_level:
        return symbols
    last_bytes = {read_bytes(symbol)[-1] for symbol in symbols}
    return {character for character in solid() if character.encode()[-1] in last_bytes}


def _never_merged(engine: Any, marks: str) -> str:
    """Those marks that a model with no pre-tokens joins to no letter or digit before them."""
    splitters = engine.stages["pre_tokenizer"]
    marks = "".join(mark for mark in marks if _follow(splitters, mark, True) == (False, mark))
    if not marks or engine.notation.byte_level or not engine.notation.byte_fallback:
        return ""
    after_a_letter = re.compile(f"(?<=[0-9A-Za-z一-鿿])[{re.escape(marks)}]")
    merged = set(after_a_letter.findall("\0".join(engine.arrays.spellings())))
    return "".join(set(marks) - merged) if _merges_locally(engine, marks[0]) else ""


def _merges_locally(engine: Any, character: str) -> bool:
    """Whether the model is a BPE that joins two characters only if some token holds both."""
    model = engine.outline["model"]

    def has(*spellings: str) -> bool:
        return None not in map(engine.arrays.id_of, spellings)

    marks_ends = ("continuing_subword_prefix", "end_of_word_suffix", "ignore_merges")
    if engine.model != "BPE" or any(model.get(option) for option in marks_ends):
        return False
    if engine.notation.byte_level:
        return has(*(BYTE_LETTERS[byte] for byte in IN_UTF8))
    if model.get("byte_fallback") and has(*(f"<0x{n:02X}>" for n in range(256))):
        return True
    return bool(model.get("unk_token")) and has(character)
