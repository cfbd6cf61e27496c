"""Tables as Markdown, LaTeX and CSV. In each, the user's text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from toklab.core.errors import unknown_choice
from toklab.display.tables import (
    LOSSY,
    Cell,
    Column,
    Table,
    Value,
    cell_text,
    interval_text,
)
from toklab.display.text import one_line

SUFFIXES = {"markdown": ".md", "latex": ".tex", "csv": ".csv"}

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # `\\` would read them as options
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "–": r"\textendash{}",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "×": r"$\times$",
        "α": r"$\alpha$",
    }
)


def export(table: Table, format: str) -> str:
    """`table` in the format named `markdown`, `latex` or `csv`."""
    writers: dict[str, Callable[[Table], str]] = {
        "markdown": to_markdown,
        "latex": to_latex,
        "csv": to_csv,
    }
    if format not in writers:
        raise unknown_choice("table format", format, writers)
    return writers[format](table)


def file_bytes(text: str, format: str) -> bytes:
    """An export as a file. Excel reads CSV as UTF-8 only if it starts with a byte order mark."""
    return text.encode("utf-8-sig" if format == "csv" and not text.isascii() else "utf-8")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Value]]) -> str:
    """CSV in which numbers keep full precision and no text can run as a spreadsheet formula.

    Text that a spreadsheet would evaluate gets a leading apostrophe. None and NaN are empty.
    """
    buffer = io.StringIO()
    for row in (header, *rows):
        # The writer quotes only the line breaks that its terminator holds.
        csv.writer(buffer, lineterminator="\r\n").writerow(map(_csv_value, row))
        buffer.seek(buffer.tell() - 2)
        buffer.write("\n")
    return buffer.getvalue()[: buffer.tell()]


def to_csv(table: Table) -> str:
    """An interval becomes `_low` and `_high` columns, and a lossy mark a `loses_text` column."""
    rows = table.cells()
    spread = [any(row[index].interval for row in rows) for index in range(len(table.columns))]
    lossy = table.has_lossy
    header: list[str] = []
    for column, has_interval in zip(table.columns, spread, strict=True):
        key = column.key or column.label
        header += [key, f"{key}_low", f"{key}_high"] if has_interval else [key]
    lines = []
    for row in rows:
        line: list[Value] = []
        for cell, has_interval in zip(row, spread, strict=True):
            line += [cell.value, *(cell.interval or (None, None))] if has_interval else [cell.value]
        if lossy:
            line.append(any(cell.mark == "lossy" for cell in row))
        lines.append(line)
    if lossy:
        header.append("loses_text")
    return csv_text(header, lines)


def markdown_text(text: str) -> str:
    """`text` as one line of Markdown that renders as itself."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)
    escaped = re.sub(r"^(\d*)([-+=.)])(?= |$|[-=])", r"\1\\\2", escaped)
    return re.sub(r"^ +| +$", lambda match: "&#32;" * len(match[0]), escaped)


def to_markdown(table: Table) -> str:
    def show(cell: Cell, column: Column) -> str:
        text = markdown_text(cell_text(cell, column))
        text = f"**{text}**" if cell.mark == "best" else text + LOSSY * (cell.mark == "lossy")
        return f"{text} ({interval_text(cell, column)})" if cell.interval else text

    lines = [
        [markdown_text(column.label) for column in table.columns],
        ["---:" if column.format else ":---" for column in table.columns],
        *(list(map(show, row, table.columns)) for row in table.cells()),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([grid, *map(markdown_text, table.notes)]) + "\n"


def latex_text(text: str) -> str:
    """`text` as LaTeX that prints it. Scripts beyond Latin need XeLaTeX or LuaLaTeX and a font."""
    return re.sub(r"([-',])(?=\1)", r"\1{}", one_line(text).translate(_LATEX))


def to_latex(table: Table) -> str:
    """A floating table that shrinks to the line's width. It needs booktabs and graphicx."""

    def show(cell: Cell, column: Column) -> str:
        text = latex_text(cell_text(cell, column))
        if column.code:
            text = rf"\texttt{{{text.replace(' ', '~')}}}"
        if cell.mark:
            text = rf"\textbf{{{text}}}" if cell.mark == "best" else text + r"$^\dagger$"
        return text

    def intervals(row: Sequence[Cell]) -> Iterator[str]:
        for cell, column in zip(row, table.columns, strict=True):
            text = latex_text(interval_text(cell, column))
            yield rf"{{\scriptsize {text}}}" if text else ""

    def line(cells: Iterable[str]) -> str:
        return "    " + " & ".join(cells) + r" \\"

    body = []
    for row in table.cells():
        body.append(line(map(show, row, table.columns)))
        if any(cell.interval for cell in row):  # beside their figures they would double the width
            body[-1] += "[-0.5ex]"
            body.append(line(intervals(row)))
    caption = [table.title.rstrip(".") + ".", *table.notes]
    caption += ["Small figures are 95% intervals."] * table.has_intervals
    alignment = "".join("r" if column.format else "l" for column in table.columns)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            r"  \centering\setlength{\tabcolsep}{4pt}",
            rf"  \caption{{{latex_text(' '.join(caption))}}}",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{alignment}}}",
            r"    \toprule",
            line(latex_text(column.label) for column in table.columns),
            r"    \midrule",
            *body,
            r"    \bottomrule",
            r"  \end{tabular}}",
            r"\end{table}",
            "",
        ]
    )


def _csv_value(value: Value) -> Value:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    return None if value != value else value
