"""Results go to standard output; notices and failures go to standard error."""

import errno
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toklab.core.errors import ToklabError
from toklab.core.messages import Message, reword
from toklab.core.text import inert

if TYPE_CHECKING:
    from toklab.core.findings import Failure
    from toklab.core.results import Result

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)

_All = Annotated[bool, typer.Option("--all", help="Print every detail, not just the answer.")]
_everything = ContextVar("everything", default=False)


def complain(level: str, message: object) -> None:
    """Print a text, an error or a warning on standard error, with its options named as flags.

    Control characters from a user's file are escaped.
    """
    text = reword(Message(message), lambda option: option.flag)
    label = typer.style(f"{level}:", fg=_COLOURS[level], bold=True)
    typer.echo(f"{label} {inert(text)}", err=True)


def write(text: str) -> None:
    """Machine-readable output: UTF-8 whatever the locale, ending in a newline.

    A file or a pipe gets the text as it is. On a terminal, control characters are escaped.
    """
    if sys.stdout.isatty():
        text = inert(text.replace("\r\n", "\n"))
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode() + (b"" if text.endswith("\n") else b"\n"))
    sys.stdout.buffer.flush()


@contextmanager
def checked_output() -> Iterator[None]:
    """Turn a standard output that cannot take more, such as a full disk, into a ToklabError."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.filename or error.errno not in _WRITE_FAILURES:
            raise
        # Python flushes again as it exits, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise ToklabError(f"Cannot write the output: {error.strerror}.") from error


def with_all_flag(command: Callable[..., None]) -> Callable[..., None]:
    """Give `--all` to a command that prints a result, which is one that has `--json`."""
    signature = inspect.signature(command)
    if "as_json" not in signature.parameters:
        return command

    @wraps(command)
    def run(*, everything: bool = False, **arguments: Any) -> None:
        previous = _everything.set(everything)
        try:
            command(**arguments)
        finally:
            _everything.reset(previous)

    flag = inspect.Parameter(
        "everything", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_All
    )
    parameters = [*signature.parameters.values(), flag]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def show(result: "Result", **options: object) -> None:
    """Print a result for people: the answer, or with `--all` every detail."""
    from toklab.features.render import print_terminal

    print_terminal(result, everything=_everything.get(), **options)


def emit(result: "Result", *, as_json: bool, quote: bool = False, **options: object) -> None:
    """Print a result, then fail if it lacks a tokenizer that was asked for."""
    if as_json:
        write(result.to_json(quote=quote))
    else:
        show(result, **options)
    exit_on(getattr(result, "failures", ()))


def exit_on(failures: "Sequence[Failure]") -> None:
    for failure in failures:
        complain("error", Message(f"{failure.tokenizer}: ", failure.message))
    if failures:
        raise typer.Exit(1)
