"""The small edits that every format supports, from a tokenizer's parts to new parts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path

from toklab.core.errors import ToklabError, notice, unknown_choice
from toklab.core.findings import Finding
from toklab.core.messages import Message, Option
from toklab.core.tokens import Kind
from toklab.tokenizer.chat_templates import check_syntax, resolve_template
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface.spellings import read_bytes
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.presets import PRESET_ROLES, Tokens, listed, preset_tokens
from toklab.tokenizer.settings import ROLE_NAME

_ABSURD_LENGTH = 10**31  # transformers itself writes 1e30 for no limit
_FRAMING_ROLES = ("bos_token", "eos_token", "cls_token", "sep_token")
_EXTEND = Option("extend", python="toklab.extend", cli="toklab extend")


def with_ordinary_tokens(parts: Parts, tokens: Tokens) -> Parts:
    if isinstance(tokens, Mapping):
        raise ToklabError(
            "add_tokens takes a list of tokens and gives them the next free ids. Pass list(tokens)."
        )
    engine = parts.engine
    already_added = {*engine.added_tokens, *engine.special_tokens}
    texts = [text for text in listed(tokens) if text not in already_added]
    texts = _without_model_tokens(engine, texts)
    texts = _distinct_when_normalised(engine, texts)
    return _with_tokens(parts, texts, special=False)


def with_special_tokens(
    parts: Parts, tokens: Tokens, preset: str | None, roles: Mapping[str, str]
) -> Parts:
    check_roles(roles)
    if isinstance(tokens, Mapping):
        raise ToklabError(
            "add_special_tokens takes a list of tokens, and roles as keywords: "
            'add_special_tokens(["<a>"], pad_token="<pad>").'
        )
    old_roles = parts.settings.roles
    from_preset = preset_tokens(preset) if preset else []
    preset_roles = PRESET_ROLES.get(preset or "", {})
    vacant = {role: text for role, text in preset_roles.items() if role not in old_roles}
    roles = {**vacant, **roles}

    texts = listed([*listed(tokens), *from_preset, *roles.values()])
    new = [text for text in texts if text not in parts.engine.special_tokens]
    parts = _with_tokens(parts, new, special=True)

    engine = _reframed(parts.engine, old_roles, {**old_roles, **roles})
    changes = ", ".join(f"{role} to {token}" for role, token in roles.items())
    settings = replace(parts.settings, roles={**old_roles, **roles})
    return parts.edited(f"Set {changes}.", engine=engine, settings=settings)


def check_roles(roles: Mapping[str, object]) -> None:
    for role, token in roles.items():
        if not ROLE_NAME.fullmatch(role):
            raise ToklabError(
                f"{role!r} is not a role. Role names end in _token, as pad_token or user_token do. "
                'Give tokens without a role as a list: add_special_tokens(["<a>", "<b>"]).'
            )
        if not isinstance(token, str):
            raise ToklabError(f"{role} takes the token's text, not {token!r}.")


def with_chat_template(parts: Parts, template: str | Path | None) -> Parts:
    if template is None:
        settings = replace(parts.settings, chat_templates={})
        return parts.edited("Removed the chat template.", settings=settings)
    own = parts.settings.chat_templates
    source = check_syntax(resolve_template(template, own))
    if own.get("tool_use", source) != source:
        notice(
            "Conversations with tools still use the template named tool_use. To replace that too, "
            "remove all templates first: with_chat_template(None)."
        )
    settings = replace(parts.settings, chat_templates={**own, "default": source})
    return parts.edited("Set the chat template.", settings=settings)


def with_settings(
    parts: Parts, padding: str | None, truncation: str | None, length: int | None
) -> Parts:
    for name, side in [("padding_side", padding), ("truncation_side", truncation)]:
        if side not in (None, "left", "right"):
            raise unknown_choice(name, side, ["left", "right"])
    if length is not None:
        if isinstance(length, Integral) and abs(int(length)) >= _ABSURD_LENGTH:
            raise ToklabError("model_max_length has too many digits. Give the model's context.")
        if isinstance(length, bool) or not isinstance(length, Integral) or length < 1:
            raise ToklabError(f"model_max_length is {length!r}; give a whole number of 1 or more.")
        length = int(length)
    old = parts.settings
    settings = replace(
        old,
        padding_side=padding or old.padding_side,
        truncation_side=truncation or old.truncation_side,
        model_max_length=length or old.model_max_length,
    )
    given = {"padding_side": padding, "truncation_side": truncation, "model_max_length": length}
    changes = ", ".join(f"{name} to {value}" for name, value in given.items() if value)
    return parts.edited(f"Set {changes}.", settings=settings)


def garbling(engine: Engine, texts: Iterable[str] | None = None) -> Iterator[Finding]:
    """A finding if a byte-level decoder would turn any of these added tokens into other text.

    It reads `č` in an added token as the spelling of a byte. Without `texts`, all are checked.
    """
    if not (engine.notation and engine.notation.byte_level):
        return
    if texts is None:
        texts = [*engine.added_tokens, *engine.special_tokens]
    if garbled := [text for text in texts if read_bytes(text) != text.encode()]:
        wrong = read_bytes(garbled[0]).decode(errors="replace")
        yield Finding(
            "garbled-token",
            "warning",
            f"toklab decodes {_counted(garbled, 'added token')} correctly, but other loaders will "
            f"not: their byte-level decoder turns {garbled[0]!r} into {wrong!r}.",
            f"{garbled[0]!r} → {engine.encode(garbled[0])} → {wrong!r}",
            Message("To teach a BPE tokenizer new words, use ", _EXTEND, "."),
        )


def _with_tokens(parts: Parts, texts: list[str], *, special: bool) -> Parts:
    if not texts:
        return parts
    engine = parts.engine.with_tokens(texts, special=special)
    for finding in garbling(engine, texts):
        notice(finding.message, " ", finding.remedy)
    noun = "special token" if special else "ordinary token"
    return parts.edited(f"Added {_counted(texts, noun)}.", engine=engine)


def _without_model_tokens(engine: Engine, texts: list[str]) -> list[str]:
    """Leave out the texts that the model already encodes as one token."""
    known = {
        text
        for text, ids in zip(texts, engine.encode_batch(texts), strict=True)
        if len(ids) == 1 and engine.kind(ids[0]) is Kind.TEXT and engine.decode(ids) == text
    }
    if left_out := [text for text in texts if text in known]:
        notice(f"Left out {_counted(left_out, 'token')} that the vocabulary already has.")
    return [text for text in texts if text not in known]


def _distinct_when_normalised(engine: Engine, texts: list[str]) -> list[str]:
    """Of two tokens that normalise alike, the library would match one at random: keep the first."""
    skeleton = engine.skeleton
    if skeleton is None or (normalizer := skeleton.normalizer) is None:
        return texts
    earlier = [t.content for t in skeleton.get_added_tokens_decoder().values() if t.normalized]
    by_normal_form = {normalizer.normalize_str(text): text for text in earlier}
    first = {
        text: by_normal_form.setdefault(normalizer.normalize_str(text), text) for text in texts
    }
    if alike := [text for text in texts if first[text] != text]:
        notice(
            f"Left out {_counted(alike, 'token')}: this tokenizer's normaliser makes {alike[0]!r} "
            f"the same as {first[alike[0]]!r}, so one token serves both."
        )
    return [text for text in texts if first[text] == text]


def _reframed(engine: Engine, before: Mapping[str, str], after: Mapping[str, str]) -> Engine:
    """A new BOS or EOS takes the old one's place among the tokens put around each text.

    One that keeps another framing role stays: RoBERTa's `</s>` is its SEP as well as its EOS.
    """
    kept = {after.get(role) for role in _FRAMING_ROLES}
    for role in _FRAMING_ROLES:
        if role in before and before[role] not in kept:
            engine = engine.with_frame_token(before[role], after[role])
    return engine


def _counted(texts: list[str], noun: str) -> str:
    """`2 tokens (<a>, <b>)`, with at most five shown."""
    shown = ", ".join(texts[:5]) + (", …" if len(texts) > 5 else "")
    return f"{len(texts):,} {noun}{'' if len(texts) == 1 else 's'} ({shown})"
