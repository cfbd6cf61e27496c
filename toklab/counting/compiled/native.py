"""Run the kernels as machine code, without the interpreter's lock.

The first use after an install compiles and tests them in another process. The result is kept in
the disk cache, which never reads what another user could have written.
"""

import ctypes
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import xxhash

from toklab.core import cache as disk
from toklab.core.errors import notice
from toklab.counting.compiled.kernels import BUNDLES

_COMPILE_SECONDS = 300
_LOADING = threading.RLock()


class _ObjectFile(NamedTuple):
    code: bytes
    is_stored: bool


_object_files: dict[str, Future[_ObjectFile]] = {}


def run(kernel: Callable[..., int], *arguments: Any) -> int:
    """Call a kernel. Each array must be contiguous, and of the type that the kernel declares."""
    return _machine_code(kernel)(*arguments)


def bind(kernel: Callable[..., int], *arrays: np.ndarray) -> Callable[..., int]:
    """A kernel with its first arguments filled in. They are checked once, and not at each call."""
    code: Any = _machine_code(kernel)
    kinds = code.argtypes
    pointers = [
        kind.from_param(array).data_as(ctypes.c_void_p)  # a pointer keeps its array alive
        for kind, array in zip(kinds, arrays, strict=False)
    ]
    unchecked = ctypes.CFUNCTYPE(ctypes.c_int64, *map(type, pointers), *kinds[len(arrays) :])
    return partial(ctypes.cast(code, unchecked), *pointers)


def available(bundle: str = "counting") -> bool:
    """Whether kernels can run here. It waits for them to be compiled, and warns if that fails."""
    if not prepare(bundle):
        return False
    try:
        _execution_engine(bundle)
    except Exception as error:
        notice(
            f"The fast path could not be compiled, so {bundle} is several times slower: {error} "
            "Reinstalling numba may help."
        )
        return False
    if not _object_files[bundle].result().is_stored:
        notice(
            f"Cannot keep a private file in {disk.folder()}, so each run spends a few seconds "
            "compiling. Set TOKLAB_CACHE_DIR to a folder of your own."
        )
    return True


def prepare(bundle: str = "counting") -> bool:
    """Start to compile if that is needed, and return at once. False if Numba is not installed."""
    if not find_spec("numba"):
        return False
    with _LOADING:
        if bundle not in _object_files:
            _object_files[bundle] = Future()
            threading.Thread(target=_fetch, args=[bundle], daemon=True).start()
    return True


def install(bundle: str, code: bytes) -> None:
    """Have this process run `code`, which it has just compiled."""
    _object_files[bundle] = Future()
    _object_files[bundle].set_result(_ObjectFile(code, is_stored=True))


@cache
def source_hash(bundle: str = "counting") -> str:
    """A hash of the source that decides a bundle's machine code."""
    folder = Path(__file__).parent
    kernels = [f"kernels/{name}" for name in ("__init__", *BUNDLES[bundle])]
    names = ["compiling", "intrinsics", "machine", *kernels]
    source = b"".join((folder / f"{name}.py").read_bytes() for name in names)
    return xxhash.xxh3_64_hexdigest(source)


def _fetch(bundle: str) -> None:
    try:
        from toklab.counting.compiled.machine import processor

        key = f"{bundle} {source_hash(bundle)} {processor()}"
        code, is_stored = disk.load("kernels", key), True
        if code is None:
            code = _compile_in_child(bundle)
            is_stored = disk.store("kernels", key, code)
        _object_files[bundle].set_result(_ObjectFile(code, is_stored))
    except Exception as error:
        _object_files[bundle].set_exception(error)


def _compile_in_child(bundle: str) -> bytes:
    from pkgutil import resolve_name

    from toklab.core.processes import run_in_subprocess

    # Found by name, because the self-test runs the whole fast path, and so imports this module.
    build = resolve_name(f"{__package__}.self_test:compile_and_test")
    return run_in_subprocess(build, [bundle], what="The compiled code", seconds=_COMPILE_SECONDS)


def _execution_engine(bundle: str) -> Any:
    prepare(bundle)
    code = _object_files[bundle].result().code
    with _LOADING:  # an engine that lost a race would free its code while that runs
        return _load(code)


@cache
def _load(code: bytes) -> Any:
    import llvmlite.binding as llvm

    from toklab.counting.compiled.machine import target_machine

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


@cache
def _machine_code(kernel: Callable[..., int]) -> Callable[..., int]:
    from toklab.counting.compiled.machine import symbol_of

    module = kernel.__module__.rpartition(".")[2]
    (bundle,) = (name for name, modules in BUNDLES.items() if module in modules)
    parameters = inspect.signature(kernel).parameters.values()
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *(_c_type(each.annotation) for each in parameters))
    address = _execution_engine(bundle).get_function_address(symbol_of(kernel))
    if not address:
        raise RuntimeError(f"The kernel {kernel.__name__} was not compiled.")
    return prototype(address)


def _c_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return ctypes.c_int64 if annotation is int else ctypes.c_double
    return np.ctypeslib.ndpointer(get_args(annotation)[1], flags="C_CONTIGUOUS")
