"""What a trainer would make of the columns beside a row's conversation."""

from collections.abc import Iterator, Mapping
from typing import Any

from toklab.conversations.checks.rendering import listed
from toklab.conversations.messages import Conversation, is_missing, media_parts, plain_data
from toklab.features.finetune.audit.encoding import Encoded

TOKEN_COLUMNS = frozenset(
    [
        *("input_ids", "labels", "attention_mask", "position_ids", "seq_lengths"),
        *("assistant_masks", "completion_mask"),
        *("prompt_ids", "completion_ids", "chosen_ids", "rejected_ids"),
        *("ref_logps", "ref_chosen_logps", "ref_rejected_logps"),
    ]
)
"""Columns that TRL makes from a conversation, and trusts if a row has them already."""

_FORM_COLUMNS = ("messages", "prompt", "completion", "chosen", "rejected")


def column_faults(
    cells: Mapping[Any, Any], conversation: Conversation, sequences: list[Encoded]
) -> Iterator[tuple[str, str]]:
    """The code and the detail of each fault."""
    if stale := _stale(cells, sequences):
        yield "stale-columns", stale
    if clashing := clashing_columns(cells, conversation):
        yield "column-clash", f"{listed(map(repr, clashing))} beside the conversation"
    if unread := [name for name in conversation.unread if name not in clashing]:
        yield "unread-field", f"The column {listed(map(repr, unread))} is not read."
    if mismatch := _image_mismatch(cells, conversation):
        yield "image-mismatch", mismatch


def clashing_columns(cells: Mapping[Any, Any], conversation: Conversation) -> list[str]:
    """TRL tells a row's form by its columns, and adds a plain completion's EOS to any `text`."""
    clashing = [name for name in conversation.unread if name in _FORM_COLUMNS]
    takes_eos = "text" in cells and not conversation.templated and conversation.rejected is None
    return [*clashing, "text"] if takes_eos else clashing


def _stale(cells: Mapping[Any, Any], sequences: list[Encoded]) -> str:
    """Ids and labels that are those of the conversation, as a repair writes them, are sound."""
    found = [name for name in cells if name in TOKEN_COLUMNS and not is_missing(cells[name])]
    if not found:
        return ""
    if "input_ids" not in found or len(sequences) != 1:
        return f"the trainer takes {listed(map(repr, found))} for its own"
    if plain_data(cells["input_ids"]) != sequences[0].ids:
        return "'input_ids' are not the ids of the conversation"
    if plain_data(cells.get("labels")) != sequences[0].labels():
        return "'labels' do not mark the assistant's tokens"
    return ""


def _image_mismatch(cells: Mapping[Any, Any], conversation: Conversation) -> str:
    """Trainers put the row's `images` in the places of its image parts, one for one."""
    images = cells.get("images")
    if not isinstance(images, list):
        return ""
    parts = [part for message in conversation.messages for part in media_parts(message)]
    places = sum(part["type"] == "image" and not part.get("image") for part in parts)
    if places and places != len(images):
        return f"{places} image part(s), and {len(images)} under 'images'"
    return ""
