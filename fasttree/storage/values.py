"""Parameters, labels and fitted results as JSON and plain arrays.

A value that JSON can hold is written as it is. Anything else is an object with one key, its tag:
{"tuple": [1, 2]}. Reading builds only the types that are named here or among the `records`.
"""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from importlib import import_module
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from fasttree.kernels.records import Array
from fasttree.storage.container import is_plain
from fasttree.storage.errors import damaged, require

# The dataclasses and named tuples that may be stored: for each name, a module that offers it.
Records = Mapping[str, str]


def _write_datetime(moment: dt.datetime) -> list[str | None]:
    return [moment.isoformat(), getattr(moment.tzinfo, "key", None)]


def _read_datetime(written: list[str]) -> dt.datetime:
    """The offset in the text fixes the instant, even where the zone's name is unknown."""
    text, zone = written
    moment = dt.datetime.fromisoformat(text)
    with suppress(ZoneInfoNotFoundError, OSError):
        return moment.astimezone(ZoneInfo(zone)) if zone else moment
    return moment


# Types that are stored as one string or list: how each is written, and how it is read.
_CODECS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "datetime": (dt.datetime, _write_datetime, _read_datetime),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "timedelta": (
        dt.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: dt.timedelta(*parts),
    ),
    "range": (range, lambda span: [span.start, span.stop, span.step], lambda ends: range(*ends)),
}
_TAG_OF_TYPE = {kind: tag for tag, (kind, _, _) in _CODECS.items()}
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "SFC64")


class Unstorable(TypeError):
    """A value that the model file has no form for."""


class Writer:
    """Turns values into JSON, and gathers their `arrays`.

    If there is a list of `others`, a value that cannot be written exactly goes there, for pickle.
    """

    def __init__(self, records: Records, others: list[Any] | None = None) -> None:
        self.records, self.others = records, others
        self.arrays: list[Array] = []

    def write(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return self.write_each(value)
        if kind is dict:
            return {"dict": [self.write_each(pair) for pair in value.items()]}
        if kind in _COLLECTIONS.values():
            return {kind.__name__: self.write_each(value)}
        if tag := _TAG_OF_TYPE.get(kind):
            return {tag: _CODECS[tag][1](value)}
        if kind.__name__ in self.records and kind is _record_type(self.records, kind.__name__):
            return {"record": [kind.__name__, self.write_named(_fields(value))]}
        if written := self._write_numpy(value):
            return written
        if self.others is not None:
            self.others.append(value)
            return {"pickled": len(self.others) - 1}
        return self.write(_plain_equivalent(value))

    def write_each(self, values: Any) -> list[Any]:
        return [self.write(value) for value in values]

    def write_named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.write(value) for name, value in values.items()}

    def add(self, array: Array) -> int:
        self.arrays.append(array)
        return len(self.arrays) - 1

    def _write_numpy(self, value: Any) -> dict[str, Any] | None:
        kind = type(value)
        if isinstance(value, np.generic):
            scalar = np.array([value])
            return {"scalar": self.add(scalar)} if is_plain(scalar.dtype) else None
        if kind in (np.ndarray, np.recarray):
            return self._write_array(value)
        if kind in (np.random.RandomState, np.random.Generator):
            is_legacy = kind is np.random.RandomState
            state = value.get_state(legacy=False) if is_legacy else value.bit_generator.state
            if self.others is None and state["bit_generator"] in _BIT_GENERATORS:
                return {"random": [is_legacy, self.write(state)]}
        return None

    def _write_array(self, array: Array) -> dict[str, Any] | None:
        if is_plain(array.dtype):
            return {"array": self.add(array)}
        if array.dtype.names and array.ndim == 1:
            columns = {name: np.asarray(array[name]) for name in array.dtype.names}
            return {"table": [type(array) is np.recarray, self.write_named(columns)]}
        if tag := {"O": "objects", "T": "strings"}.get(array.dtype.kind):
            return {tag: [array.shape, self.write_each(array.flat)]}
        return None


def _record_type(records: Records, name: str) -> Any:
    return getattr(import_module(records[name]), name)


def _fields(record: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(record):
        fields = dataclasses.fields(record)
        return {field.name: getattr(record, field.name) for field in fields if field.init}
    return dict(record._asdict())


def _plain_equivalent(value: Any) -> Any:
    """An equal value of a type that can be written, as a datetime is for pandas' Timestamp."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "items") and getattr(value, "ndim", 0) == 1:  # a series, by its labels
        return dict(value.items())
    if hasattr(value, "to_list") and hasattr(value, "__array__"):  # an index of column names
        return value.to_list()
    kind: Any
    for kind in (list, tuple, str, int):
        if isinstance(value, kind) and kind(value) == value:
            return kind(value)
    for base, write, read in _CODECS.values():
        if isinstance(value, base) and base is not float and read(write(value)) == value:
            return read(write(value))
    raise Unstorable(f"{value!r} (a {type(value).__name__})")


class Reader:
    """Reads what a `Writer` wrote. On invalid input, it raises whatever the constructors raise."""

    def __init__(self, records: Records, arrays: list[Array], others: list[Any]) -> None:
        self.records, self.others = records, others
        self._arrays = dict(enumerate(arrays))

    def read(self, written: Any) -> Any:
        if isinstance(written, list):
            return [self.read(item) for item in written]
        if not isinstance(written, dict):
            return written
        [(tag, content)] = written.items()
        return self.read_tagged(tag, content)

    def read_named(self, written: dict[str, Any]) -> dict[str, Any]:
        return {name: self.read(value) for name, value in written.items()}

    def take(self, index: int) -> Array:
        """Each array can be used once, so a small file cannot stand for a huge model."""
        return self._arrays.pop(index)

    def read_tagged(self, tag: str, content: Any) -> Any:
        if tag in _CODECS:
            return _CODECS[tag][2](content)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.read(content))
        match tag, content:
            case "dict", list():
                return dict(self.read(content))
            case "array", int():
                return self.take(content)
            case "scalar", int():
                return self.take(content)[0]
            case "objects", [shape, list(items)]:
                return np.fromiter(self.read(items), object, len(items)).reshape(shape)
            case "strings", [shape, list(items)]:
                return np.array(items, np.dtypes.StringDType()).reshape(shape)
            case "table", [has_attributes, columns]:
                table = _table(self.read_named(columns))
                return table.view(np.recarray) if has_attributes else table
            case "record", [name, fields] if name in self.records:
                return _record_type(self.records, name)(**self.read_named(fields))
            case "random", [is_legacy, state]:
                return _random(is_legacy, self.read(state))
            case "pickled", int():
                return self.others[content]
        raise damaged("it holds a value of an unknown kind")


def _table(columns: dict[str, Array]) -> Array:
    [n_rows] = {len(column) for column in columns.values()}
    table = np.empty(n_rows, [(name, one.dtype, one.shape[1:]) for name, one in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


def _random(is_legacy: bool, state: Any) -> np.random.RandomState | np.random.Generator:
    # NumPy does not check that the position lies within a Mersenne Twister's 624 words.
    name = state["bit_generator"]
    is_possible = name in _BIT_GENERATORS and 0 <= state["state"].get("pos", 0) <= 624
    require(is_possible, "it holds an impossible random state")
    bits = getattr(np.random, name)()
    if not is_legacy:
        bits.state = state
        return np.random.Generator(bits)
    random = np.random.RandomState(bits)
    random.set_state(state)
    return random
