"""Give a template the generation prompt that it lacks. The text of training stays as it is."""

from dataclasses import replace

from toklab.conversations.renderer import Renderer
from toklab.conversations.template.learning import role_header, turn_openings
from toklab.conversations.template.probes import prefix, rendered, variations
from toklab.conversations.template.profile import profile
from toklab.conversations.template.structure import with_unix_lines


def with_generation_prompt(renderer: Renderer) -> Renderer | None:
    """None unless the prompt is missing, and a reply's own header then begins each reply."""
    probes = profile(renderer).probes
    start = next(turn_openings(renderer, probes[0]), None) if probes else None
    if start is None or start.prompt_matters or start.prompt:
        return None
    header = role_header(start.lead).rstrip(" ")  # a space belongs to the reply's first token
    if not header:
        return None
    literal = header.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    # Jinja ignores a line break at the very end, and would write one that is no longer there.
    source = with_unix_lines(renderer.source).removesuffix("\n")
    ending = "{% if add_generation_prompt %}{{ '" + literal + "' }}{% endif %}"
    prompted = replace(renderer, source=source + ending)

    requests = [prefix(each, len(each.messages)) for each in variations(probes)]
    before, after = (
        [probe.whole.text for probe in rendered(each, requests)] for each in (renderer, prompted)
    )
    plain, whole = probes[0]
    served = rendered(prompted, [prefix(plain, size, prompted=True) for size in (1, 3)])
    leads_on = len(served) == 2 and all(whole.text.startswith(each.whole.text) for each in served)
    return prompted if leads_on and after == before else None
