"""What `decode` returns."""

from dataclasses import dataclass
from typing import Any

from toklab.core.results import DataFrame, Result, also_stored, frame


@dataclass(frozen=True)
class DecodedToken:
    """`kind` is a token's `Kind`, or says why the id is no token:

    ignored  -100, which a label has where there is no loss
    invalid  the vocabulary has no such id
    omitted  ids that were printed as `...`; `id` is None
    """

    id: int | None
    kind: str
    text: str = ""  # with parts of a character as \\xNN
    spelling: str = ""


@dataclass(frozen=True)
class DecodedSequence:
    """`text` leaves out the ids that are no tokens. `name` is the one printed before the ids."""

    name: str
    text: str
    tokens: tuple[DecodedToken, ...]
    reencodes: bool  # whether encoding the text gives these ids again
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decoding(Result):
    """One or more sequences of ids, as text and token by token."""

    _kind = "decoding"

    tokenizer: str
    sequences: tuple[DecodedSequence, ...]
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Decoding by {self.tokenizer!r}: {self.text[:200]!r}>"

    @property
    @also_stored("text")
    def text(self) -> str:
        """The text of each sequence, with a line break between each two."""
        return "\n".join(sequence.text for sequence in self.sequences)

    @property
    def table(self) -> DataFrame:
        """A row for each id: sequence, position, id, token, spelling, kind."""
        return frame(self._rows(), id="Int64")

    @also_stored("table")
    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "sequence": number,
                "position": position,
                "id": token.id,
                "token": token.text,
                "spelling": token.spelling,
                "kind": token.kind,
            }
            for number, sequence in enumerate(self.sequences)
            for position, token in enumerate(sequence.tokens)
        ]
