"""Have a template write each earlier reply as it did when that reply was the last.

Such a template asks where a message stands: `loop.last`, `loop.index0 > ns.last_query_index`. Each
of those conditions is tried as a constant, and kept if the probes then come closer to stable.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template import structure
from toklab.conversations.template.probes import (
    prefix,
    rendered,
    with_inline_reasoning,
    with_reasoning,
)
from toklab.conversations.template.profile import profile
from toklab.conversations.template.turns import loop_turns
from toklab.features.finetune.repair.tags import CannotEdit, reply_loops

_SEPARATORS = ("if", "elif", "else", "and", "or", "not", "=", "(", ")", ",")
_MAX_CONDITIONS = 40
_PASSES = 3

Turns = dict[int, str]
"""The text of each message's turn."""


def with_stable_history(renderer: Renderer) -> Renderer:
    source = structure.with_unix_lines(renderer.source)
    probes = profile(renderer).probes
    loops = reply_loops(source, probes)
    if not loops:
        raise CannotEdit("no loop over the messages writes its replies")
    cases = _cases(renderer, [probe.request._replace(trace=False) for probe in probes])
    conditions = list(_position_tests(source, loops))[:_MAX_CONDITIONS]
    pinned: list[structure.Edit] = []
    distance = _distance(renderer, cases)
    for start, end in conditions * _PASSES:
        if distance == 0:
            break
        if any(start == edit[0] for edit in pinned):
            continue
        for constant in ("true", "false"):
            trial = [*pinned, (start, end, constant)]
            left = _distance(replace(renderer, source=structure.edited(source, trial)), cases)
            if left < distance:
                pinned, distance = trial, left
                break
    if distance:
        raise CannotEdit("no change to its tests of a message's position keeps earlier turns")
    return replace(renderer, source=structure.edited(source, pinned)) if pinned else renderer


def _cases(
    renderer: Renderer, plain: list[RenderRequest]
) -> list[tuple[RenderRequest, Turns, Turns]]:
    """Conversations, each with how its replies should begin and what its other turns must be."""
    forms = [form(r) for r in plain for form in (with_reasoning, with_inline_reasoning)] + plain
    prompted = [prefix(form, len(form.messages) - 1, prompted=True) for form in forms]
    cases = []
    for request, whole in rendered(renderer, forms + prompted):
        replies = [at for at, each in enumerate(request.messages) if each["role"] == "assistant"]
        as_last = {}
        for part, text in rendered(renderer, [prefix(request, at + 1) for at in replies]):
            last = len(part.messages) - 1
            as_last[last] = _turn_texts(text).get(last, "")
        others = {at: text for at, text in _turn_texts(whole).items() if at not in replies}
        cases.append((request, as_last, others))
    return cases


def _turn_texts(whole: Rendered) -> Turns:
    return {at: whole.text[start:end] for at, (start, end) in loop_turns(whole).items()}


def _distance(renderer: Renderer, cases: list[tuple[RenderRequest, Turns, Turns]]) -> float:
    """How many replies differ from their form as the last; infinite if anything else changed."""
    outcomes = rendered(renderer, [request for request, _, _ in cases])
    if len(outcomes) < len(cases):
        return float("inf")
    differing = 0
    for (_, as_last, others), (_, whole) in zip(cases, outcomes, strict=True):
        turns = _turn_texts(whole)
        if any(turns.get(at) != text for at, text in others.items()):
            return float("inf")
        differing += sum(not turns.get(at, "").startswith(text) for at, text in as_last.items())
    return differing


def _position_tests(source: str, loops: list[structure.Loop]) -> Iterator[tuple[int, int]]:
    """Where the loops' conditions stand that may depend on what follows a message."""
    namespaces = set(re.findall(r"(\w+)\s*=\s*namespace\(", source))
    for _, words in structure.tags(source):
        if not any(loop.opening[-1].end < words[0].start < loop.closing[0].start for loop in loops):
            continue
        for is_separator, group in groupby(words, key=lambda word: word.text in _SEPARATORS):
            atom = list(group)
            texts = [word.text for word in atom]
            is_flag = len(texts) == 3 and texts[0] in namespaces
            is_last = "".join(texts) in ("loop.last", "add_generation_prompt")
            compares = bool({"<", ">", "<=", ">="} & set(texts)) or (
                texts[0] == "loop" and bool({"==", "!="} & set(texts))
            )
            if not is_separator and (is_flag or is_last or compares):
                yield atom[0].start, atom[-1].end
