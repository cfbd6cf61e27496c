"""The Jinja that puts `{% generation %}` tags around the replies of any template.

What the template writes is captured, and then written out again with tags around each reply. So the
text cannot change, however the template builds it. The rule for cutting out a reply is that of
`conversations/template/masks.py`.
"""

from collections.abc import Iterator, Sequence
from textwrap import indent

from toklab.conversations.template import structure
from toklab.conversations.template.masks import MaskRule
from toklab.conversations.template.structure import TAGGED_PIECE, literal

_COMMENT = "{#- Write the turn, with the assistant's own text inside generation tags. #}"


def tagged_by_turn(
    source: str, loops: Sequence[structure.Loop], rule: MaskRule, *, by_role: bool
) -> str:
    """Capture each round of the loops over the messages."""
    edits = [edit for loop in loops for edit in _wrapped(source, loop, rule, by_role)]
    return structure.edited(source, [*edits, *_closed(source, loops[-1], rule)])


def tagged_as_whole(source: str, rule: MaskRule, stop: str, *, anchored: bool) -> str:
    """Capture the whole text and cut it at each stop token, where no loop writes the replies.

    A header that a message could spell, such as `assistant:`, counts only if it is `anchored` at
    the start of a turn.
    """
    is_reply = "turn_header"
    if anchored:
        is_reply += f" and turn_text.lstrip().startswith({literal(rule.headers[-1].lstrip())})"
    lines = [
        "{% endset %}",
        _COMMENT,
        "{%- set turn_count = namespace(replies=0) %}",
        f"{{%- for {TAGGED_PIECE} in turn_all.split({literal(stop)}) %}}",
        f"    {{%- set turn_text = {TAGGED_PIECE} + ('' if loop.last else {literal(stop)}) %}}",
        *(f"    {line}" for line in _header(rule)),
        f"    {{%- if {is_reply} %}}",
        "        {%- set turn_message = turn_replies[turn_count.replies] | default({}) %}",
        "        {%- set turn_count.replies = turn_count.replies + 1 %}",
        "    {%- endif %}",
        f"    {{%- if {is_reply} and turn_message.weight != 0 %}}",
        *(f"        {line}" for line in _reply(rule)),
        "    {%- else %}",
        "        {{- turn_text }}",
        "    {%- endif %}",
        "{%- endfor %}",
    ]
    opening = (
        "{%- set turn_replies = messages | selectattr('role', 'equalto', 'assistant') | list %}\n"
        "{%- set turn_all %}\n"
    )
    return opening + structure.without_last_line_break(source) + "\n".join(lines)


def _wrapped(
    source: str, loop: structure.Loop, rule: MaskRule, by_role: bool
) -> Iterator[structure.Edit]:
    end = structure.body_end(source, loop).start
    line = source[source.rfind("\n", 0, end) + 1 : end]
    margin = line[: len(line) - len(line.lstrip())]
    body = indent("\n".join(_turn(loop.variable, rule, by_role)), margin + "    ")
    opening, closing = "{%- set turn_text", "endset %}"

    # Jinja throws away what was captured in a round that is left early.
    own = list(structure.own_tags(source, loop))
    if any(is_statement and words[0].text == "continue" for is_statement, words in own):
        # Let it leave a loop of one round, inside the capture.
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
    if not rule.closers:
        return
    lines = ["{% endset %}"]
    ends_in_reply = "messages[-1].role == 'assistant' and messages[-1].weight != 0"
    for number, closer in enumerate(map(literal, rule.closers)):
        lines += [
            f"{{%- {'elif' if number else 'if'} turn_tail.startswith({closer}) and "
            f"{ends_in_reply} %}}",
            f"    {_generated(closer)}",
            f"    {{{{- turn_tail[{closer} | length:] }}}}",
        ]
    lines += ["{%- else %}", "    {{- turn_tail }}", "{%- endif %}"]
    end = len(structure.without_last_line_break(source))
    yield structure.after_tag(loop.closing, "{%- set turn_tail")
    yield end, end, "\n".join(lines)


def _turn(message: str, rule: MaskRule, by_role: bool) -> Iterator[str]:
    """The lines that write `turn_text` out again."""
    yield _COMMENT
    if by_role or not rule.headers:
        yield f"{{%- if {message}.role == 'assistant' and {message}.weight != 0 %}}"
    else:  # the loop is not over the messages themselves, so go by what it wrote
        yield f"{{%- if turn_text.startswith({literal(rule.headers[-1])}) %}}"
    yield from (f"    {line}" for line in (*_header(rule), *_reply(rule)))
    after_reply = (
        "not loop.first and loop.previtem.role == 'assistant' and loop.previtem.weight != 0"
    )
    for opener in map(literal, rule.openers):
        yield f"{{%- elif {after_reply} and turn_text.startswith({opener}) %}}"
        yield f"    {_generated(opener)}"
        yield f"    {{{{- turn_text[{opener} | length:] }}}}"
    yield "{%- else %}"
    yield "    {{- turn_text }}"
    yield "{%- endif %}"


def _header(rule: MaskRule) -> Iterator[str]:
    """The lines that set `turn_header` to all up to the end of the turn's first header."""
    yield "{%- set turn_header = '' %}"
    yield "{%- set turn_before = turn_text %}"
    for header in map(literal, rule.headers):
        yield f"{{%- if turn_text.split({header})[0] | length < turn_before | length %}}"
        yield f"    {{%- set turn_before = turn_text.split({header})[0] %}}"
        yield f"    {{%- set turn_header = turn_before + {header} %}}"
        yield "{%- endif %}"


def _reply(rule: MaskRule) -> Iterator[str]:
    stripped = "" if rule.openers else ".rstrip()"
    yield f"{{%- set turn_reply = turn_text[turn_header | length:]{stripped} %}}"
    yield "{{- turn_header }}"
    if rule.result is None:
        yield f"{{%- if turn_reply %}}{_generated('turn_reply')}{{%- endif %}}"
    else:
        opening, closing = map(literal, rule.result)
        yield f"{{%- for part in turn_reply.split({closing}) %}}"
        yield f"    {{%- set said = part.split({opening})[0] %}}"
        yield f"    {{%- set said = said + {opening} if said and {opening} in part else said %}}"
        yield f"    {{%- if said %}}{_generated('said')}{{%- endif %}}"
        yield f"    {{{{- part[said | length:] + ('' if loop.last else {closing}) }}}}"
        yield "{%- endfor %}"
    yield "{{- turn_text[(turn_header + turn_reply) | length:] }}"


def _generated(expression: str) -> str:
    return f"{{%- generation %}}{{{{- {expression} }}}}{{%- endgeneration %}}"
