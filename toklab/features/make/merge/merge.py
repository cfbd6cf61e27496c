"""One tokenizer for several models whose weights are to be merged."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.findings import Finding
from toklab.core.messages import Message, Option
from toklab.core.progress import Progress
from toklab.corpus import CorpusSource
from toklab.features.make.diff.diff import diff
from toklab.features.make.merge import checks
from toklab.features.make.merge.result import Merge, MergeInput
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft, as_hugging_face, id_map
from toklab.tokenizer.internals import edited, engine_of, origin_of, settings_of
from toklab.tokenizer.loading.sources import TokenizerSource, TokenizerSources, load_all
from toklab.tokenizer.settings import Settings
from toklab.tokenizer.tokenizer import Tokenizer

_EDIT_SETTINGS = Option(
    "add_tokens", python="add_special_tokens or with_chat_template", cli="toklab add-tokens"
)


@dataclass
class _Input:
    """A tokenizer, and a draft of it without the tokens that its model has no rows for."""

    tok: Tokenizer
    engine: HuggingFaceEngine
    draft: Draft
    rows: int
    unused: list[str]
    contributed: int = 0

    @classmethod
    def of(cls, tok: Tokenizer) -> "_Input":
        try:
            engine = as_hugging_face(engine_of(tok))
        except ToklabError as error:
            raise ToklabError(
                f"{tok.name} cannot be merged. ", error, " ", checks.REMEDY
            ) from error
        draft = Draft(engine)
        # Tokens that the user has just added are wanted, although the model has no rows for them.
        rows = (None if origin_of(tok).grown else origin_of(tok).model_rows) or engine.size
        return cls(tok, engine, draft, rows, draft.cut_at(rows))

    @property
    def unused_ids(self) -> set[int]:
        return {token_id for token_id in self.engine.ids if token_id >= self.rows}


def merge(
    tokenizers: TokenizerSources,
    *,
    source: TokenizerSource = "union",
    base: TokenizerSource | None = None,
    name: str | None = None,
    corpus: CorpusSource | None = None,
    measure: bool = True,
    progress: Progress = True,
) -> Merge:
    """Make the tokenizer for a merge of models, as mergekit's `tokenizer_source` does.

    A token whose id lies beyond the `vocab_size` in its own model's `config.json` is left out,
    unless tokens were added to that input after loading.

    Args:
        tokenizers: Two or more, of one model type and one way of spelling.
        source: "union" keeps the base's ids and adds what any other input uses. "base", or one of
            the inputs, takes that tokenizer.
        base: The input that is the base, if not the first.
        name: The new tokenizer's name.
        corpus: The text for the base's before and after; by default the UDHR.
        measure: False leaves out that before and after.
        progress: True for a bar, False for none, or a callback that may raise to cancel.

    >>> import toklab
    >>> chat = toklab.load("bytes").add_special_tokens(preset="chatml")
    >>> merge({"base": "bytes", "chat": chat}).tokenizer.special_tokens
    {'<|im_start|>': 256, '<|im_end|>': 257}
    """
    given = load_inputs(tokenizers)
    first = base_index(given, base)
    rule = source if isinstance(source, str) and source in ("union", "base") else None
    chosen = first if rule else _find("source", source, given, ("union", "base"))
    inputs = [_Input.of(tok) for tok in given]
    start, others = inputs[chosen], [each for each in inputs if each is not inputs[chosen]]
    for other in others:
        checks.check_families(start.tok.name, start.draft, other.tok.name, other.draft)

    findings = [f for each in inputs for f in checks.of_input(each.tok, each.draft, each.unused)]
    start.contributed = len(start.engine.ids) - len(start.unused)
    grown = False
    for other in others if rule == "union" else ():
        findings += checks.of_union(start.tok.name, start.draft, other.tok.name, other.draft)
        grown |= _unite(start.draft, other)
    engine = start.draft.engine() if grown or start.unused else engine_of(start.tok)
    donors = [each.tok for each in others] if rule == "union" else []
    settings = _settings(start.tok, donors, {*engine.special_tokens, *engine.added_tokens})
    findings += _borrowed(settings_of(start.tok), settings)

    step = _step(start.tok.name, [each.tok.name for each in others], union=rule == "union")
    tok = edited(start.tok, step, engine=engine, settings=settings).with_name(name or "merged")
    maps = {each.tok.name: id_map(engine_of(each.tok), engine, each.unused_ids) for each in inputs}
    findings += checks.of_result(start.tok, tok, start.unused_ids)
    rows = tuple(_account(each, maps[each.tok.name]) for each in inputs)
    findings += checks.of_absent({row.name: row.absent for row in rows})
    result = Merge(
        name=tok.name,
        base=given[first].name,
        source=rule or start.tok.name,
        vocab_size=tok.vocab_size,
        inputs=rows,
        id_maps=maps,
        findings=tuple(findings),
        changes=diff(given[first], tok, corpus, progress=progress) if measure else None,
    )
    return result.carrying(tokenizer=tok)


def load_inputs(sources: Any) -> list[Tokenizer]:
    """Without one of its inputs a merge would be another merge, so all must load."""
    given, failures = load_all(sources)
    if failures:
        raise ToklabError("\n".join(f"{f.tokenizer}: {f.message}" for f in failures))
    if len(given) < 2:
        raise ToklabError(f"A merge takes two or more tokenizers, and got only {given[0].name}.")
    return given


def base_index(given: Sequence[Tokenizer], base: Any) -> int:
    return 0 if base is None else _find("base", base, given)


def _find(what: str, wanted: Any, given: Sequence[Tokenizer], also: Sequence[str] = ()) -> int:
    """The place of the input that is named, by its name, its path or itself."""
    names = [tok.name for tok in given]
    if isinstance(wanted, Tokenizer):
        same = [i for i, tok in enumerate(given) if engine_of(tok) is engine_of(wanted)]
        same.sort(key=lambda index: settings_of(given[index]) != settings_of(wanted))
        if same:
            return same[0]
        wanted = wanted.name
    elif isinstance(wanted, str | os.PathLike):
        wanted = str(os.fspath(wanted))
        if wanted in names:
            return names.index(wanted)
        origins = [origin_of(tok) for tok in given]
        sources = [origin.source and os.path.realpath(origin.source) for origin in origins]
        if os.path.realpath(wanted) in sources:
            return sources.index(os.path.realpath(wanted))
    raise unknown_choice(what, wanted, [*also, *names])


def _unite(draft: Draft, other: _Input) -> bool:
    """Add what `other` has, in its own order, and say whether anything changed."""
    theirs, before = other.draft, (draft.size, len(draft.merges), len(draft.added))
    ids = theirs.vocab | {token: entry["id"] for token, entry in theirs.added.items()}
    merged = {token for merge in theirs.merges for token in (*merge, theirs.joined(*merge))}
    for token in sorted(ids, key=ids.__getitem__):
        entry = theirs.added.get(token)
        if token not in draft.vocab and (entry is None or token in merged):
            draft.add(token)
        if entry and token not in draft.added and (entry["special"] or token not in draft.vocab):
            draft.add_on_top(entry)
    if draft.kind == "BPE":
        draft.add_merges(theirs.merges)
    other.contributed = draft.size - before[0]
    return before != (draft.size, len(draft.merges), len(draft.added))


def _settings(start: Tokenizer, donors: Sequence[Tokenizer], tokens: set[str]) -> Settings:
    """Those of `start`. A role or a template that it lacks comes from the first that has one."""
    roles: dict[str, str] = {}
    for tok in (start, *donors):
        roles |= {r: t for r, t in tok.roles.items() if r not in roles and t in tokens}
    templates = (settings_of(tok).chat_templates for tok in (start, *donors))
    return replace(
        settings_of(start), roles=roles, chat_templates=next(filter(None, templates), {})
    )


def _borrowed(own: Settings, merged: Settings) -> Iterator[Finding]:
    taken = [f"{role} {token}" for role, token in merged.roles.items() if role not in own.roles]
    if merged.chat_templates != own.chat_templates:
        taken.append("the chat template")
    if taken:
        yield Finding(
            "borrowed-settings",
            "info",
            f"What the base lacked comes from the first input that has it: {', '.join(taken)}.",
            remedy=Message("If they do not suit, change them with ", _EDIT_SETTINGS, "."),
        )


def _step(start: str, others: list[str], *, union: bool) -> str:
    """For the model card, where a folder goes by its own name and not by its path."""
    start, *others = ((Path(n).name or n) if _is_path(n) else n for n in (start, *others))
    if union:
        return f"Merged as the union of {start}, whose ids it keeps, and {', '.join(others)}."
    return f"Chosen for a merge with {', '.join(others)}, without the tokens that its model lacks."


def _is_path(name: str) -> bool:
    return name.startswith((".", "~")) or Path(name).is_absolute()


def _account(each: _Input, mapping: dict[int, int]) -> MergeInput:
    tokens, unused = len(engine_of(each.tok).ids), len(each.unused)
    same = sum(old == new for old, new in mapping.items())
    return MergeInput(
        name=each.tok.name,
        tokens=tokens,
        model_rows=origin_of(each.tok).model_rows,
        unused=unused,
        contributed=each.contributed,
        same_id=same,
        moved=len(mapping) - same,
        absent=tokens - unused - len(mapping),
    )
