"""What `chat` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from toklab.core.errors import unknown_choice
from toklab.core.findings import Failure, Finding
from toklab.core.results import PATHS, DataFrame, Result, also_stored, frame
from toklab.core.tokens import Kind

Source = Literal["template", "message", "tool", "document"]


@dataclass(frozen=True, slots=True)
class ChatToken:
    """A token of the rendered text, which covers `text[start:end]` there.

    `source` says who wrote it, and `index` which message, tool definition or document that was.
    `turn` is the message in whose turn it stands; None before the first and after the last.
    `trained` is None where there is no mask.
    """

    id: int
    text: str
    start: int
    end: int
    kind: Kind
    source: Source
    index: int | None
    turn: int | None
    trained: bool | None


@dataclass(frozen=True)
class Turn:
    """What one message costs: its own `content`, the template's `overhead`, and tool definitions.

    What precedes the first message is a turn with the role "preamble", and the generation prompt
    is one with the role "generation prompt". Their `message` is None.
    """

    message: int | None
    role: str
    tokens: int
    content: int
    tools: int
    overhead: int
    trained: int | None


@dataclass(frozen=True, repr=False)
class Rendering:
    """One conversation as one tokenizer and template give it to the model.

    If the template gave no text, `error` and `findings` say why. `mask_source` is "template" for a
    mask from generation tags, "derived", or None; `mask_note` then says why there is none.
    """

    tokenizer: str = field(metadata=PATHS)
    template: str
    text: str = ""
    tokens: tuple[ChatToken, ...] = ()
    turns: tuple[Turn, ...] = ()
    mask_source: Literal["template", "derived"] | None = None
    mask_note: str = ""
    findings: tuple[Finding, ...] = ()
    error: str | None = None
    error_line: int | None = None

    @property
    @also_stored("ids")
    def ids(self) -> list[int]:
        return [token.id for token in self.tokens]

    @property
    @also_stored("assistant_mask")
    def assistant_mask(self) -> list[int] | None:
        """1 for each token that the loss covers, else 0; None if that cannot be told."""
        return [int(bool(token.trained)) for token in self.tokens] if self.mask_source else None

    @property
    @also_stored("overhead")
    def overhead(self) -> int:
        """How many tokens the template wrote."""
        return sum(turn.overhead for turn in self.turns)

    @property
    def trained(self) -> int | None:
        return sum(turn.trained or 0 for turn in self.turns) if self.mask_source else None

    def __repr__(self) -> str:
        outcome = self.error or f"{len(self.tokens):,} tokens, {self.overhead:,} of them overhead"
        return f"<Rendering {self.tokenizer} with {self.template or 'no'} template: {outcome}>"


@dataclass(frozen=True)
class Chat(Result):
    """The renderings of one conversation. Index it by position or by a tokenizer's name."""

    _kind = "chat"

    roles: tuple[str, ...]  # of the messages
    renderings: tuple[Rendering, ...]
    safe: bool = False
    failures: tuple[Failure, ...] = ()

    def __repr__(self) -> str:
        lines = [f"  {rendering!r}" for rendering in self]
        lines += [f"  {failure.tokenizer} failed: {failure.message}" for failure in self.failures]
        return "\n".join([f"<Chat of {len(self.roles):,} message(s)", *lines]) + ">"

    def __getitem__(self, key: int | str) -> Rendering:
        if not isinstance(key, str):
            return self.renderings[key]
        for rendering in self.renderings:
            if rendering.tokenizer == key:
                return rendering
        raise unknown_choice("tokenizer", key, dict.fromkeys(r.tokenizer for r in self))

    def __iter__(self) -> Iterator[Rendering]:
        return iter(self.renderings)

    def __len__(self) -> int:
        return len(self.renderings)

    @property
    def summary(self) -> DataFrame:
        """A row for each rendering: its tokens, and how many are content, tools and overhead."""
        counted = dict.fromkeys(("tokens", "content", "tools", "overhead", "trained"), "Int64")
        columns = ["tokenizer", "template", *counted, "mask_source", "error"]
        return frame(map(_totals, self), columns, **counted)

    @property
    def by_turn(self) -> DataFrame:
        """A row for each turn of each rendering."""
        rows = [
            {"tokenizer": rendering.tokenizer, "template": rendering.template, **vars(turn)}
            for rendering in self
            for turn in rendering.turns
        ]
        columns = ["tokenizer", "template", *Turn.__dataclass_fields__]
        return frame(rows, columns, message="Int64", trained="Int64")


def _totals(rendering: Rendering) -> dict[str, Any]:
    names = ("tokenizer", "template", "trained", "mask_source", "error")
    row = {name: getattr(rendering, name) for name in names}
    if rendering.error is None:
        for name in ("tokens", "content", "tools", "overhead"):
            row[name] = sum(getattr(turn, name) for turn in rendering.turns)
    return row
