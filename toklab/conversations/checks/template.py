"""Findings about a template and its tokenizer that hold for any conversation."""

import re
from collections.abc import Iterable, Iterator, Sequence

from toklab.conversations.checks.rendering import listed, quoted
from toklab.conversations.renderer import Renderer
from toklab.conversations.template.attribution import token_runs
from toklab.conversations.template.learning import Endings, TurnStart, role_header
from toklab.conversations.template.probes import TURNS, Probe, prefix, rendered
from toklab.conversations.template.turns import extents
from toklab.core.findings import Finding
from toklab.tokenizer.internals import engine_of, settings_of
from toklab.tokenizer.tokenizer import Tokenizer

_ROLE_WORDS = re.compile(r"system|user|human|instruction|input|question|\[/?\w+\]|<<\w+>>", re.I)
_PROMPT_LETTERS = 12
# Where a template names a token without writing it: a comment, or a text that it looks for.
_NOT_WRITTEN = re.compile(
    r"""\{#.*?#\}|(?:replace|split|strip|swith)\(\s*(["']).*?\1|(["'])[^"'\s]*\2\s+(?:not )?in\b""",
    re.DOTALL,
)


def wrong_stop(renderer: Renderer, plain: Probe, stops: Sequence[str]) -> Iterator[Finding]:
    eos, pad = renderer.roles.get("eos_token"), renderer.roles.get("pad_token")
    text, written = plain.whole.text, extents(plain.whole)
    stop = stops[0] if stops else None
    if stop and stop == pad != eos:
        yield _pad_finding(stop, "the token that ends each turn")
    if eos and (eos in text[written[3][1] :] or stop == eos):
        return
    lack = f"EOS ({eos}) never follows a reply" if eos else "this tokenizer has no EOS"
    if stop is None:
        problem = f"No token marks the end of an assistant turn: {lack}."
        remedy = "Write {{ eos_token }} after each assistant message."
    else:
        problem = f"An assistant turn ends with {stop}, and {lack}."
        remedy = (
            "Make it EOS, or list its id under eos_token_id in the model's generation_config.json."
        )
    yield Finding(
        "stop-not-eos",
        "warning",
        f"{problem} Generation that waits for EOS will run on.",
        quoted(text[written[1][0] : written[2][0]]),
        remedy,
        repairable=stop is not None,
    )


def unclosed_last_reply(endings: Endings) -> Iterator[Finding]:
    if ending := (endings.reply or endings.call).strip():
        yield Finding(
            "last-reply-not-closed",
            "warning",
            f"The template writes {ending} after a reply only when another turn follows. The last "
            "reply of a conversation has no stop token, so training on it does not teach the model "
            "to stop.",
            f"a conversation that ends with a reply lacks {ending}",
            "Write it after the last reply too, unless add_generation_prompt is set.",
            repairable=True,
        )


def ignored_generation_prompt(starts: Sequence[TurnStart]) -> Iterator[Finding]:
    """A template with no header before the reply, such as Mistral's, needs no prompt."""
    if not starts or not (header := role_header(starts[0].lead)):
        return
    if starts[0].inverted:
        problem = "opens an assistant turn only when add_generation_prompt is false"
    elif starts[0].prompt_matters:
        return
    elif starts[0].prompt:
        problem = "ignores add_generation_prompt, so every conversation ends by opening another "
        problem += "turn, in training too"
    else:
        problem = "ignores add_generation_prompt, so a served prompt opens no assistant turn"
    yield Finding(
        "generation-prompt-ignored",
        "warning",
        f"The template {problem}.",
        f"a reply begins with {quoted(header)}",
        "Write that header at the end, inside {% if add_generation_prompt %}.",
        repairable=True,
    )


def misplaced_tags(renderer: Renderer, plain: Probe) -> Iterator[Finding]:
    """Only the last turn is judged: a template may rightly train on no other."""
    if not renderer.tagged:
        return
    text, generated, written = plain.whole.text, plain.whole.generated, extents(plain.whole)
    covered = {at for start, end in generated for at in range(start, end)}
    stop = renderer.marker.search(text, written[3][1])
    if not covered.issuperset(range(*written[3])):
        problem = "misses the assistant's reply"
    elif not covered.isdisjoint(range(*written[2])):
        problem = "covers the user's message"
    elif stop and stop.start() not in covered:
        problem = f"leaves out the stop token {stop[0]}, so the model does not learn to stop"
    else:
        return
    yield Finding(
        "misplaced-generation-tag",
        "warning",
        f"The assistant mask {problem}.",
        f"trained on: {[text[start:end] for start, end in generated]}"[:200],
        "Put the reply and its stop token, and no more, inside {% generation %}. Keep the tag out "
        "of macros and {% set %} blocks, where transformers misplaces it.",
        repairable=True,
    )


def default_prompt(renderer: Renderer, plain: Probe) -> Finding | None:
    lead = plain.whole.text[: extents(plain.whole)[0][0]]
    prose = renderer.marker.sub("\n", lead)
    letters = sum(character.isalpha() for character in _ROLE_WORDS.sub("", prose))
    if plain.request.tools or letters < _PROMPT_LETTERS:
        return None
    lines = [line.strip() for line in prose.splitlines() if _ROLE_WORDS.sub("", line).strip()]
    first = rendered(renderer, [prefix(plain.request, 1)])
    alone = first[0].whole.text if first else lead
    return Finding(
        "default-system-prompt",
        "info",
        "With no system message, the template writes text of its own: "
        f"{quoted(' '.join(lines), 120)}.",
        f"user: {TURNS[0][1]!r} alone is {len(renderer.engine.encode(alone)):,} tokens",
        "Give a system message, and use the same one in training and in serving.",
    )


def missing_markers(renderer: Renderer, markers: Iterable[str]) -> dict[str, list[int]]:
    """The markers that are not tokens, with the ids that they encode to instead."""
    engine = renderer.engine
    known = engine.special_tokens.keys() | engine.added_tokens.keys()
    encoded = {marker: engine.encode(marker) for marker in markers if marker not in known}
    return {marker: ids for marker, ids in encoded.items() if not _is_one_token(renderer, ids)}


def split_markers(renderer: Renderer, markers: Iterable[str]) -> Iterator[Finding]:
    if split := missing_markers(renderer, dict.fromkeys(markers)):
        sizes = (
            f"{marker} is {len(ids)} tokens" if len(ids) != 1 else f"{marker} is unknown"
            for marker, ids in split.items()
        )
        marker, ids = next(iter(split.items()))
        yield Finding(
            "split-marker",
            "warning",
            f"The template's markers are not tokens of this tokenizer: {listed(sizes)}.",
            f"{marker!r} → {[renderer.engine.spelling(token_id) for token_id in ids]}",
            "Add them as special tokens, then resize the embeddings.",
            repairable=True,
        )


def _is_one_token(renderer: Renderer, ids: list[int]) -> bool:
    visible = [token_id for token_id in ids if renderer.engine.piece(token_id).strip()]
    return len(visible) == 1 and visible[0] != renderer.engine.unknown_id


def pad_is_eos(tokenizer: Tokenizer) -> Iterator[Finding]:
    roles = settings_of(tokenizer).roles
    pad = roles.get("pad_token")
    # A rank file names no roles. If one token has them all, that is toklab's default, not its own.
    filled_in = engine_of(tokenizer).invents_roles and pad == roles.get("unk_token")
    if pad and pad == roles.get("eos_token") and not filled_in:
        yield _pad_finding(pad, "EOS")


def writes_token(renderer: Renderer, probes: Sequence[Probe], token: str) -> bool:
    """Probes show a marker that is put together from parts; the source, one of a rare branch."""
    for _, whole in probes:
        spans = [match.span() for match in re.finditer(re.escape(token), whole.text)]
        if None in token_runs(whole, spans):
            return True
    is_bracketed = token.startswith(("<", "[")) and len(token) > 2
    return is_bracketed and token in _NOT_WRITTEN.sub("", renderer.source)


def pad_is_marker(
    renderer: Renderer, probes: Sequence[Probe], stops: Sequence[str]
) -> Iterator[Finding]:
    """EOS and the token that ends a reply are left to `pad-is-eos`."""
    pad = renderer.roles.get("pad_token")
    if not pad or pad == renderer.roles.get("eos_token") or pad in stops[:1]:
        return
    if writes_token(renderer, probes, pad):
        yield Finding(
            "pad-is-marker",
            "warning",
            f"The pad token is also one of the template's markers: {pad}. A collator that masks "
            "padding by id hides every real one from the loss or from attention.",
            "attention_mask = input_ids != tokenizer.pad_token_id",
            "Give padding a token that no conversation holds.",
            repairable=True,
        )


def _pad_finding(token: str, what: str) -> Finding:
    return Finding(
        "pad-is-eos",
        "warning",
        f"The pad token is also {what}: {token}. A collator that masks padding by id hides every "
        "real one from the loss, and the model does not learn to stop.",
        "labels[input_ids == tokenizer.pad_token_id] = -100",
        "Give padding a token of its own, or mask it by attention_mask.",
        repairable=True,
    )
