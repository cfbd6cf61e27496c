"""`toklab leaderboard`"""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toklab.cli.options.common import AsJson, LabFile, Pattern, Sources, chosen
from toklab.cli.output import complain, exit_on, show, write
from toklab.core.errors import ToklabError

if TYPE_CHECKING:
    from toklab.features.measure.leaderboard.result import Leaderboard


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LANGUAGE]...", help="Names or codes; by default all languages."),
    ] = None,
    languages: Annotated[
        list[str] | None,
        typer.Option("--language", "-l", metavar="NAME", help="The same, as an option."),
    ] = None,
    sources: Sources = None,
    also: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="Rank a tokenizer of your own among them. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print a row for each language and tokenizer as CSV.")
    ] = False,
    lab: LabFile = None,
    pattern: Pattern = None,
) -> None:
    """Find the cheapest tokenizer for a language, among all of the catalogue.

    With one -t and no language, show that tokenizer across all languages.
    """
    from toklab.features.measure.leaderboard.leaderboard import leaderboard
    from toklab.tokenizer.loading.catalogue import entries

    if as_json and as_csv:
        raise ToklabError("--json and --csv both write to standard output. Give one of them.")
    wanted = [*(names or ()), *(languages or ())] or None
    tokenizers = chosen(sources, lab, pattern) if lab or pattern else sources or None
    if sys.stdout.isatty() and not as_json and not as_csv:
        result = _filled_in_on_screen(wanted, tokenizers, also)
    else:
        result = leaderboard(wanted, tokenizers, also=also)

    if as_json:
        write(result.to_json())
    elif as_csv:
        write(result.export("csv"))
    else:
        show(result)
    # Few people may load all of the catalogue, as some of it is gated.
    optional = {entry.name for entry in entries()} - set(also or ()) if tokenizers is None else ()
    if missing := [each.tokenizer for each in result.failures if each.tokenizer in optional]:
        complain("note", f"Not loaded: {', '.join(missing)}. Name one with -t to see why.")
    exit_on([each for each in result.failures if each.tokenizer not in optional])


def _filled_in_on_screen(
    languages: list[str] | None, tokenizers: Any, also: list[str] | None
) -> "Leaderboard":
    """Show the figures as they arrive, and clear them for the finished result."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    from toklab.display.outline.as_terminal import terminal
    from toklab.display.text import one_line
    from toklab.features.measure.leaderboard import view
    from toklab.features.measure.leaderboard.leaderboard import Board, language_names

    names = language_names(languages)
    board = Board(tokenizers, also)
    console = Console(highlight=False, markup=False, emoji=False)
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while pending := board.pending:
            status = Text(f"Counting {one_line(pending[0])}; {len(pending)} to go.", "cyan")
            live.update(Group(status, terminal(view.outline(board.ranked(names)))), refresh=True)
            board.count_next()
    board.check_not_empty()
    return board.ranked(names)
