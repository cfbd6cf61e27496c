"""The options that every reader obeys."""

import codecs
from dataclasses import dataclass

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.messages import Option

UNITS = ("line", "paragraph", "file")
FORMATS = ("text", "jsonl", "json", "csv", "tsv", "parquet", "spreadsheet")

# How messages refer to the options.
TEXT_COLUMN = Option("text_column")
GROUP_COLUMN = Option("group_column")
UNIT = Option("unit")
PARALLEL = Option("parallel")
FORMAT = Option("format", cli="--corpus-format")
ENCODING = Option("encoding")
SAMPLE_ROWS = Option("sample_rows")
SKIP_BAD_ROWS = Option("skip_bad_rows", python="skip_bad_rows=True")


@dataclass(frozen=True)
class Options:
    text_columns: tuple[str, ...] = ()
    group_column: str | None = None
    unit: str | None = None
    parallel: bool = False
    format: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    sample_rows: int | None = None  # of a data set on the Hub
    max_bytes: int | None = None
    allow_plain_text: bool = False  # plain files may stand beside tables with the text column
    joins_lines: bool = False  # for training: many lines of a plain text come as one document
    all_columns: bool = False  # for raw rows

    def __post_init__(self) -> None:
        if self.unit not in (None, *UNITS):
            raise unknown_choice("unit", self.unit, UNITS)
        if self.format not in (None, *FORMATS):
            raise unknown_choice("corpus format", self.format, FORMATS)
        if self.parallel and self.skip_bad_rows:
            raise ToklabError(
                "Skipping a row of a parallel corpus would misalign every row after it. Mend the "
                "rows, or leave out ",
                SKIP_BAD_ROWS,
                " or ",
                PARALLEL,
                ".",
            )
        if self.group_column and len(self.text_columns) > 1:
            raise ToklabError(
                f"Each of the text columns {', '.join(self.text_columns)} is a group already. "
                f"Name one text column, or leave out the group column {self.group_column!r}."
            )
        rows = self.sample_rows
        if rows is not None and (type(rows) is not int or rows < 1):
            raise ToklabError(SAMPLE_ROWS, f" is {rows!r}. Give a whole number above 0.")
        if self.encoding is not None:
            _check_encoding(self.encoding)

    @property
    def groups_by_file(self) -> bool:
        return not self.group_column and len(self.text_columns) < 2

    @property
    def named_columns(self) -> tuple[str, ...]:
        """The columns that the user asked for."""
        return (*self.text_columns, self.group_column) if self.group_column else self.text_columns

    def arguments(self) -> tuple[str, ...]:
        """The same options as typed on the command line."""
        values: list[tuple[Option, str | None]] = [
            *((TEXT_COLUMN, column) for column in self.text_columns),
            (GROUP_COLUMN, self.group_column),
            (UNIT, self.unit),
            (FORMAT, self.format),
            (ENCODING, self.encoding),
            (SAMPLE_ROWS, str(self.sample_rows or "")),
        ]
        words = []
        for option, value in values:
            if value:
                words += [option.flag, value]
        if self.parallel:
            words.append(PARALLEL.flag)
        if self.skip_bad_rows:
            words.append(SKIP_BAD_ROWS.flag)
        return tuple(words)


def _check_encoding(name: str) -> None:
    try:
        "".encode(name)  # refuses codecs that are not for text, such as hex
        codecs.getincrementaldecoder(name)
    except (LookupError, ValueError) as error:
        raise ToklabError(
            f"Unknown encoding {name!r}. Give a name such as utf-8, cp1251 or shift_jis."
        ) from error
