"""Reopen a result from its JSON."""

import json
import os
from pathlib import Path
from pkgutil import resolve_name

from pydantic import ValidationError

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.files import read_text
from toklab.core.results import FORMAT_VERSION, Result
from toklab.features import KINDS


def load_result(source: str | os.PathLike[str]) -> Result:
    """Reopen what `result.to_json()` or `--json` wrote. It needs no tokenizer.

    Args:
        source: The file's path, or the JSON itself.
    """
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
    if kind not in KINDS:
        raise unknown_choice("kind of result", kind, KINDS)
    try:
        return resolve_name(KINDS[kind].result)._from_payload(payload)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ToklabError(
            f"{label} is a damaged {kind} result ({place}: {first['msg']}). Save it again."
        ) from error
