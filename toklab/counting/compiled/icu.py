"""ICU's word breaker, run by a kernel through the C interface of the ICU that icu4py has loaded.

icu4py itself holds the interpreter's lock, which keeps Chinese, Japanese and Thai to one core.
"""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_void_p
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from toklab.counting.compiled.kernels.words import list_breaks
from toklab.counting.compiled.native import run
from toklab.metrics.words import word_breaks as locked_word_breaks

_WORD_BREAKS = 1


class _Functions(NamedTuple):
    open: Any
    next: int  # its address
    close: Any


def word_breaks(text: str) -> np.ndarray:
    """The same as `metrics.words.word_breaks`."""
    if (icu := _functions()) is None:
        return locked_word_breaks(text)
    units, status = text.encode("utf-16-le", "surrogatepass"), c_int(0)
    breaks = np.empty(len(units) // 2, np.int32)
    breaker = icu.open(_WORD_BREAKS, b"en", units, len(breaks), status)
    if status.value > 0:
        raise RuntimeError(f"ICU failed with the error code {status.value}.")
    try:
        return breaks[: run(list_breaks, icu.next, breaker, len(breaks), breaks)]
    finally:
        icu.close(breaker)


@cache
def _functions() -> _Functions | None:
    """None where a library does not show the functions of those that it needs, as on Windows."""
    import icu4py.breakers

    library, version = ctypes.CDLL(icu4py.breakers.__file__), icu4py.icu_version_info[0]
    try:
        start, step, close = (library[f"ubrk_{name}_{version}"] for name in _Functions._fields)
    except AttributeError:
        return None
    start.argtypes, start.restype = [c_int, c_char_p, c_char_p, c_int32, POINTER(c_int)], c_void_p
    close.argtypes, close.restype = [c_void_p], None
    return _Functions(start, ctypes.cast(step, c_void_p).value or 0, close)
