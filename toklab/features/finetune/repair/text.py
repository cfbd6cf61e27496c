"""Mend what a template writes at the two ends of a conversation: BOS, last stop token and prompt.

Each function returns None unless its fault is there, and its edit changes nothing else on probes.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from toklab.conversations.checks.rendering import missing_bos
from toklab.conversations.renderer import Renderer
from toklab.conversations.template import structure
from toklab.conversations.template.learning import (
    TurnStart,
    common_header,
    role_header,
    turn_openings,
)
from toklab.conversations.template.probes import prefix, rendered, variations
from toklab.conversations.template.profile import profile
from toklab.conversations.template.structure import literal, without_last_line_break


def with_bos(renderer: Renderer) -> Renderer | None:
    """A template that mentions BOS means something else by leaving it out, and is left alone."""
    bos, engine = renderer.roles.get("bos_token"), renderer.engine
    probes = profile(renderer).probes
    if not bos or not probes or "bos_token" in renderer.source or bos in renderer.source:
        return None
    if not any(missing_bos(renderer, engine.encode(probes[0].whole.text))):
        return None
    begun = replace(renderer, source="{{- bos_token }}" + renderer.source)
    if any(missing_bos(begun, engine.encode(bos + probes[0].whole.text))):
        return None
    return begun if _holds(renderer, begun, lambda old, new: new == bos + old) else None


def with_last_stop(renderer: Renderer) -> Renderer | None:
    """Close the last reply as the template closes one that another turn follows."""
    known = profile(renderer)
    reply, call = known.missing_endings
    if not reply and not call:
        return None
    ending = literal(reply)
    if known.probes[1:] and call != reply:
        ending = f"{literal(call)} if messages[-1].tool_calls else {ending}"
    source = without_last_line_break(renderer.source) + (
        "{% if not add_generation_prompt and messages[-1].role == 'assistant' %}"
        f"{{{{ {ending} }}}}{{% endif %}}"
    )
    closed = replace(renderer, source=source)
    if not _holds(renderer, closed, lambda old, new: new in (old, old + reply, old + call)):
        return None
    return None if any(profile(closed).missing_endings) else closed


def with_generation_prompt(renderer: Renderer) -> Renderer | None:
    """Write the header of a reply when add_generation_prompt is set, and only then."""
    probes = list(profile(renderer).probes)
    start = next(turn_openings(renderer, probes[0]), None) if probes else None
    if start is None or not role_header(start.lead):
        return None
    header = common_header(renderer, probes).rstrip(" ")  # a space is part of the first token
    if _is_sound(start, header):
        return None
    source = without_last_line_break(renderer.source)
    is_always_written = bool(start.prompt) and not start.prompt_matters
    if is_always_written:
        source = structure.edited(source, _only_if_prompted(source))
    else:
        source = _with_constant(source, "true" if start.inverted else "false")
        source += f"{{% if add_generation_prompt %}}{{{{ {literal(header)} }}}}{{% endif %}}"
    prompted = replace(renderer, source=source)

    def loses_at_most_a_prompt(old: str, new: str) -> bool:
        is_cut = old.startswith(new) and old[len(new) :].lstrip().startswith(header.strip())
        return old == new or is_cut

    if not _holds(renderer, prompted, loses_at_most_a_prompt, unprompted=True):
        return None
    plain, whole = probes[0]
    served = rendered(prompted, [prefix(plain, size, prompted=True) for size in (1, 3)])
    leads_on = len(served) == 2 and all(whole.text.startswith(each.whole.text) for each in served)
    starts = [
        start for probe in profile(prompted).probes for start in turn_openings(prompted, probe)
    ]
    is_switched = bool(starts) and starts[0].prompt_matters and not starts[0].inverted
    return prompted if is_switched and (leads_on or is_always_written) else None


def _is_sound(start: TurnStart, header: str) -> bool:
    """A sound prompt may stop short of the header, or hold more, such as `<think>`."""
    if not start.prompt_matters or start.inverted:
        return False
    opening = role_header(start.prompt)
    differs_in_space = opening.rstrip() == header.rstrip()
    return start.lead.startswith(opening) or (header in start.prompt and not differs_in_space)


def _with_constant(source: str, constant: str) -> str:
    """The source with `constant` wherever it reads add_generation_prompt."""
    edits = [
        (word.start, word.end, constant)
        for _, words in structure.tags(source)
        for before, word, after in zip([None, *words], words, [*words[1:], None], strict=False)
        if word.text == "add_generation_prompt"
        and not (before and before.text == "set")
        and not (after and after.text == "=")
    ]
    return structure.edited(source, edits)


def _only_if_prompted(source: str) -> Iterator[structure.Edit]:
    """Put all that follows the last loop, to the end of its branch, under a condition."""
    for loop in structure.outer_loops(source)[-1:]:
        yield structure.after_tag(loop.closing, "{% if add_generation_prompt")
        if end := structure.branch_end(source, loop.closing[-1].end):
            yield end.start, end.start, "endif %}{% "
        else:
            yield len(source), len(source), "{% endif %}"


def _holds(
    before: Renderer,
    after: Renderer,
    test: Callable[[str, str], bool],
    *,
    unprompted: bool = False,
) -> bool:
    """Whether the old and the new text of every probe pass the test."""
    requests = [each._replace(trace=False) for each in variations(profile(before).probes)]
    if unprompted:
        requests = [prefix(each, len(each.messages)) for each in requests]
    old, new = ([p.whole.text for p in rendered(each, requests)] for each in (before, after))
    return bool(new) and len(old) == len(new) and all(map(test, old, new))
