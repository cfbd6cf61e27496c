"""The instructions that kernels may use and Python lacks. Importing this teaches them to Numba."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload

from toklab.counting.compiled import kernels


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        address = builder.bitcast(builder.gep(arguments[0], arguments[1:]), pointer)
        for_reading, keep_nearest, is_data = number(0), number(3), number(1)
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, for_reading, keep_nearest, is_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


@overload(kernels.prefetch)
def _compiled_prefetch(array, index):  # type: ignore[no-untyped-def]
    return lambda array, index: _prefetch(array, index)  # Numba compares the two signatures


@intrinsic
def _choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return numba.int64(numba.boolean, numba.int64, numba.int64), generate


@overload(kernels.choose)
def _compiled_choose(condition, if_true, if_false):  # type: ignore[no-untyped-def]
    return lambda condition, if_true, if_false: _choose(condition != 0, if_true, if_false)


@intrinsic
def _call(_: Any, function: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [ir.IntType(8).as_pointer()])
        callee = builder.inttoptr(arguments[0], kind.as_pointer())
        return builder.call(callee, [builder.inttoptr(arguments[1], kind.args[0])])

    return numba.int32(numba.int64, numba.int64), generate


@overload(kernels.call)
def _compiled_call(function, pointer):  # type: ignore[no-untyped-def]
    return lambda function, pointer: _call(function, pointer)
