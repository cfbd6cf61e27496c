"""Render and encode rows as a trainer would, and find what is wrong with each.

Rows are rendered without a trace, which is several times faster. Only a row that looks wrong, or
whose template has no plain loop over the messages, is rendered again with one.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toklab.conversations.checks import rendering as checks
from toklab.conversations.checks.mangling import mangled
from toklab.conversations.checks.messages import is_ordinary, meant_role, message_findings
from toklab.conversations.checks.misplaced import could_be_misplaced, misplaced
from toklab.conversations.checks.omissions import (
    Omission,
    dropped,
    dropped_tools,
    omissions,
    reasoning_blocks,
)
from toklab.conversations.checks.round_trip import round_trip_findings
from toklab.conversations.checks.schemas import SchemaCheck
from toklab.conversations.messages import Conversation, is_plain, is_trained, text_parts
from toklab.conversations.renderer import Renderer, Renderers, refusal_text
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest
from toklab.conversations.template.attribution import injections
from toklab.conversations.template.masks import assistant_mask, message_turns
from toklab.conversations.template.profile import Profile, profile
from toklab.conversations.template.turns import extents
from toklab.core.errors import ToklabError
from toklab.core.tokens import Span
from toklab.features.finetune.audit.encoding import Encoded, RowEncoder

_LIMIT_HITS = 3  # rows that may break a limit before the template is given up on


@dataclass
class Checked:
    """What became of one row. A preference pair has two `sequences`; a refused row has none."""

    faults: dict[str, str] = field(default_factory=dict)  # the first detail of each code
    sequences: list[Encoded] = field(default_factory=list)
    omitted: int = 0  # how many pieces of its messages are left out or altered
    reasoning: int = 0
    reasoning_dropped: int = 0

    def note(self, code: str, detail: str) -> None:
        self.faults.setdefault(code, detail)


class _Side(NamedTuple):
    """One conversation of a row."""

    row: Checked
    request: RenderRequest
    prompt_size: int
    is_ordinary: bool  # whether it is only plain questions and replies, which most checks can skip


class _Draft(NamedTuple):
    side: _Side
    whole: Rendered
    omitted: list[Omission]


def requests_of(conversation: Conversation) -> list[RenderRequest]:
    chosen = RenderRequest(
        conversation.messages, conversation.tools, variables=conversation.variables
    )
    if conversation.rejected:
        return [chosen, chosen._replace(messages=conversation.rejected)]
    return [chosen]


class RowChecker:
    def __init__(self, renderers: Renderers) -> None:
        self._renderers = renderers
        self._encoder = RowEncoder(renderers.tokenizer)
        self._schemas: dict[str, SchemaCheck] = {}
        self._limit_hits = 0

    def check(self, conversations: Sequence[Conversation]) -> list[Checked]:
        rows = [Checked() for _ in conversations]
        renderers: dict[str, Renderer] = {}
        sides = defaultdict(list)
        for row, conversation in zip(rows, conversations, strict=True):
            if not conversation.messages:
                row.note("template-refused", "The conversation is empty.")
                continue
            renderer = self._renderers.for_row(conversation)
            renderers[renderer.label] = renderer
            for request in requests_of(conversation):
                side = _Side(row, request, conversation.prompt_size, is_ordinary(request))
                sides[renderer.label].append(side)
        for label, renderer in renderers.items():
            self._check_sides(renderer, sides[label])
        for row, conversation in zip(rows, conversations, strict=True):
            if "template-refused" in row.faults:
                row.sequences = []
            elif len(row.sequences) == 2 and (how := _sameness(conversation, *row.sequences)):
                row.note("identical-pair", f"chosen and rejected {how}")
            if not conversation.templated:  # plain text may do without a prompt
                row.faults.pop("empty-message", None)
            if conversation.rejected is not None and not _has_one_prompt(conversation):
                row.note("different-prompts", "chosen and rejected differ before their replies")
        return rows

    def _check_sides(self, renderer: Renderer, sides: list[_Side]) -> None:
        known = profile(renderer)
        for side in (side for side in sides if not side.is_ordinary):
            for finding in message_findings(side.request, renderer.source):
                side.row.note(finding.code, finding.message)
        drafts = self._render(renderer, known, sides, trace=known.needs_trace)
        doubtful = (
            [] if known.needs_trace else [d.side for d in drafts if _is_doubtful(renderer, d)]
        )
        if doubtful:
            traced = self._render(renderer, known, doubtful, trace=True)
            by_messages = {id(draft.side.request.messages): draft for draft in traced}
            drafts = [by_messages.get(id(draft.side.request.messages), draft) for draft in drafts]

        spans = [_trained_spans(renderer, known, draft) for draft in drafts]
        encoded = self._encoder.encode([draft.whole.text for draft in drafts], spans)
        for draft, sequence in zip(drafts, encoded, strict=True):
            draft.side.row.sequences.append(sequence)
            _note_faults(renderer, draft, sequence)
            if draft.side.request.tools:
                self._check_schemas(renderer, draft)

    def _check_schemas(self, renderer: Renderer, draft: _Draft) -> None:
        if renderer.label not in self._schemas:
            self._schemas[renderer.label] = SchemaCheck(renderer)
        for finding in self._schemas[renderer.label].findings(draft.side.request, draft.whole):
            draft.side.row.note(finding.code, finding.message)

    def _render(
        self, renderer: Renderer, known: Profile, sides: list[_Side], *, trace: bool
    ) -> list[_Draft]:
        if trace:
            sides = [side._replace(request=side.request._replace(trace=True)) for side in sides]
        drafts = []
        outcomes = renderer.render([side.request for side in sides], give_up_after=_LIMIT_HITS)
        for side, whole in zip(sides, outcomes, strict=True):
            if isinstance(whole, Refusal):
                self._refuse(side.row, whole)
            else:
                omitted = omissions(side.request, whole, writes_images=known.writes_images)
                drafts.append(_Draft(side, whole, omitted))
        return drafts

    def _refuse(self, row: Checked, refusal: Refusal) -> None:
        self._limit_hits += refusal.cause == "limit"
        if refusal.cause == "syntax" or self._limit_hits >= _LIMIT_HITS:
            raise ToklabError(f"{refusal_text(refusal)} {checks.remedy_for(refusal)}")
        row.note("template-refused", refusal_text(refusal))


def _sameness(pair: Conversation, chosen: Encoded, rejected: Encoded) -> str:
    """At which step the two sides of a preference pair become the same, if they do."""
    if chosen.ids != rejected.ids:
        return ""
    if pair.messages == pair.rejected:
        return "are the same"
    if chosen.text == rejected.text:
        return "differ, but are rendered as the same text"
    return "differ, but are encoded as the same ids"


def _has_one_prompt(pair: Conversation) -> bool:
    """Whether the two sides share a prompt, and each goes on from it with a reply."""
    size = pair.prompt_size
    firsts = [
        message for side in (pair.messages, pair.rejected or []) for message in side[size:][:1]
    ]
    return size > 0 and [meant_role(message["role"]) for message in firsts] == ["assistant"] * 2


def _is_doubtful(renderer: Renderer, draft: _Draft) -> bool:
    """Whether only a trace can tell if the row is sound."""
    request = draft.side.request
    if draft.side.is_ordinary and not draft.omitted:
        said = "".join([message["content"] for message in request.messages])
        if not renderer.control.search(said):
            return False
    if any(omission.what != "reasoning" for omission in draft.omitted):
        return True
    if could_be_misplaced(request.messages):
        return True
    if request.tools and any(dropped_tools(request, draft.whole)):
        return True
    if (request.tools or request.variables) and renderer.control.search(
        repr((request.tools, request.variables))
    ):
        return True
    return any(_spells_a_marker(renderer, message) for message in request.messages)


def _spells_a_marker(renderer: Renderer, message: Mapping[str, Any]) -> bool:
    pattern = renderer.special if message["role"] == "assistant" else renderer.control
    if is_plain(message):
        return bool(pattern.search(message["role"] + message["content"]))
    return bool(pattern.search("".join(text_parts(message).values()) + repr(message)))


def _trained_spans(renderer: Renderer, known: Profile, draft: _Draft) -> list[Span]:
    (row, request, prompt_size, is_plain_talk), whole, _ = draft
    spans, reason = assistant_mask(renderer, known.rule, request, whole)
    if spans is None:
        row.note("no-mask", reason)
        written = extents(whole).items()
        spans = sorted(span for at, span in written if is_trained(request.messages[at]))
    if is_plain_talk and not prompt_size:
        return spans
    unweighted = [at for at, message in enumerate(request.messages) if message.get("weight") == 0]
    if not prompt_size and not unweighted:
        return spans
    turns = message_turns(renderer, request, whole)
    for at in unweighted:
        if at in turns and any(turns[at][0] < end <= turns[at][1] for _, end in spans):
            row.note("weight-ignored", f"message {at} has weight 0 and is trained on")
    completion = min((start for at, (start, _) in turns.items() if at >= prompt_size), default=0)
    return [span for span in spans if span[0] >= completion]


def _note_faults(renderer: Renderer, draft: _Draft, sequence: Encoded) -> None:
    (row, request, _, is_plain_talk), whole, omitted = draft
    if not sequence.trained:
        row.note("nothing-trained", "no assistant text")
    if is_plain_talk and sequence.is_verbatim and not omitted and not request.trace:
        return
    findings = [*mangled(request, whole)]
    if omitted:
        findings += dropped(request, omitted)
    if not sequence.is_verbatim:
        findings += round_trip_findings(renderer, whole.text, sequence.ids)
    if request.trace:
        findings += [*dropped_tools(request, whole), *misplaced(request, whole)]
        if found := injections(renderer, request, whole, renderer.engine.align(whole.text)):
            places = (f"{text} in {run.source} {run.number}" for text, run, *_ in found)
            row.note("injected-special", checks.listed(places))
    for finding in findings:
        row.note(finding.code, finding.message)
    row.omitted += sum(each.what != "reasoning" for each in omitted)
    row.reasoning += reasoning_blocks(request)
    row.reasoning_dropped += len({each.number for each in omitted if each.what == "reasoning"})
