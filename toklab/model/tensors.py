"""Read and rewrite safetensors files a few rows at a time."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from safetensors import safe_open

from toklab.core.errors import ToklabError, native_failures

FLOATS = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}
_NUMBERS = FLOATS | {"I64": "int64", "I32": "int32", "I16": "int16", "U8": "uint8"}
_BLOCK = 1 << 24


@dataclass(frozen=True)
class Tensor:
    """Where a tensor lies in its file."""

    name: str
    file: Path
    dtype: str
    shape: tuple[int, ...]
    start: int
    end: int

    def size_as(self, shape: tuple[int, ...]) -> int:
        """How many bytes it would take with this shape."""
        return (self.end - self.start) * math.prod(shape) // max(math.prod(self.shape), 1)

    @property
    def numpy_dtype(self) -> Any:
        if self.dtype not in _NUMBERS:
            raise ToklabError(f"{self.name} holds {self.dtype} values, which toklab cannot read.")
        if self.dtype == "BF16":
            import_module("ml_dtypes")  # slow to import; it teaches NumPy the name
        return np.dtype(_NUMBERS[self.dtype])

    def rows(self, count: int, wanted: np.ndarray) -> np.ndarray:
        """The `wanted` rows of the tensor seen as `count` rows. Nothing else is read."""
        return self._mapped(count, "r")[wanted]

    def set_rows(self, count: int, wanted: np.ndarray, values: np.ndarray) -> None:
        """Overwrite those rows in the file."""
        self._mapped(count, "r+")[wanted] = values.astype(self.numpy_dtype)

    def _mapped(self, count: int, mode: Literal["r", "r+"]) -> np.ndarray:
        mapped = np.memmap(self.file, np.uint8, mode, self.start, (self.end - self.start,))
        return np.asarray(mapped).view(self.numpy_dtype).reshape(count, -1)


class Replacement(NamedTuple):
    """A tensor's new shape, and its content in consecutive blocks of its own dtype."""

    shape: tuple[int, ...]
    blocks: Iterable[np.ndarray]


def list_tensors(file: Path) -> list[Tensor]:
    """The tensors of a file, in the order they are stored."""
    if not file.is_file():
        raise ToklabError(f"The weights file {file} is missing. Download the model again.")
    with native_failures(f"{file} is not a whole safetensors file. Download it again"):
        with safe_open(file, "numpy"):  # checks the header against the file's size
            pass
        header, data = _header(file)
    header.pop("__metadata__", None)
    tensors = [
        Tensor(name, file, entry["dtype"], tuple(entry["shape"]), *(data + at for at in offsets))
        for name, entry in header.items()
        for offsets in [entry["data_offsets"]]
    ]
    return sorted(tensors, key=lambda tensor: (tensor.start, tensor.end))


def rewrite(file: Path, target: Path, replacements: Mapping[str, Replacement]) -> Iterator[int]:
    """Copy a file with some tensors replaced, and yield the size of each block written.

    Every other tensor keeps its bytes.
    """
    tensors, (header, _) = list_tensors(file), _header(file)
    position = 0
    for tensor in tensors:
        shape = replacements[tensor.name].shape if tensor.name in replacements else tensor.shape
        end = position + tensor.size_as(shape)
        header[tensor.name].update(shape=shape, data_offsets=[position, end])
        position = end
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % 8)
    with file.open("rb") as reader, target.open("wb") as writer:
        writer.write(len(encoded).to_bytes(8, "little") + encoded)
        for tensor in tensors:
            if tensor.name in replacements:
                for block in replacements[tensor.name].blocks:
                    yield writer.write(block.tobytes())
                continue
            reader.seek(tensor.start)
            for at in range(tensor.start, tensor.end, _BLOCK):
                yield writer.write(reader.read(min(_BLOCK, tensor.end - at)))


def _header(file: Path) -> tuple[dict[str, Any], int]:
    """The file's header, and the offset at which its data starts."""
    with file.open("rb") as reader:
        length = int.from_bytes(reader.read(8), "little")
        return json.loads(reader.read(length)), 8 + length
