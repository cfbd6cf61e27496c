"""Parts of a tool's schema that a template leaves out.

A template may write a schema in any notation, so nothing is searched for. Each part is removed in
turn: if the text stays the same, the template never wrote it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from toklab.conversations.checks.rendering import listed
from toklab.conversations.messages import tool_function
from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template.probes import PROBE_BUDGET
from toklab.core.findings import Finding

_NAMED_SCHEMAS = ("properties", "$defs", "definitions")
_CHOICES = ("anyOf", "oneOf", "allOf", "prefixItems")
_SAY_NOTHING = ("title", "$schema", "$id", "$comment", "additionalProperties", "strict")

Path = tuple[str | int, ...]
"""The keys that lead from a tool's function to one part of it."""


class SchemaCheck:
    """Checks any number of conversations. Each kind of part is tried only once."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._words = set(re.findall(r"""['"]([\w$]+)['"]""", renderer.source))
        self._is_lost: dict[object, bool] = {}

    def findings(self, request: RenderRequest, whole: Rendered) -> Iterator[Finding]:
        for number, tool in enumerate(request.tools or ()):
            function = tool_function(tool)
            name = str(function.get("name"))
            if json.dumps(function, ensure_ascii=False) in whole.text or name not in whole.text:
                continue
            lost = self._lost(request, whole, number, function)
            if lost and ("name",) not in lost:  # a tool that is left out whole is reported as such
                yield Finding(
                    "schema-dropped",
                    "warning",
                    f"The template leaves out part of the schema of the tool {name!r}: "
                    f"{listed(map(_named, lost))}. The model is never shown it.",
                    f"the text is the same without {'.'.join(map(str, lost[0]))}",
                    "Write references out, rename the parameter or say it in the tool's "
                    "description. Or use a template that writes the schema as JSON.",
                )
                return

    def _lost(
        self, request: RenderRequest, whole: Rendered, number: int, function: dict[str, Any]
    ) -> list[Path]:
        """The outermost parts of tool `number` that are not written."""
        parts = list(self._parts(function, (), ()))
        untried = {kind: path for path, kind in parts if kind not in self._is_lost}
        trials = [_without_part(request, number, path) for path in untried.values()]
        outcomes = self._renderer.render(trials, budget=PROBE_BUDGET)
        for kind, outcome in zip(untried, outcomes, strict=True):
            self._is_lost[kind] = isinstance(outcome, Rendered) and outcome.text == whole.text
        lost = [path for path, kind in parts if self._is_lost[kind]]
        return [path for path in lost if not any(path[:at] in lost for at in range(len(path)))]

    def _parts(
        self, schema: Any, path: Path, outer: tuple[object, ...]
    ) -> Iterator[tuple[Path, object]]:
        """Each part's path, and its kind: all about it that the template could tell apart."""
        if not isinstance(schema, dict):
            return
        outer = (*outer, tuple(sorted(map(str, schema))), str(schema.get("type")))
        for key, value in schema.items():
            if _says_nothing(key, value):
                continue
            if key not in ("parameters", "properties"):
                yield (*path, key), (*outer, key)
            if key in _NAMED_SCHEMAS and isinstance(value, dict):
                for name, inner in value.items():
                    # Only a name that the template mentions can be treated apart from others.
                    kind = (*outer, key, name if name in self._words else "")
                    yield (*path, key, name), kind
                    yield from self._parts(inner, (*path, key, name), kind)
            elif key in _CHOICES and isinstance(value, list):
                for at, inner in enumerate(value):
                    yield from self._parts(inner, (*path, key, at), (*outer, key))
            elif key in ("parameters", "input_schema", "items"):
                yield from self._parts(value, (*path, key), (*outer, key))


def _says_nothing(key: str, value: Any) -> bool:
    """A template that writes the fields of an object need not say that it is one."""
    is_implied = key == "type" and value in ("object", "function", "dict", "string")
    return is_implied or key in _SAY_NOTHING or value in (None, "", [], {})


def _without_part(request: RenderRequest, number: int, path: Path) -> RenderRequest:
    tools = json.loads(json.dumps(request.tools))
    holder: Any = tool_function(tools[number])
    for key in path[:-1]:
        holder = holder[key]
    holder.pop(path[-1], None)
    return request._replace(tools=tools, trace=False)


def _named(path: Path) -> str:
    """`("parameters", "properties", "city", "enum")` is "the enum of 'city'"."""
    names = [str(path[at]) for at in range(1, len(path)) if path[at - 1] in _NAMED_SCHEMAS]
    if len(path) > 1 and path[-2] == "properties":
        return f"the parameter {'.'.join(names)!r}"
    return f"the {path[-1]} of {'.'.join(names)!r}" if names else f"its {path[-1]}"
