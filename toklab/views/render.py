"""Find a result's view: the module of this package that is named after the result's kind.

A view module has `html(result)`, which returns markup, and `terminal(result)`, which returns
something rich can print.
"""

from importlib import import_module
from types import ModuleType

from toklab.results import Result


def _view(result: Result) -> ModuleType:
    return import_module(f"toklab.views.{result._kind}")


def to_html(result: Result) -> str:
    from toklab.views.page import standalone

    return standalone(_view(result).html(result))


def print_terminal(result: Result) -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 200)  # a pipe has no edge to squeeze numbers against
    console.print(_view(result).terminal(result))
