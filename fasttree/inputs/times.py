"""Dates, datetimes and durations as exact counts of a unit."""

from __future__ import annotations

from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

import numpy as np

from fasttree.kernels.records import Array

NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NAT = -(2**63)
_LATEST = 2**63 - 1
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def unit_of(times: Any) -> str:
    return np.datetime_data(times.dtype)[0]


def in_usual_unit(times: Array, subject: str) -> Array:
    """The same times in one of `NANOSECONDS`' units. Only dates count days."""
    unit, is_instant = unit_of(times), times.dtype.kind == "M"
    if unit in ("Y", "M", "W", "D") and is_instant:
        unit = "D"
    elif unit in ("W", "D", "h", "m") or (unit == "generic" and np.isnat(times).all()):
        unit = "s"
    elif unit not in NANOSECONDS:
        raise TypeError(
            f"{subject} has type {times.dtype}. Convert it to a unit from days to nanoseconds."
        )
    return times.astype(f"{times.dtype.kind}8[{unit}]", copy=False)


def rescale(counts: Array, unit: str, new_unit: str) -> Array:
    """Times in `new_unit`, on the same side of every cut as before. NaT stays NaT.

    A cut is a whole number of `new_unit`, so rounding up keeps `time <= cut` as it was.
    """
    old, new = NANOSECONDS[unit], NANOSECONDS[new_unit]
    if old == new:
        return counts
    if old < new:
        rescaled = -(-counts // (new // old))  # rounded up
    else:
        limit = _LATEST // (old // new)
        rescaled = np.where(abs(counts) > limit, np.sign(counts) * _LATEST, counts * (old // new))
    return np.where(counts == NAT, NAT, rescaled)


def exact_values(values: Array) -> list[Any]:
    """The array as Python values that compare exactly. Times of any unit become nanoseconds."""
    if values.dtype.kind not in "mM":
        return list(values.tolist())
    values = in_usual_unit(values, "A time")
    factor = NANOSECONDS[unit_of(values)]
    return [count * factor for count in values.view(np.int64).tolist()]


def from_python_times(values: list[Any], subject: str) -> tuple[Array, str | None]:
    """Instants, or else durations, of Python, NumPy or pandas as one array, and its time zone."""
    zones = {getattr(value, "tzinfo", None) is not None for value in values}
    if len(zones) > 1:
        raise ValueError(
            f"{subject} mixes times that have a time zone with times that have none. "
            "Give them all a zone."
        )
    counts = [_nanoseconds(value, subject) for value in values]
    kind = "m" if isinstance(values[0], timedelta | np.timedelta64) else "M"
    unit = "ns" if any(count % 1000 for count in counts) else "us"
    if all(map(_is_date, values)):
        unit = "D"
    counts = [count // NANOSECONDS[unit] for count in counts]
    if max(map(abs, counts)) > _LATEST:
        raise ValueError(
            f"{subject} has times too far apart to count in {unit} with 64 bits. "
            "Round them to a coarser unit."
        )
    zone = zone_name(str(values[0].tzinfo)) if True in zones else None
    return np.array(counts, np.int64).view(f"{kind}8[{unit}]"), zone


@cache
def zone_name(name: str) -> str:
    """An IANA name to show times in. Values are in UTC, which serves for a zone that has none."""
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        return "UTC"


def _is_date(value: Any) -> bool:
    if isinstance(value, np.datetime64):
        return unit_of(value) in ("Y", "M", "W", "D")
    return isinstance(value, date) and not isinstance(value, datetime)


def _nanoseconds(value: Any, subject: str) -> int:
    value = getattr(value, "asm8", value)  # pandas keeps its nanoseconds there, in UTC
    if isinstance(value, np.generic):
        return int(exact_values(in_usual_unit(np.array([value]), subject))[0])
    if isinstance(value, datetime):
        value = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or timedelta())
    elif isinstance(value, date):
        value = value - _EPOCH.date()
    return int(value // _MICROSECOND * 1000)
