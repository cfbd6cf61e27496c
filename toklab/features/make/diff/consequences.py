"""A verdict in words, and what follows from it for the jobs that need two tokenizers to agree."""

from toklab.core.tokens import Kind
from toklab.display.text import counted
from toklab.features.make.diff.result import Changes, TokenChange
from toklab.features.measure.compare.verdict import listed

_BY_VERDICT = {
    "identical": {
        "Speculative decoding": "A model with either can draft for a model with the other.",
        "Distillation": "Logits line up id by id, and tokenized data can be shared.",
        "GGUF": "A conversion that is right for one is right for the other, but for the settings.",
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


def consequences(result: Changes) -> dict[str, str]:
    """What follows for each job."""
    if result.verdict == "different" and _ordinary_ids_agree(result):
        return _SHARED_IDS
    return _BY_VERDICT[str(result.verdict)]


def headline(result: Changes) -> str:
    """What the verdict means for these two, and the parts responsible."""
    tried = f" No difference showed on {result.texts_tried:,} texts." if result.texts_tried else ""
    pipeline = listed([f"the {part}" for part in result.responsible if part != "vocabulary"])
    if result.verdict == "identical":
        settings = " Only the settings differ." if result.settings else ""
        return f"They give the same ids.{tried}{settings}"
    if result.verdict == "extends":
        new = counted(len(result.added), "token")
        return f"The second keeps the first's ids and pipeline, and adds {new}."
    if result.verdict == "same-vocabulary":
        return f"The ids are the same tokens, but text is cut differently because of {pipeline}."
    if pipeline:
        return f"The second keeps the first's ids and adds tokens, but also changes {pipeline}."
    if result.removed and not (result.added or result.moved):
        return "The vocabulary differs: the second lacks some of the first's tokens, and adds none."
    if all(change.kind is Kind.SPECIAL for change in _changes(result)):
        return "The vocabulary differs in its special tokens alone. Every other token keeps its id."
    return "The vocabulary differs: the same id does not always stand for the same token."


def _changes(result: Changes) -> tuple[TokenChange, ...]:
    return (*result.added, *result.removed, *result.moved)


def _ordinary_ids_agree(result: Changes) -> bool:
    """Whether only special tokens have moved, or taken or given up the id of another token."""
    changes = _changes(result)
    given_up = {change.old_id for change in changes if change.old_id is not None}
    reused = given_up & {change.new_id for change in changes}
    clashing = [change for change in changes if reused & {change.old_id, change.new_id}]
    return all(change.kind is Kind.SPECIAL for change in (*result.moved, *clashing))
