"""Draw a result from the outline that the view of its kind states."""

from importlib import import_module

from toklab.core.results import Result
from toklab.display import outline as blocks
from toklab.display.markup import Markup
from toklab.display.page import standalone
from toklab.features import KINDS


def outline(result: Result, **options: object) -> blocks.Blocks:
    """`options` are those that the view takes, such as a comparison's `columns`."""
    view = import_module(KINDS[result._kind].view)
    return view.outline(result, **options)


def html(result: Result, **options: object) -> Markup:
    """For a page that already has the styles."""
    return blocks.html(outline(result, **options))


def to_html(result: Result, **options: object) -> str:
    return standalone(html(result, **options))


def print_terminal(result: Result, *, everything: bool = False, **options: object) -> None:
    from toklab.display import console
    from toklab.display.outline.as_terminal import terminal

    console.show(terminal(outline(result, **options), everything=everything))
