"""The one exception and the one warning that toklab raises."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from sys import _getframe


class ToklabError(Exception):
    """An expected failure. Its message names the value, the problem and the remedy."""


class ToklabWarning(UserWarning):
    """The work went on, but something about it may surprise you."""


def notice(message: str) -> None:
    """Warn, pointing at the first caller outside toklab."""
    package = str(Path(__file__).parent)
    frame, level = _getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ToklabWarning, stacklevel=level)


def unknown_choice(what: str, value: object, choices: Iterable[str]) -> ToklabError:
    """The error for a value that is not among `choices`, with the nearest one suggested."""
    names = list(choices)
    near = get_close_matches(str(value), names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return ToklabError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(names)}.")


@contextmanager
def native_failures(context: str) -> Iterator[None]:
    """Turn a library's failure into a ToklabError that starts with `context`.

    A Rust panic arrives as a BaseException, which `except Exception` would miss.
    """
    try:
        yield
    except (ToklabError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise ToklabError(f"{context}: {str(error) or type(error).__name__}") from error
