"""The bytes of a model file: a preamble, a JSON header, then the arrays that the header lists."""

from __future__ import annotations

import json
import math
import os
import re
import struct
import sys
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.kernels.records import Array
from fasttree.storage.errors import ModelFileError, damaged, require

# Raise this with every change that an earlier release could not read. Old versions must still open.
VERSION = 2

_MAGIC = b"\x89FTREE\r\n"  # as in PNG, a transfer in text mode spoils it
# The magic, the version, the CRC-32 of all that follows the preamble, and two sizes in bytes:
# the header's and the whole file's.
_PREAMBLE = struct.Struct("<8sIIQQ")
_PLAIN_DTYPE = re.compile(r"[<|]([biuf][1248]|[SU][1-9]\d*|[mM]8(\[\d*[a-zA-Z]+\])?)")


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether arrays of this type are nothing but their bytes, on every platform."""
    return dtype.kind in "biufSUmM" and bool(_PLAIN_DTYPE.fullmatch(dtype.newbyteorder("<").str))


def join(model: Any, arrays: Sequence[Array]) -> bytes:
    """The bytes of a file that holds a JSON value and plain arrays."""
    arrays = [array.astype(array.dtype.newbyteorder("<"), copy=False) for array in arrays]
    listed = [(array.dtype.str, array.shape) for array in arrays]
    header = json.dumps({"model": model, "arrays": listed}, allow_nan=False, separators=(",", ":"))
    parts = [header.encode(), *(array.tobytes() for array in arrays)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    size = _PREAMBLE.size + sum(map(len, parts))
    return b"".join([_PREAMBLE.pack(_MAGIC, VERSION, checksum, len(parts[0]), size), *parts])


def split(data: bytes) -> tuple[Any, list[Array]]:
    """The JSON value and the arrays in a file that `join` made."""
    checksum, header_size = _read_preamble(data, len(data))
    body = memoryview(data)[_PREAMBLE.size :]
    require(zlib.crc32(body) == checksum, "its checksum is wrong")
    header = json.loads(bytes(body[:header_size]))
    arrays, start = [], header_size
    for name, shape in header["arrays"]:
        require(_PLAIN_DTYPE.fullmatch(name), "it lists an unknown type of array")
        require(all(type(size) is int and size >= 0 for size in shape), "a shape is impossible")
        dtype = np.dtype(name)
        end = start + math.prod(shape) * dtype.itemsize
        require(end <= len(body), "it lists more data than it holds")
        array = np.frombuffer(body[start:end], dtype).reshape(shape)
        if dtype.kind == "U":
            require(array.view("<u4").max(initial=0) <= sys.maxunicode, "its text is not Unicode")
        arrays.append(array.astype(dtype.newbyteorder("=")))
        start = end
    require(start == len(body), "it holds data that it does not list")
    return header["model"], arrays


def read(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a model file. Any other file, however large, is refused by its preamble."""
    with open(path, "rb") as file:
        _read_preamble(file.read(_PREAMBLE.size), file.seek(0, os.SEEK_END))
        file.seek(0)
        return file.read()


def _read_preamble(start: bytes, real_size: int) -> tuple[int, int]:
    """The checksum, and the size of the header."""
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise ModelFileError(
            "This is not a fasttree model file, or it is damaged: it does not begin as one. "
            "Pass a file that `save` wrote."
        )
    if len(start) < _PREAMBLE.size:
        raise damaged(f"it has only {real_size} bytes")
    _, version, checksum, header_size, size = _PREAMBLE.unpack_from(start)
    if version > VERSION:
        raise ModelFileError(
            f"The model file has format version {version}, and this release of fasttree reads "
            f"versions up to {VERSION}. Upgrade fasttree to open it."
        )
    require(version > 0, "it has no format version")
    require(size == real_size, f"it should have {size:,} bytes but has {real_size:,}")
    return checksum, header_size
