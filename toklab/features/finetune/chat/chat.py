"""One conversation through several tokenizers or templates."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal

from toklab.conversations.checks import rendering as checks
from toklab.conversations.checks.mangling import mangled
from toklab.conversations.checks.messages import message_findings
from toklab.conversations.checks.misplaced import misplaced
from toklab.conversations.checks.omissions import dropped, dropped_tools, omissions
from toklab.conversations.checks.round_trip import round_trip_findings
from toklab.conversations.checks.schemas import SchemaCheck
from toklab.conversations.checks.stability import unstable
from toklab.conversations.checks.template import pad_is_eos, split_markers
from toklab.conversations.reader import conversation, template_variables
from toklab.conversations.renderer import (
    PIPED_MARKER,
    Renderer,
    choose_renderer,
    no_template,
    refusal_text,
)
from toklab.conversations.sandbox.client import OutOfTime, TimeBudget
from toklab.conversations.sandbox.processes import warm_up
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest
from toklab.conversations.template.attribution import guarded, injections, token_runs
from toklab.conversations.template.masks import assistant_mask
from toklab.conversations.template.profile import profile
from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure, Finding
from toklab.features.finetune.chat.loader import conversation_mismatch
from toklab.features.finetune.chat.result import Chat, Rendering
from toklab.features.finetune.chat.stops import with_model_stops
from toklab.features.finetune.chat.tokens import chat_tokens, turn_costs
from toklab.tokenizer.chat_templates import TemplateSource, resolve_template
from toklab.tokenizer.engine import Alignment
from toklab.tokenizer.internals import settings_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all

__all__ = ["Chat", "TemplateError", "chat", "render_conversation"]

Templates = (
    TemplateSource | Sequence[TemplateSource | None] | Mapping[str, TemplateSource | None] | None
)


class TemplateError(ToklabError):
    """A template that is not valid Jinja, or that broke a limit."""

    def __init__(self, message: str, source: str = "", line: int | None = None) -> None:
        super().__init__(message)
        self.source, self.line = source, line


def chat(
    tokenizers: TokenizerSources,
    messages: Iterable[Any],
    tools: Iterable[Any] | None = None,
    template: Templates = None,
    add_generation_prompt: bool = False,
    *,
    continue_final_message: bool | str = False,
    safe: bool = False,
    variables: Mapping[str, Any] | None = None,
) -> Chat:
    """Render a conversation as each tokenizer's model would see it.

    Text and ids are those of transformers' `apply_chat_template`. A template that refuses the
    conversation gives a rendering with an `error` and a finding. One that is not valid Jinja or
    breaks a limit does too, or raises if that leaves nothing to show.

    Args:
        tokenizers: A tokenizer or a source, or a list or a `{name: source}` mapping of them.
        messages: Dicts, dataclasses or pydantic models, with any role, content as a string or a
            list of parts, `tool_calls`, and `reasoning_content` or `thinking`. ShareGPT's `from`
            and `value` are read too.
        tools: JSON schemas, or Python functions with type hints and a docstring.
        template: Replaces each tokenizer's own: Jinja source, a name ("chatml", "roles", "plain",
            or one of the tokenizer's), or the Path of a Jinja file or a tokenizer_config.json. A
            list or a `{label: template}` mapping compares several; None in it is the own one.
        add_generation_prompt: Open the assistant's next turn.
        continue_final_message: Leave the last message open. It may name the field to continue,
            such as "reasoning_content".
        safe: Encode special-token text in messages, tools and variables as plain text.
        variables: More template variables, such as `enable_thinking` or `documents`.

    >>> result = chat("bytes", [{"role": "user", "content": "Tea?"}], template="plain")
    >>> result[0].text, result[0].overhead
    ('User: Tea?\\n', 7)
    """
    request = conversation(messages, tools, add_generation_prompt, continue_final_message)
    extra = template_variables(variables)
    templates = _labelled(template)
    warm_up()
    loaded = load_all(tokenizers)
    offered = {n: s for t in loaded.tokenizers for n, s in settings_of(t).chat_templates.items()}
    for _, choice in templates:
        if choice is not None:
            resolve_template(choice, offered)

    renderings, failures = [], list(loaded.failures)
    broken: dict[str, Refusal] = {}
    time_budget = TimeBudget()
    for tokenizer, (label, choice) in product(loaded.tokenizers, templates):
        try:
            has_tools = request.tools is not None
            renderer = choose_renderer(tokenizer, choice, extra, has_tools=has_tools, label=label)
            if renderer is None:
                finding = no_template(tokenizer)
                rendering = Rendering(
                    tokenizer.name, "", findings=(finding,), error=finding.message
                )
            else:
                renderer = replace(renderer, time_budget=time_budget)
                rendering = _within_budget(renderer, request, safe, broken)
            renderings.append(rendering)
        except ToklabError as error:
            failures.append(Failure(tokenizer.name, message_of(error)))
    if not renderings:
        raise ToklabError(failures[-1].message)
    if broken and all(rendering.error for rendering in renderings):
        source, refusal = broken.popitem()
        message = f"{refusal_text(refusal)} {checks.remedy_for(refusal)}"
        raise TemplateError(message, source, refusal.line)
    roles = tuple(message["role"] for message in request.messages)
    return Chat(roles, tuple(renderings), safe, tuple(failures))


def _within_budget(
    renderer: Renderer, request: RenderRequest, safe: bool, broken: dict[str, Refusal]
) -> Rendering:
    """A template that is not Jinja or breaks a limit goes into `broken`, and runs only once."""
    try:
        whole = broken.get(renderer.source) or renderer.render([request])[0]
        rendering = render_conversation(renderer, request, whole, safe=safe)
    except OutOfTime as stop:
        whole = stop.refusal
        rendering = render_conversation(renderer, request, whole)
    if isinstance(whole, Rendered):
        findings = [*rendering.findings, *conversation_mismatch(renderer.tokenizer, whole.text)]
        return replace(rendering, findings=checks.gravest_of_each(findings))
    if whole.cause != "raised":
        broken[renderer.source] = whole
    return rendering


def _labelled(template: Templates) -> list[tuple[str | None, TemplateSource | None]]:
    if template is None or isinstance(template, str | os.PathLike):
        return [(None, template)]
    if isinstance(template, Mapping) and template:
        return [(str(label), choice) for label, choice in template.items()]
    if isinstance(template, list | tuple) and template:
        typed = [
            at for at, choice in enumerate(template) if isinstance(choice, str) and "{" in choice
        ]
        labels = {at: f"custom {n}" for n, at in enumerate(typed, 1)} if len(typed) > 1 else {}
        return [(labels.get(at), choice) for at, choice in enumerate(template)]
    raise ToklabError(
        f"{template!r:.60} is no chat template. Pass Jinja source, a template's name, a Path, or "
        "a list of these."
    )


def render_conversation(
    renderer: Renderer, request: RenderRequest, whole: Rendered | Refusal, *, safe: bool = False
) -> Rendering:
    """Everything there is to say about `whole`, which is what `renderer` made of `request`."""
    empty = Rendering(renderer.tokenizer.name, renderer.label)
    if isinstance(whole, Refusal):
        finding = checks.refused(renderer, request, whole)
        findings = checks.first_of_each([finding, *message_findings(request, renderer.source)])
        return replace(empty, findings=findings, error=finding.message, error_line=whole.line)
    known = profile(renderer)
    parsed = alignment = renderer.engine.align(whole.text)
    found = remaining = injections(renderer, request, whole, parsed)
    if safe and found:
        alignment = guarded(renderer, whole, found)
        remaining = injections(renderer, request, whole, alignment)
    mask = assistant_mask(renderer, known.rule, request, whole)
    tokens = chat_tokens(renderer, known.rule, request, whole, alignment, mask.spans)

    all_findings = [
        *_conversation_findings(renderer, request, whole, parsed),
        *checks.injected(remaining or found, defused=not remaining),
        *known.findings,
    ]
    if not renderer.tagged:
        all_findings.append(checks.no_generation_tag(mask.reason))
    roles = {message["role"] for message in request.messages}
    if known.default_prompt and roles.isdisjoint(["system", "developer"]):
        all_findings.append(known.default_prompt)
    source: Literal["template", "derived"] = "template" if renderer.tagged else "derived"
    return replace(
        empty,
        text=whole.text,
        tokens=tokens,
        turns=turn_costs(request, tokens, masked=mask.spans is not None),
        mask_source=None if mask.spans is None else source,
        mask_note=mask.reason,
        findings=checks.gravest_of_each(with_model_stops(renderer, all_findings)),
    )


def _conversation_findings(
    renderer: Renderer, request: RenderRequest, whole: Rendered, alignment: Alignment
) -> Iterator[Finding]:
    known, ids = profile(renderer), alignment.ids
    yield from checks.undefined_tokens(renderer)
    yield from dropped(request, omissions(request, whole, writes_images=known.writes_images))
    yield from dropped_tools(request, whole)
    yield from SchemaCheck(renderer).findings(request, whole)
    yield from misplaced(request, whole)
    yield from mangled(request, whole)
    yield from message_findings(request, renderer.source)
    yield from round_trip_findings(renderer, whole.text, ids)
    yield from checks.repeated_bos(renderer, whole)
    yield from checks.double_bos(renderer, ids)
    yield from checks.missing_bos(renderer, ids)
    yield from pad_is_eos(renderer.tokenizer)
    yield from split_markers(renderer, [*known.markers, *_template_markers(whole)])
    yield from unstable(renderer, request, whole, alignment)


def _template_markers(whole: Rendered) -> list[str]:
    markers = list(PIPED_MARKER.finditer(whole.text))
    runs = token_runs(whole, [marker.span() for marker in markers])
    return [marker[0] for marker, run in zip(markers, runs, strict=True) if run is None]
