"""Begin a template with the BOS that the tokenizer puts before every plain text."""

from dataclasses import replace

from toklab.conversations.checks.rendering import missing_bos
from toklab.conversations.renderer import Renderer
from toklab.conversations.template.probes import rendered, variations
from toklab.conversations.template.profile import profile


def with_bos(renderer: Renderer) -> Renderer | None:
    """None unless BOS is missing, and writing it first changes nothing else.

    A template that mentions BOS means something else by leaving it out, and is left alone.
    """
    bos, engine = renderer.roles.get("bos_token"), renderer.engine
    probes = profile(renderer).probes
    if not bos or not probes or "bos_token" in renderer.source or bos in renderer.source:
        return None
    if not any(missing_bos(renderer, engine.encode(probes[0].whole.text))):
        return None
    begun = replace(renderer, source="{{- bos_token }}" + renderer.source)
    requests = [request._replace(trace=False) for request in variations(probes)]
    before = [bos + probe.whole.text for probe in rendered(renderer, requests)]
    after = [probe.whole.text for probe in rendered(begun, requests)]
    if not after or after != before or any(missing_bos(begun, engine.encode(after[0]))):
        return None
    return begun
