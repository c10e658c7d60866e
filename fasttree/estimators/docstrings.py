"""Complete a numpydoc docstring from others, so that text which they share is written once."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

_ORDER = ("", "Parameters", "Attributes", "Returns", "Raises", "Examples")


def documented_like(*sources: Any) -> Callable[[Documented], Documented]:
    """Describe each parameter that a docstring leaves out as the docstrings of `sources` do.

    A class also gets the Attributes of its bases.
    """

    def complete(target: Documented) -> Documented:
        if target.__doc__ is None:  # python -OO drops docstrings
            return target
        entries = _entries("Parameters", *sources, target)
        names = [name for name in inspect.signature(target).parameters if name != "self"]
        sections = _sections(target.__doc__) | {
            "Parameters": "\n".join(entries[name] for name in names),
            "Attributes": "\n".join(_entries("Attributes", *_bases_first(target)).values()),
        }
        target.__doc__ = "\n\n".join(
            f"{title}\n{'-' * len(title)}\n{sections[title]}".lstrip()
            for title in sorted(sections, key=_ORDER.index)
            if sections[title]
        )
        return target

    return complete


def _bases_first(target: Any) -> list[Any]:
    return list(reversed(getattr(target, "__mro__", ())))


@cache
def _sections(docstring: str) -> dict[str, str]:
    """The text under each title. The summary has the empty title."""
    parts = ["", *re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(docstring))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _entries(title: str, *owners: Any) -> dict[str, str]:
    """The entries of one section, by name. A later owner's entry replaces an earlier one's."""
    text = "\n".join(_sections(owner.__doc__ or "").get(title, "") for owner in owners)
    return {entry.split()[0].lstrip("*"): entry for entry in re.split(r"\n+(?! )", text) if entry}
