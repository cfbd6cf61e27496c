"""What a call came to: its value or its error, and the notices on the way."""

import gc
import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

from toklab.core.errors import ToklabError, capture_notices, message_of


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str | None = None
    notices: list[str] = field(default_factory=list)

    def size(self) -> int:
        """About how many bytes of memory it holds."""
        sizes: dict[int, int] = {}
        parts: list[object] = [self]
        while parts:
            part = parts.pop()
            if id(part) not in sizes and not isinstance(part, type | ModuleType | FunctionType):
                sizes[id(part)] = sys.getsizeof(part)
                parts += gc.get_referents(part)
        return sum(sizes.values())


def attempt(work: Callable[[], Any]) -> Outcome:
    """Call `work`. An unexpected failure goes to the log, and becomes an error without details."""
    value, error = None, None
    with capture_notices() as notices:
        try:
            value = work()
        except ToklabError as failure:
            error = message_of(failure)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as failure:  # a panic in Rust is no Exception
            logging.getLogger("toklab").exception("Unexpected failure")
            error = (
                f"toklab failed unexpectedly ({type(failure).__name__}). "
                "The server's log has the details."
            )
    return Outcome(value, error, list(notices))


class Background:
    """An `attempt` that has started in a thread of its own, which does not delay Ctrl-C."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.started = time.monotonic()
        self.future: Future[Outcome] = Future()
        threading.Thread(target=lambda: self.future.set_result(attempt(work)), daemon=True).start()
