"""`.tiktoken` files, and the Fish Speech folder layout around one."""

import base64
import binascii
import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.files import read_bytes, read_json, read_unicode
from toklab.tokenizer.engine import MAX_ID
from toklab.tokenizer.formats.huggingface.specs import check_id

RANKS, SPECIALS, PATTERN = "tokenizer.tiktoken", "special_tokens.json", "tiktoken_pattern.json"
_FORMAT_VERSION = 1


def looks_like_ranks(head: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s", head) is not None


def read_ranks(path: Path) -> dict[bytes, int]:
    """Read the file itself: tiktoken's reader caches by path and returns stale ranks."""
    text = read_unicode(path)
    with suppress(ValueError):
        ranks = parse_ranks(text.encode())
        if len(ranks) == len(text.strip().splitlines()):
            return ranks
    return _read_line_by_line(path, text)


def parse_ranks(data: bytes) -> dict[bytes, int]:
    """The ranks of a sound file, in bulk. A ValueError means that it is not sound."""
    fields = data.split()
    pieces = map(partial(binascii.a2b_base64, strict_mode=True), fields[::2])
    return dict(zip(pieces, map(int, fields[1::2]), strict=True))


def _read_line_by_line(path: Path, text: str) -> dict[bytes, int]:
    """Slower, but it can skip blank lines and name the line at fault."""
    ranks: dict[bytes, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            encoded, rank = line.split()
            piece = base64.b64decode(encoded, validate=True)
            if piece in ranks:
                raise ToklabError(f"{path.name}, line {number}: {piece!r} is listed twice.")
            ranks[piece] = int(rank)
        except ValueError as error:
            raise ToklabError(
                f"{path.name}, line {number}: expected a base64 token, a space and a rank, but "
                f"found {line[:60]!r}."
            ) from error
    return ranks


def check_ranks(ranks: Mapping[bytes, int]) -> None:
    """Refuse what tiktoken would panic on, now or when encoding."""
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise ToklabError(
            f"The ranks lack {len(missing)} of the 256 single bytes, first 0x{missing[0]:02X}, so "
            "some text cannot be encoded. Is the file complete?"
        )
    used = set(ranks.values())
    if min(used) < 0 or max(used) > MAX_ID:
        for piece, rank in ranks.items():
            check_id(piece, rank)
    if len(used) < len(ranks):
        owners: dict[int, bytes] = {}
        for piece, rank in ranks.items():
            if owners.setdefault(rank, piece) != piece:
                raise ToklabError(
                    f"The duplicate rank {rank} is given to both {owners[rank]!r} and {piece!r}. "
                    "Give each token a rank of its own."
                )


def write_layout(
    folder: Path,
    ranks: Mapping[bytes, int],
    pattern: str,
    special_tokens: Mapping[str, int],
    added_tokens: Mapping[str, int],
) -> None:
    """Write Fish Speech's two files, and ours with what they leave out, beside tokenizer.json."""
    ordered = sorted(ranks.items(), key=lambda item: item[1])
    (folder / RANKS).write_bytes(
        b"".join(b"%s %d\n" % (base64.b64encode(p), r) for p, r in ordered)
    )
    ours = {
        "format_version": _FORMAT_VERSION,
        "pattern": pattern,
        "ranks": len(ranks),
        "added_tokens": added_tokens,
        "tokenizer_json_sha256": _digest(folder / "tokenizer.json"),
    }
    for name, content in [(SPECIALS, special_tokens), (PATTERN, ours)]:
        text = json.dumps(content, indent=2, ensure_ascii=False)
        (folder / name).write_text(text, encoding="utf-8")


def stored_details(folder: Path) -> dict[str, Any]:
    """What `write_layout` stored; empty for a folder that another tool wrote."""
    if not (folder / PATTERN).is_file():
        return {}
    details = read_json(folder / PATTERN)
    if not isinstance(details, dict) or details.get("format_version") != _FORMAT_VERSION:
        raise ToklabError(f"{PATTERN} is not in format {_FORMAT_VERSION}. Upgrade toklab.")
    return details


def stored_special_tokens(folder: Path) -> dict[str, int]:
    special = read_json(folder / SPECIALS) if (folder / SPECIALS).is_file() else {}
    if not isinstance(special, dict):
        raise ToklabError(f"{SPECIALS} must map each special token to its id.")
    return special


def check_complete(folder: Path, stored: Mapping[str, Any], count: int) -> None:
    """Refuse a saved rank file that has lost lines. What is left of it would still encode."""
    saved = stored.get("ranks")
    if saved is None and is_current(folder):  # the first release did not store the count
        spec = read_json(folder / "tokenizer.json")
        added = {entry["id"] for entry in spec["added_tokens"]}
        saved = len(set(spec["model"]["vocab"].values()) - added)
    if saved is not None and count < saved:
        raise ToklabError(
            f"{RANKS} is cut short: it has {count:,} of the {saved:,} ranks that were saved. Copy "
            "or download it again, or load the tokenizer.json beside it."
        )


def is_current(folder: Path) -> bool:
    """Whether the ranks still say what tokenizer.json says: another tool may have resaved that."""
    stored = stored_details(folder).get("tokenizer_json_sha256")
    converted = folder / "tokenizer.json"
    return converted.is_file() and stored == _digest(converted)


def _digest(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
