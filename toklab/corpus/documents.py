"""What readers yield: documents, and the rows that could not become one."""

from typing import Any, NamedTuple

from toklab.core.messages import Message


class Document(NamedTuple):
    """One text of a corpus.

    `position` counts from 0 within the group; in a parallel corpus, documents at one position are
    translations of each other. `line` is where the document starts in `file`, from 1, or its row
    in a source that has no lines. A conversation also has `messages` (each with a role and a
    content) and perhaps `tools`; its `text` is the contents joined by line breaks. `ending` is
    what a plain text has between this document and the next: its line end and any blank lines.
    """

    text: str
    group: str
    position: int
    file: str = ""
    line: int = 0
    messages: list[dict[str, Any]] | None = None
    tools: list[Any] | None = None
    ending: str = ""


class RawRow(NamedTuple):
    """A row as it was parsed: a dict of all its columns, or whatever else its line holds."""

    value: Any
    file: str
    line: int
    counted_in: str = "line"

    @classmethod
    def of(cls, document: Document) -> "RawRow":
        """For a source that has only documents to give."""
        value: Any = document.text
        if document.messages is not None:
            value = {"messages": document.messages, "tools": document.tools}
        return cls(value, document.file or document.group, document.line)


class BadRow(NamedTuple):
    """A row that could not be read. `counted_in` says whether `line` counts lines or rows."""

    file: str
    line: int
    problem: str
    counted_in: str = "line"

    def __str__(self) -> str:
        return Message(f"{self.file}, {self.counted_in} {self.line}: ", self.problem)


class RowError(Exception):
    """What is wrong with a row; the reader that catches it adds the file and line."""

    def __init__(self, *parts: object) -> None:
        super().__init__(Message(*parts))
