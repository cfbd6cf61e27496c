"""Compile a bundle of kernels with Numba into one object file.

This runs in a child process. Importing Numba and loading its own cache would hold the interpreter's
lock for about a second in every run; an object file needs only llvmlite, and loads at once.
"""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, get_args

import llvmlite.binding as llvm
import numba
from numba.extending import register_jitable

from toklab.counting.compiled import intrinsics, kernels  # noqa: F401
from toklab.counting.compiled.machine import symbol_of, target_machine


def compile_kernels(bundle: str) -> bytes:
    linked = llvm.parse_assembly("")
    exported = set()
    for name in kernels.BUNDLES[bundle]:
        module = import_module(f"{kernels.__name__}.{name}")
        members = inspect.getmembers(module, inspect.isfunction)
        functions = [f for _, f in members if f.__module__ == module.__name__]
        for helper in (f for f in functions if f.__name__.startswith("_")):
            register_jitable(error_model="numpy")(helper)
        for kernel in (f for f in functions if not f.__name__.startswith("_")):
            linked.link_in(_compile(kernel))
            exported.add(symbol_of(kernel))
    machine = target_machine()
    _optimise(exported, linked, machine)
    return machine.emit_object(linked)


def _compile(kernel: Callable[..., int]) -> Any:
    parameters = inspect.signature(kernel).parameters.values()
    signature = numba.int64(*(_numba_type(parameter.annotation) for parameter in parameters))
    compiled = numba.cfunc(signature, error_model="numpy")(kernel)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = symbol_of(kernel)
    return module


def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return numba.int64 if annotation is int else numba.float64
    element = numba.from_dtype(get_args(annotation)[1])
    # Numba cannot read through a pointer to booleans, and NumPy stores them as bytes.
    return numba.types.CPointer(numba.uint8 if element == numba.boolean else element)


def _optimise(exported: set[str], module: Any, machine: Any) -> None:
    """Optimise, and make sure that nothing calls into Numba or Python, which are absent."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in exported:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    for value in (*module.functions, *module.global_variables):
        if value.is_declaration and not value.name.startswith("llvm."):
            raise RuntimeError(f"A kernel needs {value.name}, so it cannot stand alone.")
