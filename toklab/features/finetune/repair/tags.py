"""Put `{% generation %}` tags into a template, and prove that they are right.

The body of the loop over the messages is captured and then written out again, with the tags around
the reply. So the text cannot change, however the template builds it. The rule for cutting out the
reply is that of `conversations/masks.py`.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import indent

from toklab.conversations.renderer import Renderer, refusal_text
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest
from toklab.conversations.template import structure
from toklab.conversations.template.masks import MaskRule, derived_spans, mask_fault
from toklab.conversations.template.probes import Probe, variations
from toklab.conversations.template.profile import profile
from toklab.conversations.template.turns import shared_length

_STAND_INS = {"generation": "if true", "endgeneration": "endif"}


class CannotEdit(Exception):
    """Why a template is left as it is."""


def with_tags(renderer: Renderer) -> Renderer:
    """The renderer of the tagged template. Tags that it has already are replaced."""
    bare = without_tags(renderer)
    known = profile(bare)
    if not known.probes:
        raise CannotEdit("it renders no plain conversation in full")
    loops = reply_loops(bare.source, known.probes)
    fault = ""
    for by_role in (True, False):
        edits = [e for loop in loops for e in _wrapped(bare.source, loop, known.rule, by_role)]
        edits += _closed(bare.source, loops[-1], known.rule)
        tagged = replace(bare, source=structure.edited(bare.source, edits))
        faults = tag_faults(bare, tagged, variations(known.probes))
        if not (found := next(filter(None, faults), "")):
            return tagged
        fault = fault or found
    raise CannotEdit(f"with tags, on a probe conversation, {fault}")


def without_tags(renderer: Renderer) -> Renderer:
    source = structure.with_unix_lines(renderer.source)
    firsts = (words[0] for is_statement, words in structure.tags(source) if is_statement)
    edits = [(w.start, w.end, _STAND_INS[w.text]) for w in firsts if w.text in _STAND_INS]
    return replace(renderer, source=structure.edited(source, edits))


def reply_loops(source: str, probes: Sequence[Probe]) -> list[structure.Loop]:
    """The loops that wrote the assistant's text in the probes."""
    numbers = {
        each.loop
        for request, whole in probes
        for run in whole.runs
        if run.source == "message" and request.messages[run.number]["role"] == "assistant"
        for each in whole.rounds
        if each.start <= run.start < each.end
    }
    if not numbers:
        raise CannotEdit(
            "it writes the replies in a macro, a variable or no loop at all, where transformers "
            "would misplace the tags"
        )
    loops = structure.outer_loops(source)
    return [loops[number] for number in sorted(numbers)]


def _wrapped(
    source: str, loop: structure.Loop, rule: MaskRule, by_role: bool
) -> Iterator[structure.Edit]:
    end = structure.body_end(source, loop).start
    line = source[source.rfind("\n", 0, end) + 1 : end]
    margin = line[: len(line) - len(line.lstrip())]
    body = indent("\n".join(_writing(loop.variable, rule, by_role)), margin + "    ")
    opening, closing = "{%- set turn_text", "endset %}"

    # Jinja throws away what was captured in a round that is left early.
    own = list(structure.own_tags(source, loop))
    statements = {words[0].text for is_statement, words in own if is_statement}
    if "break" in statements:
        raise CannotEdit("it breaks out of the loop that writes the replies")
    if "continue" in statements:  # let it leave a loop of one round, inside the capture
        opening = f"{{%- set turn_loop = loop %}}{opening} %}}{{%- for turn_once in [0]"
        closing = f"endfor %}}{{%- {closing}"
        for _, words in own:
            yield from _renamed(words, "loop", "turn_loop")
    yield structure.after_tag(loop.opening, f"\n{margin}    {opening}")
    yield end, end, f"{closing}\n{body}\n{margin}{{%- "


def _renamed(words: Sequence[structure.Word], old: str, new: str) -> Iterator[structure.Edit]:
    for at, word in enumerate(words):
        if word.text == old and not (at and words[at - 1].text == "."):
            yield word.start, word.end, new


def _closed(source: str, loop: structure.Loop, rule: MaskRule) -> Iterator[structure.Edit]:
    """Capture all that follows the loop, to tag the stop token that it begins with."""
    if not rule.closer:
        return
    closer = _literal(rule.closer)
    ends_in_reply = "messages[-1].role == 'assistant' and messages[-1].weight != 0"
    lines = [
        "{% endset %}",
        f"{{%- if turn_tail.startswith({closer}) and {ends_in_reply} %}}",
        f"    {_generated(closer)}",
        f"    {{{{- turn_tail[{closer} | length:] }}}}",
        "{%- else %}",
        "    {{- turn_tail }}",
        "{%- endif %}",
    ]
    end = len(source.removesuffix("\n"))  # Jinja drops a template's last line break
    yield structure.after_tag(loop.closing, "{%- set turn_tail")
    yield end, end, "\n".join(lines)


def _writing(message: str, rule: MaskRule, by_role: bool) -> Iterator[str]:
    """The lines of Jinja that write `turn_text` out again."""
    yield "{#- Write the turn, with the assistant's own text inside generation tags. #}"
    if by_role or not rule.headers:
        yield f"{{%- if {message}.role == 'assistant' and {message}.weight != 0 %}}"
    else:  # the loop is not over the messages themselves, so go by what it wrote
        yield f"{{%- if turn_text.startswith({_literal(rule.headers[-1])}) %}}"
    yield "    {%- set turn_header = '' %}"
    for number, header in enumerate(map(_literal, rule.headers)):
        yield f"    {{%- {'elif' if number else 'if'} {header} in turn_text %}}"
        yield f"        {{%- set turn_header = turn_text.split({header})[0] + {header} %}}"
    if rule.headers:
        yield "    {%- endif %}"
    stripped = "" if rule.openers else ".rstrip()"
    yield f"    {{%- set turn_reply = turn_text[turn_header | length:]{stripped} %}}"
    yield "    {{- turn_header }}"
    yield from (f"    {line}" for line in _reply(rule))
    yield "    {{- turn_text[(turn_header + turn_reply) | length:] }}"
    after_reply = (
        "not loop.first and loop.previtem.role == 'assistant' and loop.previtem.weight != 0"
    )
    for opener in map(_literal, rule.openers):
        yield f"{{%- elif {after_reply} and turn_text.startswith({opener}) %}}"
        yield f"    {_generated(opener)}"
        yield f"    {{{{- turn_text[{opener} | length:] }}}}"
    yield "{%- else %}"
    yield "    {{- turn_text }}"
    yield "{%- endif %}"


def _reply(rule: MaskRule) -> Iterator[str]:
    if rule.result is None:
        yield f"{{%- if turn_reply %}}{_generated('turn_reply')}{{%- endif %}}"
        return
    opening, closing = map(_literal, rule.result)
    yield f"{{%- for part in turn_reply.split({closing}) %}}"
    yield f"    {{%- set said = part.split({opening})[0] %}}"
    yield f"    {{%- set said = said + {opening} if said and {opening} in part else said %}}"
    yield f"    {{%- if said %}}{_generated('said')}{{%- endif %}}"
    yield f"    {{{{- part[said | length:] + ('' if loop.last else {closing}) }}}}"
    yield "{%- endfor %}"


def _generated(expression: str) -> str:
    return f"{{%- generation %}}{{{{- {expression} }}}}{{%- endgeneration %}}"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def tag_faults(bare: Renderer, tagged: Renderer, requests: Sequence[RenderRequest]) -> list[str]:
    """For each conversation, how the tagged template goes wrong on it; "" where it does not.

    A conversation that the bare template refuses proves nothing.
    """
    faults = _faults(bare, tagged, requests)
    # A template may write the time, which can move on between the two renders. So look twice.
    suspects = [at for at, fault in enumerate(faults) if fault]
    for at in suspects:
        [faults[at]] = _faults(bare, tagged, [requests[at]])
        if faults[at]:
            break
    return faults


def _faults(bare: Renderer, tagged: Renderer, requests: Sequence[RenderRequest]) -> list[str]:
    known = profile(bare)
    traced = [r._replace(trace=r.trace or known.needs_trace) for r in requests]
    untraced = [request._replace(trace=False) for request in requests]
    outcomes = zip(traced, bare.render(traced), tagged.render(untraced), strict=True)
    return [
        "" if isinstance(before, Refusal) else _fault(bare, known.rule, request, before, after)
        for request, before, after in outcomes
    ]


def _fault(
    bare: Renderer,
    rule: MaskRule,
    request: RenderRequest,
    before: Rendered,
    after: Rendered | Refusal,
) -> str:
    if isinstance(after, Refusal):
        return f"it fails: {refusal_text(after)}".rstrip(".")
    if after.text != before.text:
        return f"its text changes at character {shared_length(before.text, after.text)}"
    marked = sorted(after.generated)
    if marked != derived_spans(bare, rule, request, before):
        return "the tags mark other text than the assistant's replies"
    return mask_fault(request, before, marked)
