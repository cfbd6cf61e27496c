"""Settings that a library may not change, and a process that runs one command may."""

import atexit
import ctypes
import gc
import os
import platform
import sys

# These keep their tokenizers to the end, and run no model unless an option asks for one.
_TOKENIZERS_ONLY = (
    *("show", "count", "cut", "encode", "decode"),
    *("compare", "align", "overlap", "report", "chat", "audit", "repair"),
    *("train", "sweep", "add-tokens", "extend", "prune", "merge", "diff", "convert", "push"),
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for(arguments: list[str]) -> None:
    atexit.register(_leave_memory_to_the_system)
    skip_address_grammar()
    runs_a_model = {"--with-model", "--check-model"} & set(arguments)
    if arguments and arguments[0] in _TOKENIZERS_ONLY and not runs_a_model:
        # Vocabularies are millions of objects, and searching them for cycles wastes a second.
        gc.set_threshold(500_000)
        # A worker needs the interpreter's lock for a moment between kernels, and should not wait.
        sys.setswitchinterval(0.0005)
        # NumPy's threads for matrices would spin for a tenth of a second as it is imported.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
        _keep_large_arrays_off_the_heap()
        from toklab.tokenizer.transformers_api import import_lightly

        import_lightly()


def skip_address_grammar() -> None:
    """Where Jupyter is installed, importing jsonschema spends seconds on a parser of addresses.

    It serves only to check the "iri" format, which toklab never asks for.
    """
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def _keep_large_arrays_off_the_heap() -> None:
    """glibc would come to serve them from its heap, where their holes waste over 100 MB."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, 6 << 20)
        set_option(_M_TRIM_THRESHOLD, 64 << 20)


def _leave_memory_to_the_system() -> None:
    """Python would free each vocabulary token by token as it exits. A frozen cycle prevents it."""
    everything = gc.get_objects()
    everything.append(everything)
    gc.freeze()
