"""Find which characters of a rendering came from which message.

The template runs a second time on marked strings (see `marks`), in a copy of transformers'
environment that carries the marks through every string operation. The values are unchanged, so
the template takes the same branches, and a message is followed through trimming, splitting,
repeating and escaping without searching the output for it.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from jinja2 import Environment, TemplateError
from jinja2.nodes import EvalContext
from jinja2.runtime import Context

from toklab.conversations.messages import REASONING_KEYS, is_thought
from toklab.conversations.sandbox.marks import (
    OWN,
    RUN,
    Owners,
    concat,
    cut_from,
    is_marked,
    is_word,
    joined,
    marked,
    marks_of,
)

Field = tuple[str, int, str]

_STRUCTURAL = frozenset({"type"})
_RESHAPING_FILTERS = (
    "capitalize",
    "center",
    "e",
    "escape",
    "forceescape",
    "indent",
    "lower",
    "safe",
    "string",
    "striptags",
    "title",
    "truncate",
    "upper",
    "urlencode",
    "urlize",
    "wordwrap",
)
_SPELLING_FILTERS = ("format", "pprint", "xmlattr")
_CUTTING_METHODS = ("split", "rsplit", "splitlines", "partition", "rpartition")


class TracedTemplate:
    def __init__(self, environment: Any, source: str) -> None:
        self._owners = Owners()
        self._fields: list[Field] = []
        traced = environment.overlay()
        self._call, self._binop = traced.call, traced.call_binop
        traced.call, traced.call_binop, traced.concat = self._traced_call, self._operate, concat
        traced.intercepted_binops = frozenset("+*%")
        traced.filters = dict(traced.filters)
        for name in ("join", "replace", "reverse", "tojson", "trim"):
            traced.filters[name] = self._filter(name, traced.filters[name])
        for name in (*_RESHAPING_FILTERS, *_SPELLING_FILTERS):
            traced.filters[name] = self._filter(name, traced.filters[name])
        self._template = traced.from_string(source)
        # Compiled templates call these two by name for {{ x }} and x ~ y.
        self._template.root_render_func.__globals__.update(
            str=lambda value: self._owners.text(value),
            str_join=lambda values: concat(map(self._owners.text, values)),
        )

    def runs(self, variables: dict[str, Any], text: str) -> list[tuple[int, int, str, int, str]]:
        """The stretches of `text`, the real rendering, that came from `variables`."""
        self._owners, self._fields = Owners(), [("template", 0, "")]
        claimed = {name: self._claim_variable(name, value) for name, value in variables.items()}
        try:
            again = concat(self._template.generate(**claimed))
        except (TemplateError, TypeError, ValueError, LookupError):  # the real render did not fail
            again = self._owners.located(text, [claimed["tools"], claimed["messages"]])
        if not str.startswith(again, text):  # the template read the clock or drew a random number
            again = self._owners.located(text, [again]) if len(again) != len(text) else again
        return [
            (*run.span(), *self._fields[ord(run[1])])
            for run in RUN.finditer(marks_of(again)[: len(text)])
            if run[1] != OWN
        ]

    def _claim(self, value: Any, field: Field) -> Any:
        self._fields.append(field)
        structural = _STRUCTURAL if field[0] == "message" else frozenset()
        return self._owners.claim(value, chr(len(self._fields) - 1), structural)

    def _claim_variable(self, name: str, value: Any) -> Any:
        if name == "messages":
            return [self._claim_message(message, number) for number, message in enumerate(value)]
        if name in ("tools", "documents") and isinstance(value, list):
            return [self._claim(item, (name[:-1], at, "")) for at, item in enumerate(value)]
        return value if name.endswith("_token") else self._claim(value, ("variable", 0, name))

    def _claim_message(self, message: dict[str, Any], number: int) -> dict[str, Any]:
        claimed = {}
        for key, value in message.items():
            if key == "role" and is_word(value):  # templates build their markers from it
                claimed[key] = value
            elif key in ("content", "tool_calls") and isinstance(value, list):
                fields = (
                    ("message", number, "reasoning" if is_thought(part) else f"{key}.{at}")
                    for at, part in enumerate(value)
                )
                claimed[key] = list(map(self._claim, value, fields))
            else:
                known = (
                    key if key in ("content", "role", "tool_calls", "function_call") else "other"
                )
                part = "reasoning" if key in REASONING_KEYS else known
                claimed[key] = self._claim(value, ("message", number, part))
        return claimed

    def _operate(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        result = self._binop(context, operator, left, right)
        if not isinstance(result, str):
            return result
        if operator == "*":
            text, count = (left, right) if isinstance(left, str) else (right, left)
            return marked(result, marks_of(text) * count)
        if operator == "+" and len(result) == len(left) + len(right):
            return marked(result, marks_of(left) + marks_of(right))
        if operator == "+":  # a string marked safe escapes its neighbour
            return self._owners.located(result, [left, right])
        return self._formatted(result, left, [right])

    def _formatted(self, result: str, pattern: str, values: list[Any]) -> str:
        if is_marked(pattern) and marks_of(pattern).strip(OWN):
            return self._owners.transformed(result, pattern)
        return self._owners.located(result, [*values, ""])

    def _traced_call(self, context: Context, function: Any, /, *args: Any, **options: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # the sandbox wraps str.format
        text = getattr(method, "__self__", None)
        if not isinstance(text, str):
            return self._call(context, function, *args, **options)
        name = method.__name__
        if name == "join" and args:
            args = (list(args[0]), *args[1:])
        result = self._call(context, function, *args, **options)
        options = {key: value for key, value in options.items() if not key.startswith("_")}
        return self._after_method(name, text, [*args, *options.values()], result)

    def _after_method(self, name: str, text: str, args: list[Any], result: Any) -> Any:
        if name in _CUTTING_METHODS:
            separated = name.endswith("split") and args and isinstance(args[0], str)
            return type(result)(cut_from(text, result, len(args[0]) if separated else 0))
        if not isinstance(result, str):
            return result
        if name in ("strip", "lstrip", "rstrip", "removesuffix"):
            return cut_from(text, [result])[0]
        if name == "removeprefix":
            return marked(result, marks_of(text)[len(text) - len(result) :])
        if name in ("format", "format_map"):
            return self._formatted(result, text, args)
        if name == "join":
            return self._owners.transformed(result, joined(text, args[0]))
        if name == "replace" and args[0]:
            pieces = str.split(text, args[0], args[2] if args[2:] and args[2] is not None else -1)
            return self._owners.transformed(
                result, joined(args[1], cut_from(text, pieces, len(args[0])))
            )
        return self._owners.transformed(result, text)

    def _filter(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def traced(*args: Any, **options: Any) -> Any:
            at = int(isinstance(args[0], Context | EvalContext | Environment))
            value = args[at]
            if name == "join" and isinstance(value, Iterator):
                value = list(value)
            result = function(*args[:at], value, *args[at + 1 :], **options)
            if not isinstance(result, str):
                return result
            return self._after_filter(name, value, list(args[at + 1 :]), options, result)

        return traced

    def _after_filter(
        self, name: str, value: Any, args: list[Any], options: dict[str, Any], result: str
    ) -> str:
        owners = self._owners
        if name == "tojson" and isinstance(value, str):
            inner = owners.located(result[1:-1], [value], quoted=True)
            return marked(result, OWN + marks_of(inner) + OWN)
        if name == "tojson":
            return owners.located(result, [value], quoted=True)
        if name == "join":
            attribute = options.get("attribute", args[1] if args[1:] else None)
            if attribute is not None:
                return owners.located(result, [[_get(item, attribute) for item in value], ""])
            separator = owners.text(options.get("d", args[0] if args else ""))
            return self._owners.transformed(
                result, joined(separator, [owners.text(item) for item in value])
            )
        if name == "trim":
            return self._after_method("strip", owners.text(value), args, result)
        if name == "replace" and len(args) >= 2:
            texts = [owners.text(args[0]), owners.text(args[1]), *args[2:], *options.values()]
            return self._after_method(name, owners.text(value), texts, result)
        if name == "reverse":
            return marked(result, marks_of(value)[::-1])
        if name == "format":
            return self._formatted(result, owners.text(value), [*args, *options.values()])
        if name in _SPELLING_FILTERS:
            return owners.located(result, [value])
        return owners.transformed(result, value)


def _get(item: Any, path: Any) -> Any:
    for key in str(path).split("."):
        item = item.get(key) if isinstance(item, dict) else item
    return item
