"""What passes between toklab and a rendering process."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from toklab.core.tokens import Span

HEADER = struct.Struct("!Q")  # the length of what follows
MEMORY_BYTES = 512 * 2**20
TOO_MUCH_MEMORY = f"it needed more than {MEMORY_BYTES // 2**20} MB of memory"


class RenderRequest(NamedTuple):
    """One call of `apply_chat_template`, on plain data."""

    messages: Sequence[Mapping[str, Any]]
    tools: Sequence[Mapping[str, Any]] | None = None
    add_generation_prompt: bool = False
    continue_final_message: bool | str = False
    trace: bool = False  # also find where the text came from
    variables: Mapping[str, Any] | None = None  # of this conversation alone


class Run(NamedTuple):
    """A span of rendered text that came from the caller's data and not from the template."""

    start: int
    end: int
    source: Literal["message", "tool", "document", "variable"]
    number: int  # which message, tool or document
    part: str  # of a message: "content", "content.2", "reasoning", "tool_calls.0", "role", "other"


class Round(NamedTuple):
    """The text that one round of one of the template's outer loops wrote."""

    start: int
    end: int
    message: int | None  # which message the loop was at; None if it was at something else
    loop: int  # its place in `structure.outer_loops`


class Rendered(NamedTuple):
    text: str
    generated: list[Span]  # what lies inside {% generation %}
    runs: list[Run]  # in order; empty unless traced
    rounds: list[Round]


class Refusal(NamedTuple):
    """Why there is no text: the source is not Jinja, the template raised, or it broke a limit."""

    cause: Literal["syntax", "raised", "limit"]
    message: str
    line: int | None = None
