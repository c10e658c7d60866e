"""The class that an option such as `--label` names."""

from __future__ import annotations

from typing import Any


def class_named(model: Any, name: str | None) -> Any:
    """The model's class that is written so; if there is none, the one that differs only in case."""
    if name is None:
        return None
    if not hasattr(model, "classes_"):
        raise ValueError(f"--label {name} names a class, but this is a regression. Leave it out.")
    classes = model.classes_[0] if isinstance(model.classes_, list) else model.classes_
    for spelling in (str, str.casefold):
        for label in classes:
            if spelling(name) in (spelling(str(label)), _as_whole_number(label)):
                return label
    listed = ", ".join(map(str, classes[:20])) + (", ..." if len(classes) > 20 else "")
    raise ValueError(f"--label {name} is not a class of this model. Give one of: {listed}")


def _as_whole_number(label: Any) -> str | None:
    return str(label).removesuffix(".0") if isinstance(label, float) else None
