"""What forbids a merge, and what a person should know about one that went ahead."""

from collections.abc import Collection, Iterator, Mapping

from toklab.conversations.checks.rendering import listed
from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.core.messages import Message, Option
from toklab.corpus import udhr
from toklab.tokenizer.formats.huggingface.spellings import Notation
from toklab.tokenizer.formats.huggingface.vocabulary import Draft
from toklab.tokenizer.internals import engine_of, origin_of
from toklab.tokenizer.reachability import unreachable_ids
from toklab.tokenizer.tokenizer import Tokenizer

REMEDY = Message(
    "Keep one tokenizer, and give it the other's tokens with ",
    Option("add_tokens", cli="toklab add-tokens"),
    ".",
)
_EXTEND = Option("extend", python="toklab.extend", cli="toklab extend")
_BASE = Option("source", python="source='base'", cli="--source base")
_UNION = Option("source", python="source='union'", cli="--source union")


def check_families(name: str, draft: Draft, other_name: str, other: Draft) -> None:
    if draft.kind != other.kind:
        raise ToklabError(
            f"{name} is {draft.kind} and {other_name} is {other.kind}. They cut text by different "
            f"rules, so the tokens of one are not produced by the other. ",
            REMEDY,
        )
    if _spelling(draft.notation) != _spelling(other.notation):
        raise ToklabError(
            f"{name} writes its tokens as {_spelling(draft.notation)}, and {other_name} as "
            f"{_spelling(other.notation)}. Their pieces do not fit together. ",
            REMEDY,
        )


def of_input(tok: Tokenizer, draft: Draft, unused: list[str]) -> Iterator[Finding]:
    if unused:
        yield Finding(
            "unused-token",
            "info",
            f"{tok.name} lists {len(unused):,} token(s) beyond the {origin_of(tok).model_rows:,} "
            f"rows of its model, and they were not taken from it: {listed(map(repr, unused))}.",
            remedy="If the model does use them, correct vocab_size in its config.json.",
        )
    if draft.kind == "BPE" and not draft.merges and tok.model != "bytes":
        yield Finding(
            "no-merges",
            "warning",
            f"{tok.name} is a BPE model with no merges, so it encodes text a character at a time.",
            remedy="That suits a test fixture. For real text, merge trained tokenizers.",
        )


def of_union(name: str, draft: Draft, other_name: str, other: Draft) -> Iterator[Finding]:
    """Call it before `draft` takes the other's tokens."""
    pieces = [token for token in other.vocab if token not in draft and token not in other.added]
    if pieces and draft.kind == "Unigram":
        raise ToklabError(
            f"{other_name} has {len(pieces):,} Unigram pieces that {name} lacks. Their scores come "
            "from another training and cannot be weighed against the base's, so a union would cut "
            f"text as neither model has seen it. ",
            REMEDY,
        )
    stages = {"normalizer": "normalises", "pre_tokenizer": "splits"}
    differing = [verb for key, verb in stages.items() if draft.spec.get(key) != other.spec.get(key)]
    if differing:
        yield Finding(
            "pipeline-differs",
            "warning" if pieces else "info",
            f"{other_name} {' and '.join(differing)} text with other settings than {name}, whose "
            "settings the union keeps. That model may meet token sequences it was not trained on.",
            remedy="Make the model that matters most the base.",
        )


def of_result(start: Tokenizer, merged: Tokenizer, unused: Collection[int]) -> Iterator[Finding]:
    old, new = engine_of(start), engine_of(merged)
    lost = unreachable_ids(new)
    if lost:
        kept = set(old.ids).difference(unused)
        already = set(lost if new is old else unreachable_ids(old)).intersection(kept)
        fresh = [token_id for token_id in lost if token_id not in kept]
        broken = len(lost) - len(fresh) - len(already.intersection(lost))
        parts = {
            f"of the {len(new.ids) - len(kept):,} new ones": len(fresh),
            f"of {start.name} that the merge broke": broken,
            f"that {start.name} could not reach either": len(lost) - len(fresh) - broken,
        }
        counts = ", ".join(f"{count:,} {which}" for which, count in parts.items() if count)
        yield Finding(
            "unreachable-token",
            "warning" if fresh or broken else "info",
            f"No text encodes to some tokens of the result: {counts}.",
            listed(repr(new.spelling(token_id)) for token_id in fresh or lost),
            Message("Their rows are never used. To add only reachable tokens, use ", _EXTEND, "."),
        )
    if new is old:
        return
    texts = [document.text for document in udhr(["English"])]
    pairs = zip(texts, old.encode_batch(texts), new.encode_batch(texts), strict=True)
    if changed := [text for text, before, after in pairs if before != after]:
        words = (f" {word}" for text in changed for word in text.split())
        word = next((word for word in words if old.encode(word) != new.encode(word)), "")
        cuts = ([engine.spelling(i) for i in engine.encode(word)] for engine in (old, new))
        yield Finding(
            "base-reencodes",
            "warning",
            f"{len(changed)} of the {len(texts)} articles of the UDHR in English now get other ids "
            f"than {start.name} gives them, because new tokens take over from old ones.",
            " → ".join(map(str, cuts)) if word else "",
            Message("Fine-tune the merged model. To keep the encoding instead, use ", _BASE, "."),
        )


def of_absent(absent: Mapping[str, int]) -> Iterator[Finding]:
    for name, count in absent.items():
        if count:
            yield Finding(
                "token-left-out",
                "warning",
                f"{count:,} token(s) that {name} uses are not in the result, and their rows "
                "will be lost.",
                remedy=Message("Use ", _UNION, " to keep them."),
            )


def _spelling(notation: Notation) -> str:
    marks = []
    if notation.space and not notation.byte_level:
        marks.append(f"{notation.space} for a space")
    if notation.prefix:
        marks.append(f"{notation.prefix} inside a word")
    if notation.suffix:
        marks.append(f"{notation.suffix} at the end of a word")
    units = "bytes" if notation.byte_level else "characters"
    return f"{units} with {' and '.join(marks)}" if marks else units
