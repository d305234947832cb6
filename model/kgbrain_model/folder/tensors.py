"""Safetensors files as numpy arrays."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

Arrays = Mapping[str, NDArray[Any]]

_LENGTH_BYTES = 8  # of the header's length, with which a file begins
_KINDS = {"F": "f", "I": "i", "U": "u"}  # a type is a kind and its bits, such as F32


def map_tensors(file: Path) -> dict[str, NDArray[Any]]:
    """Views of the file, whose pages are read on first use. The library's own readers copy."""
    contents = np.asarray(np.memmap(file, np.uint8, mode="c"))
    start = _LENGTH_BYTES + int.from_bytes(contents[:_LENGTH_BYTES].tobytes(), "little")
    arrays = {}
    for name, entry in json.loads(contents[_LENGTH_BYTES:start].tobytes()).items():
        if name != "__metadata__":
            begin, end = entry["data_offsets"]
            values = contents[start + begin : start + end].view(_dtype(entry["dtype"]))
            arrays[name] = values.reshape(entry["shape"])
    return arrays


def write_tensors(file: Path, arrays: Arrays) -> None:
    file.write_bytes(save({name: np.asarray(array, order="C") for name, array in arrays.items()}))


def _dtype(name: str) -> np.dtype[Any]:
    return np.dtype("?" if name == "BOOL" else f"<{_KINDS[name[0]]}{int(name[1:]) // 8}")
