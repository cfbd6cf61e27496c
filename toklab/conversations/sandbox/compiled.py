"""A compiled template that reports where its turns lie. It runs only inside a worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from types import BuiltinMethodType
from typing import Any

from toklab.conversations.sandbox.tracing import TracedTemplate
from toklab.conversations.template.structure import TURN_HOOK, with_turn_hooks
from toklab.tokenizer import transformers_api

OUTPUT_CHARACTERS = 250_000  # beyond eight times the size of the input
_DICT_ATTRIBUTES = frozenset(dir(dict))
_PLAIN_METHODS = frozenset(["startswith", "endswith", "strip", "lstrip", "rstrip", "split"])
_JINJA_OPTIONS = {"_loop_vars", "_block_vars"}  # added to every call, for functions that ask


class TooLong(Exception):
    pass


class Compiled:
    """Stands in for the template, and its environment, in transformers' renderer."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._template = transformers_api.compile_chat_template(with_turn_hooks(source))
        self._traced: TracedTemplate | None = None
        self._variables: dict[str, Any] = {}
        self._rounds: list[tuple[int, Any, int]] = []  # loop, item, characters written before it
        self._generated: list[tuple[int, int]] = []
        self._size = 0
        self.environment = self
        self._hook = self._note_round
        _add_shortcuts(self._template.environment, self._hook)

    @contextmanager
    def activate_tracker(self, _: list[str], generated: list[tuple[int, int]]) -> Iterator[None]:
        """transformers joins all the output at each generation tag. Counting it is linear."""
        self._generated = generated
        with self._template.environment.activate_tracker([], generated):
            yield

    def generate(self, **variables: Any) -> Iterator[str]:
        self._variables, self._rounds, self._size = variables, [], 0
        generated, placed, limit = self._generated, 0, OUTPUT_CHARACTERS
        blocks = []
        for block in self._template.generate(variables, **{TURN_HOOK: self._hook}):
            while placed < len(generated):
                generated[placed] = (self._size, self._size + generated[placed][1])
                placed += 1
            blocks.append(block)
            self._size += len(block)
            if self._size > limit:
                limit = OUTPUT_CHARACTERS + 8 * len(repr(variables))
                if self._size > limit:
                    raise TooLong(f"it wrote more than {limit:,} characters")
        return iter(blocks)

    def _note_round(self, loop: int, item: Any) -> None:
        self._rounds.append((loop, item, self._size))

    def rounds(self, text: str) -> list[tuple[int, int, int | None, int]]:
        """The rounds of the last render that wrote something: start, end, message and loop."""
        numbers = {id(message): at for at, message in enumerate(self._variables["messages"])}
        return [
            (start, min(end, len(text)), numbers.get(id(item)), loop)
            for (loop, item, start), (_, _, end) in pairwise(self._rounds)
            if _could_be_message(item) and start < min(end, len(text))
        ]

    def runs(self, text: str) -> list[tuple[int, int, str, int, str]]:
        self._traced = self._traced or TracedTemplate(self._template.environment, self._source)
        return self._traced.runs(self._variables, text)


def _could_be_message(item: Any) -> bool:
    """A loop may go over the messages, copies of them or their indices, or over tool calls."""
    if isinstance(item, dict) and "role" not in item:
        return "function" not in item and "arguments" not in item
    return item is not None


def _add_shortcuts(environment: Any, hook: Any) -> None:
    """Most of a render is spent in the sandbox's checks. These give the same answers sooner."""
    checked_getattr, checked_call = environment.getattr, environment.call
    is_safe, verdicts = environment.is_safe_attribute, dict[tuple[type, str], bool]()

    def getattr_or_key(value: Any, name: str) -> Any:
        if type(value) is dict and name not in _DICT_ATTRIBUTES:  # `message.role`
            return value[name] if name in value else environment.undefined(obj=value, name=name)
        if type(value) is str and name in _PLAIN_METHODS:
            return getattr(value, name)
        return checked_getattr(value, name)

    def is_safe_for_type(value: Any, name: str, found: Any) -> bool:
        key = type(value), name
        if key not in verdicts:
            verdicts[key] = is_safe(value, name, found)
        return verdicts[key]

    def call(context: Any, function: Any, /, *arguments: Any, **options: Any) -> Any:
        is_plain = type(function) is BuiltinMethodType and type(function.__self__) is str
        if (is_plain or function is hook) and options.keys() <= _JINJA_OPTIONS:
            return function(*arguments)
        return checked_call(context, function, *arguments, **options)

    environment.getattr, environment.call = getattr_or_key, call
    environment.is_safe_attribute = is_safe_for_type
