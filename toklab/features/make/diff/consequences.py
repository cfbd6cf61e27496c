"""A verdict in words, and what follows from it for the jobs that need two tokenizers to agree."""

from collections.abc import Iterator

from toklab.core.tokens import Kind
from toklab.display.text import counted, listed
from toklab.features.make.diff.result import RESERVED, Changes
from toklab.features.make.diff.tokens import TokenChange

_BY_VERDICT = {
    "identical": {
        "Speculative decoding": "A model with either can draft for a model with the other.",
        "Distillation": "Logits line up id by id, and tokenized data can be shared.",
        "GGUF": "A conversion that is right for one is right for the other.",
    },
    "same-ids": {
        "Speculative decoding": "A model with either can draft for a model with the other. Build "
        "the prompt, and stop, by the target's settings.",
        "Distillation": "Logits line up id by id. Tokenize once, with the teacher's settings.",
        "GGUF": "The vocabulary carries over, but the settings do not. Convert each from its own.",
    },
    "extends": {
        "Speculative decoding": "The first can draft for the second, but cannot read or propose "
        "the new tokens. An engine that asks for equal vocabularies refuses the pair.",
        "Distillation": "Logits line up on the old ids, and a teacher with the first has none for "
        "the new ones. Data that the first tokenized stays valid.",
        "GGUF": "Convert the second anew. The pre-tokenizer's name stays, though the converter "
        "may not recognise it if the new tokens change the ids of its test text.",
    },
    "same-vocabulary": {
        "Speculative decoding": "It runs, since the ids mean the same. The draft model reads cuts "
        "that it was not trained on, so fewer of its tokens may be accepted.",
        "Distillation": "Logits line up only where both models read the same ids. Tokenize once, "
        "with the teacher's tokenizer.",
        "GGUF": "A file names its pre-tokenizer and holds no custom pipeline, so the difference "
        "may be lost or refused. Compare the converted file with its source.",
    },
    "different": {
        "Speculative decoding": "Ids cannot be passed between them. It needs a method that goes "
        "through the text.",
        "Distillation": "Logits do not line up. Distil from generated text, or with a method made "
        "for two vocabularies.",
        "GGUF": "Neither's vocabulary can stand in for the other's. Convert each with its model.",
    },
}
_SHARED_IDS = {
    "Speculative decoding": "The ordinary tokens that both have keep their ids, so those can be "
    "passed between them. The others cannot, and an engine that asks for equal vocabularies "
    "refuses the pair.",
    "Distillation": "Logits line up on the ordinary tokens that both have, where both models read "
    "the same ids. Leave the others out.",
    "GGUF": _BY_VERDICT["different"]["GGUF"],
}
_RETYPED = {
    True: "Became control tokens, which decoding leaves out of a reply",
    False: "No longer control tokens, so they show in a reply",
}
_SETTINGS = {
    "special tokens": "",  # their number follows from the tokens that are named
    "chat_template": "the chat template",
    "around a text": "the tokens put around a text",
    "around a pair": "the tokens put around a pair of texts",
}
_NAMED = 5


def consequences(result: Changes) -> dict[str, str]:
    """What follows for each job."""
    if result.verdict == "different" and _ordinary_ids_agree(result):
        return _SHARED_IDS
    return _BY_VERDICT[str(result.verdict)]


def headline(result: Changes) -> str:
    """What the verdict means for these two, and the parts responsible."""
    pipeline = listed([f"the {part}" for part in result.responsible if part != "vocabulary"])
    if result.verdict == "identical" and not result.settings:
        return "A model would see no difference between them."
    if result.verdict in ("identical", "same-ids"):  # older results call both identical
        others = _beside_the_ids(result) or "their special tokens"
        return f"Text gets the same ids, but they differ in {others}."
    if result.verdict == "extends":
        new = counted(len(result.added), "token")
        others = _beside_the_ids(result)
        also = f" They also differ in {others}." if others else ""
        return f"The second keeps the first's ids and pipeline, and adds {new}.{also}"
    if result.verdict == "same-vocabulary":
        return f"The ids are the same tokens, but text is cut differently because of {pipeline}."
    if not (result.removed or result.moved):
        return f"The second keeps the first's ids and adds tokens, but also changes {pipeline}."
    also = f" Text is also cut differently, because of {pipeline}." if pipeline else ""
    return _about_the_vocabulary(result) + also


def retyped(result: Changes) -> Iterator[str]:
    """The tokens that became control tokens, or stopped being so, by name."""
    for is_special, change in _RETYPED.items():
        tokens = [each.text for each in result.retyped if (each.kind is Kind.SPECIAL) == is_special]
        if tokens:
            rest = len(tokens) - _NAMED
            names = listed(tokens[:_NAMED] + [f"{rest:,} more"] * (rest > 0))
            yield f"{change}: {names}."


def _beside_the_ids(result: Changes) -> str:
    names = [_SETTINGS.get(change.name, change.name) for change in result.settings]
    names = [name for name in names if name] + ["which tokens are special"] * bool(result.retyped)
    rest = len(names) - _NAMED
    return listed(names[:_NAMED] + [counted(rest, "more setting")] * (rest > 0))


def _about_the_vocabulary(result: Changes) -> str:
    agree = f"The first {result.shared_ids:,} ids agree"
    if all(RESERVED.fullmatch(change.text) for change in _changes(result)):
        return f"{agree}; only reserved names differ."
    if not (result.added or result.moved):
        return "The vocabulary differs: the second lacks some of the first's tokens, and adds none."
    if all(map(_is_marker, _changes(result))):
        return "The vocabulary differs in its special tokens alone. Every other token keeps its id."
    if result.shared_ids > (result.vocab_size_before or 0) / 2:
        return f"{agree}. After that, the same id does not always stand for the same token."
    return "The vocabulary differs: the same id does not always stand for the same token."


def _changes(result: Changes) -> tuple[TokenChange, ...]:
    return (*result.added, *result.removed, *result.moved)


def _is_marker(change: TokenChange) -> bool:
    return change.kind is Kind.SPECIAL or bool(RESERVED.fullmatch(change.text))


def _ordinary_ids_agree(result: Changes) -> bool:
    """Whether only special and reserved tokens have moved, or have lost their id to another."""
    if not all(map(_is_marker, result.moved)):
        return False
    changes = _changes(result)
    taken = {change.new_id for change in changes}
    reused = {change.old_id for change in changes if change.old_id is not None} & taken
    unused = {change.old_id for change in result.removed if RESERVED.fullmatch(change.text)}
    unused |= {change.new_id for change in result.added if RESERVED.fullmatch(change.text)}
    clashing = reused - unused  # no text takes a reserved id, so it is free for any token
    return all(_is_marker(c) for c in changes if clashing & {c.old_id, c.new_id})
