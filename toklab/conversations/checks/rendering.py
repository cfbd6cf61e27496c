"""Findings about one rendered conversation."""

from collections.abc import Iterable, Iterator, Sequence

from toklab.conversations.renderer import Renderer, refusal_text
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest
from toklab.conversations.template.attribution import Injection
from toklab.core.findings import SEVERITIES, Finding
from toklab.core.messages import Message, Option
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.internals import engine_of, exported, origin_of

KEEP_HISTORY = Option("keep_history", python="keep_history=True")
_LISTED = 5
_REFUSALS = {
    "syntax": ("template-syntax", "Correct the template at that line."),
    "limit": ("template-limit", "Look for a loop or an expression that never ends."),
    "raised": ("template-refused", "Reshape the conversation as it asks, or use another template."),
}


def quoted(text: str, limit: int = 60) -> str:
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")


def listed(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def first_of_each(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    by_code: dict[str, Finding] = {}
    for finding in findings:
        by_code.setdefault(finding.code, finding)
    return tuple(by_code.values())


def gravest_of_each(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for each code: errors first, and otherwise in the order given."""
    return first_of_each(sorted(findings, key=lambda each: -SEVERITIES.index(each.severity)))


def remedy_for(refusal: Refusal) -> str:
    return _REFUSALS[refusal.cause][1]


def refused(renderer: Renderer, request: RenderRequest, refusal: Refusal) -> Finding:
    code, remedy = _REFUSALS[refusal.cause]
    lines = renderer.source.split("\n")
    if refusal.cause == "raised":
        example = "roles: " + ", ".join(message["role"] for message in request.messages[:12])
    else:
        example = lines[min(refusal.line or 1, len(lines)) - 1].strip()[:200]
    return Finding(code, "error", refusal_text(refusal), example, remedy)


def undefined_tokens(renderer: Renderer) -> Iterator[Finding]:
    if renderer.blanked:
        names = listed(renderer.blanked)
        yield Finding(
            "undefined-token",
            "warning",
            f"The template needs {names}, which this tokenizer lacks. toklab wrote nothing in "
            "its place; transformers raises an error.",
            f"'{renderer.blanked[0]}' is undefined",
            f"Give the tokenizer a {renderer.blanked[0]}.",
        )


def injected(found: Sequence[Injection], *, defused: bool) -> Iterator[Finding]:
    if not found:
        return
    places = listed(
        f"the variable {run.part}" if run.source == "variable" else f"{run.source} {run.number}"
        for _, run, *_ in found
    )
    tokens = listed(injection.text for injection in found)
    if defused:
        message = f"Special-token text in {places} was encoded as plain text: {tokens}."
        remedy = "Encode the same way in training and in serving."
        yield Finding("injected-special", "info", message, found[0].text, remedy)
    else:
        yield Finding(
            "injected-special",
            "warning",
            f"Text in {places} becomes a real special token: {tokens}. The model cannot tell it "
            "from the template's own.",
            f"{found[0].run.source} content: {found[0].text!r}",
            Message(
                "In transformers, pass sanitize_control_tokens=True. Here, use ",
                Option("safe", python="safe=True"),
                ".",
            ),
        )


def double_bos(renderer: Renderer, ids: Sequence[int]) -> Iterator[Finding]:
    engine = renderer.engine
    opening = engine_of(exported(renderer.tokenizer)).frame(False)[0]
    if ids and ids[0] == opening:
        yield Finding(
            "double-bos",
            "warning",
            f"The template writes {engine.spelling(ids[0])}, and the tokenizer adds it again when "
            "the rendered text is encoded the usual way. The ids here hold one.",
            f"tokenizer(text).input_ids begins {[opening, *ids[:3]]}",
            "Encode rendered text with add_special_tokens=False, or let apply_chat_template do it.",
        )


def missing_bos(renderer: Renderer, ids: Sequence[int]) -> Iterator[Finding]:
    saved = engine_of(exported(renderer.tokenizer))
    opening: object = saved.frame(False)[0]
    who, evidence = "The tokenizer starts", "plain text begins with"
    if not isinstance(opening, int) and _asks_for_bos(renderer):
        opening = saved.special_tokens.get(renderer.roles.get("bos_token", ""))
        who, evidence = "tokenizer_config.json asks to start", "add_bos_token is true, and BOS has"
    if isinstance(opening, int) and opening in saved.special_ids and opening not in ids[:2]:
        yield Finding(
            "missing-bos",
            "warning",
            f"{who} every text with BOS ({saved.spelling(opening)}), but the "
            "template does not write it, and apply_chat_template adds none.",
            f"{evidence} id {opening}; this conversation begins with {list(ids[:3])}",
            "Begin the template with {{ bos_token }}, unless the model was tuned without it. A "
            "repair does so for a template that you give it.",
        )


def _asks_for_bos(renderer: Renderer) -> bool:
    """transformers 5 ignores add_bos_token beside a tokenizer.json, but the model may need it."""
    return Config(origin_of(renderer.tokenizer).model_folder).values.get("add_bos_token") is True


def repeated_bos(renderer: Renderer, whole: Rendered) -> Iterator[Finding]:
    bos = renderer.roles.get("bos_token")
    first = whole.runs[0].start if whole.runs else len(whole.text)
    if bos and whole.text[:first].startswith(bos * 2):
        yield Finding(
            "double-bos",
            "warning",
            f"The template itself writes {bos} twice.",
            quoted(whole.text),
            "Remove one of them from the template.",
        )


def no_generation_tag(reason: str) -> Finding:
    """`reason` says why toklab cannot derive a mask either, if it cannot."""
    lead = "The template has no {% generation %} tag, so transformers' assistant mask is all zeros."
    return Finding(
        "no-generation-tag",
        "warning" if reason else "info",
        f"{lead} No mask can be derived: {reason}." if reason else f"{lead} toklab derives one.",
        "apply_chat_template(messages, return_assistant_tokens_mask=True)",
        "Wrap the assistant's text and stop token in {% generation %} … {% endgeneration %}.",
        repairable=True,
    )
