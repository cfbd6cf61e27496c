"""The inner loops of the fast path, in the subset of Python that Numba compiles to plain C calls.

An array argument is a bare pointer, so its length is passed beside it and no index is checked.
A kernel allocates nothing, raises nothing and returns an integer. Functions whose names start
with an underscore are helpers, which only kernels call.
"""

import ctypes
from typing import Annotated, Any

import numpy as np

Flags = Annotated[Any, np.bool_]
Int8s = Annotated[Any, np.int8]
UInt16s = Annotated[Any, np.uint16]
Int32s = Annotated[Any, np.int32]
Int64s = Annotated[Any, np.int64]
Floats = Annotated[Any, np.float64]

BUNDLES = {"counting": ("bpe", "pieces", "stages", "tries", "words"), "learning": ("learning",)}
"""The modules that are compiled together, by the job that needs them."""

SELF_TESTS = {
    "counting": "toklab.counting.compiled.self_test:count_every_way",
    "learning": "toklab.counting.learning.merges:self_test",
}
"""For each bundle, a function that runs its kernels and raises if they go wrong."""

NO_TOKEN, REFUSED = -1, -2
"""A model takes words as runs of `symbols`, which start at `words`. It writes a token's id into
`ids` at the token's first symbol, and other places keep NO_TOKEN. A word that it leaves to the
reference gets REFUSED.
"""

AHEAD = 8
"""How many items ahead a loop prefetches each step of a look-up."""


def prefetch(array: Any, index: int) -> None:
    """Start to bring an element into the processor's cache. It does nothing until compiled."""


def choose(condition: Any, if_true: int, if_false: int) -> int:
    """Compiled, it never branches. That pays where a processor could not guess the `condition`."""
    return if_true if condition else if_false


def call(function: int, pointer: int) -> int:
    """Call a C function from a pointer to an int32, by its address."""
    return ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(function)(pointer)
