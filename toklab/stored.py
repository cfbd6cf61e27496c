"""Reopen a result from its JSON."""

import json
import os
from importlib import import_module
from pathlib import Path

from pydantic import ValidationError

from toklab.errors import ToklabError, unknown_choice
from toklab.files import read_text
from toklab.results import FORMAT_VERSION, Result

_RESULTS = {
    "audit": ("analysis.audit", "Audit"),
    "boundaries": ("analysis.boundaries", "Boundaries"),
    "changes": ("workshop.changes", "Changes"),
    "chat": ("analysis.chat", "Chat"),
    "comparison": ("analysis.comparison", "Comparison"),
    "coverage": ("workshop.coverage", "Coverage"),
    "merge": ("workshop.merging", "Merge"),
    "overlap": ("analysis.overlap", "Overlap"),
    "report": ("analysis.report", "Report"),
    "special": ("analysis.special", "SpecialTokens"),
}


def load_result(source: str | os.PathLike[str]) -> Result:
    """Reopen what `result.to_json()` or `--json` wrote, given the file's path or the JSON."""
    if isinstance(source, str) and source.lstrip("\ufeff \t\r\n").startswith("{"):
        label, text = "The text", source.lstrip("\ufeff")
    else:
        label, text = str(source), read_text(Path(source))
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ToklabError(f"{label} is not valid JSON: {error}.") from error
    if not isinstance(payload, dict) or not isinstance(payload.get("format_version"), int):
        raise ToklabError(
            f"{label} is not a toklab result: it has no format_version. "
            "Results come from to_json() or --json."
        )
    if payload["format_version"] > FORMAT_VERSION:
        raise ToklabError(
            f"{label} has format_version {payload['format_version']}, and this toklab reads up "
            f"to {FORMAT_VERSION}. Upgrade toklab to open it."
        )
    kind = str(payload.get("kind"))
    if kind not in _RESULTS:
        raise unknown_choice("kind of result", kind, _RESULTS)
    module, name = _RESULTS[kind]
    try:
        return getattr(import_module(f"toklab.{module}"), name)._from_payload(payload)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ToklabError(
            f"{label} is a damaged {kind} result ({place}: {first['msg']}). Save it again."
        ) from error
