"""Choose the ids of tokens that are added to a `tokenizer.json`."""

from collections.abc import Iterable
from typing import Any

from toklab.core.errors import ToklabError
from toklab.tokenizer.formats.huggingface import specs


def entries_with(engine: Any, wanted: Iterable[specs.Spec]) -> dict[str, specs.Spec]:
    """The engine's `added_tokens` and the `wanted` ones, by their text."""
    entries = {
        token.content: {"id": token_id, **token.__getstate__()}
        for token_id, token in engine.added.items()
    }
    taken, next_id = set(engine.added), engine.size
    for entry in wanted:
        flags = dict(entry)
        content, special = flags.pop("content"), flags.pop("special")
        asked = flags.pop("id", None)
        if content in entries:
            entries[content]["special"] |= bool(special)
            continue
        token_id = _id_in_model(engine, content)
        if token_id is None:
            token_id = next_id if asked is None else asked
            specs.check_id(content, token_id)
            if token_id in taken or engine.arrays.spelling(token_id) is not None:
                raise ToklabError(
                    f"{content!r} is listed with id {token_id}, which another token has. "
                    "Correct the id."
                )
        taken.add(token_id)
        next_id = max(next_id, token_id + 1)
        entries[content] = specs.added_entry(content, token_id, special, **flags)
    return entries


def _id_in_model(engine: Any, content: str) -> int | None:
    """The library gives an added token the id of a model token that is spelt the same."""
    token_id = engine.token_id(content)
    if token_id is not None and engine.notation.byte_level:
        piece = engine.piece(token_id)
        if piece != content.encode():
            raise ToklabError(
                f"{content!r} cannot be added: this byte-level vocabulary already uses that "
                f"spelling for the bytes {piece!r} (id {token_id}), and tokenizer.json cannot "
                "hold both. Leave it out, or learn it as a merge with toklab.extend."
            )
    return token_id
