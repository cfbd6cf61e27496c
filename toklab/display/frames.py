"""The default view of a result: a table for each of its DataFrames, with failures and findings.

A DataFrame is any public property that returns one. Its name is the table's title, and the first
line of its docstring is the note under it.
"""

import inspect
from functools import cached_property

import pandas as pd

from toklab.core.results import Result
from toklab.display.outline import Blocks, Failures, Findings, Top
from toklab.display.tables import Column, Table, Value

MOST_ROWS = 100


def outline(result: Result) -> Blocks:
    return [
        Failures(getattr(result, "failures", ())),
        [Top(table) for table in result_tables(result)],
        Findings(getattr(result, "findings", ())),
    ]


def result_tables(result: Result) -> list[Table]:
    """In the order that the result's class defines them."""
    members: dict[str, object] = {}
    for base in reversed(type(result).__mro__):
        members |= vars(base)
    found = []
    for name, member in members.items():
        if name.startswith("_") or not isinstance(member, property | cached_property):
            continue
        frame = getattr(result, name)
        if isinstance(frame, pd.DataFrame):
            notes = (inspect.getdoc(member) or "").splitlines()[:1]
            found.append(frame_table(_label(name), frame, notes))
    return found


def frame_table(title: str, frame: pd.DataFrame, notes: list[str] | None = None) -> Table:
    """The first `MOST_ROWS` rows of `frame`, with a number format chosen by each column's type."""
    columns = [Column(_label(str(name)), _format(frame[name]), str(name)) for name in frame]
    shown = frame.head(MOST_ROWS).to_dict("split")["data"]
    notes = list(notes or ())
    if len(frame) > MOST_ROWS:
        notes.append(f"The first {MOST_ROWS} of {len(frame):,} rows.")
    return Table(title, columns, [list(map(_value, row)) for row in shown], notes)


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _format(column: "pd.Series") -> str:
    if pd.api.types.is_integer_dtype(column):
        return "d" if column.name == "id" else ","
    return ",.3f" if pd.api.types.is_float_dtype(column) else ""


def _value(value: object) -> Value:
    if value is None or isinstance(value, str | int | float):
        return value
    return value.hex(" ") if isinstance(value, bytes) else str(value)
