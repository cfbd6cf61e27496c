"""The `toklab` command: one module a command, each importing its work only when it runs."""

import io
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import toklab
from toklab.cli.interpreter import tune_for
from toklab.cli.output import checked_output, complain, with_all_flag
from toklab.cli.rates import read_typed_numbers
from toklab.core.errors import ToklabError, ToklabWarning
from toklab.core.progress import has_screen

# Each job has a folder in `commands/`, and a panel in `--help`.
_JOBS = {
    "look": "Look at text",
    "measure": "Choose a tokenizer",
    "finetune": "Prepare a fine-tune",
    "make": "Make or change one",
    "publish": "Publish",
}
_COMMANDS = {
    "look": ["app", "show", "count", "encode", "decode", "cut"],
    "measure": ["leaderboard", "compare", "align", "overlap", "report"],
    "finetune": ["chat", "audit", "repair", "undertrained"],
    "make": [
        "train",
        "sweep",
        "add-tokens",
        "extend",
        "prune",
        "merge",
        "transplant",
        "diff",
        "lab",
    ],
    "publish": ["convert", "push", "space"],
}


def _bare_flags(parameters: list[Any]) -> list[Any]:
    """typer would write <bool> beside a flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare_flags(super().get_params(ctx))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"toklab {toklab.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Compare, debug, train and publish tokenizers."""


def build(asked: str | None = None) -> typer.Typer:
    """The program. If `asked` is a command, the others are left out, which starts it sooner."""
    is_command = any(asked in names for names in _COMMANDS.values())
    program = typer.Typer(
        cls=_Group,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for job, names in _COMMANDS.items():
        for name in names:
            if is_command and name != asked:
                continue
            module = import_module(f"toklab.cli.commands.{job}.{name.replace('-', '_')}")
            settings = getattr(module, "CONTEXT_SETTINGS", None)
            add = program.command(
                name, cls=_Command, rich_help_panel=_JOBS[job], context_settings=settings
            )
            read_typed_numbers(module.command)
            add(with_all_flag(module.command))
    return program


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    complain("note" if issubclass(category, ToklabWarning) else "warning", message)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An expected failure is one message and exit status 1."""
    is_whole_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    command = arguments[0] if arguments else None
    if is_whole_process:
        tune_for(arguments)
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    if not has_screen():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack most of Unicode
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            with checked_output():
                build(command)(arguments, prog_name="toklab")
        except ToklabError as error:
            complain("error", error)
            sys.exit(1)
