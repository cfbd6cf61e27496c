"""A count: the totals, then the largest files."""

from toklab.display.outline import Answer, Blocks, BySurface, Failures, Note, Top
from toklab.display.tables import Cell, Column, Table
from toklab.display.text import counted, short_names
from toklab.features.look.count.result import Count

_MOST_FILES = 500
_FILES_IN_A_TERMINAL = 15


def outline(result: Count) -> Blocks:
    has_prices = any(each.price is not None for each in result.tokenizers)
    return [
        _answer(result),
        Failures(result.failures),
        _totals(result, has_prices) if has_prices or len(result.tokenizers) > 1 else None,
        Top(_files(result), _FILES_IN_A_TERMINAL) if len(result.paths) > 1 else None,
        # A command has written the notes to standard error already.
        BySurface(html=[Note(note, "plain") for note in result.notes]),
    ]


def _answer(result: Count) -> Answer:
    files = result.paths[0] if len(result.paths) == 1 else counted(len(result.paths), "file")
    files = "standard input" if files == "-" else files
    losses = [
        f"{each.name} loses {each.lost_share:.0%} of the text, so its count is too low to compare."
        for each in result.tokenizers
        if each.lossy
    ]
    whole = [each for each in result.tokenizers if not each.lossy]
    names = [each.name for each in result.tokenizers]
    if not whole and len(names) > 1:
        return Answer(f"No tokenizer keeps the text of {files}.", losses, tone="warning")
    fewest = min(whole or result.tokenizers, key=lambda each: each.total)
    sentence = f"{counted(fewest.total, 'token')} in {files} with {fewest.name}"
    return Answer(sentence + (", the fewest." if len(whole) > 1 else "."), losses, names=names)


def _files(result: Count) -> Table:
    names = short_names([each.name for each in result.tokenizers])
    columns = [Column("Path", code=True), *(Column(name, ",") for name in names.values())]
    first = result.tokenizers[0].tokens
    order = sorted(range(len(result.paths)), key=lambda file: -first[file])
    rows: list[list[Cell | str]] = []
    for file in order[:_MOST_FILES]:
        path = result.paths[file]
        cells = (_tokens(each.tokens[file], path in each.lossy_files) for each in result.tokenizers)
        rows.append([path, *cells])
    notes = []
    if rest := order[_MOST_FILES:]:
        tokens = counted(sum(first[file] for file in rest), "token")
        notes.append(f"And {counted(len(rest), 'file')} with {tokens}. The JSON has them all.")
    return Table("Tokens by file", columns, rows, notes)


def _totals(result: Count, has_prices: bool) -> Table:
    columns = [Column("Tokenizer"), Column("Tokens", ",")]
    rows: list[list[Cell | str]] = [
        [each.name, _tokens(each.total, each.lossy)] for each in result.tokenizers
    ]
    if has_prices:
        columns.append(Column("Cost", ",.2f", help="In the currency of the price."))
        for row, each in zip(rows, result.tokenizers, strict=True):
            row.append(_cost(each.cost))
    return Table("Total", columns, rows)


def _tokens(count: int, lossy: bool) -> Cell:
    return Cell(count, mark="lossy" if lossy else "")


def _cost(cost: float | None) -> Cell:
    """A short prompt costs a fraction of a cent, which two decimals would show as nothing."""
    if cost and cost < 1:
        return Cell(cost, text=f"{cost:.4f}" if cost >= 0.001 else f"{cost:.7f}")
    return Cell(cost)
