"""An ONNX graph under construction."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from fasttree.export.predictor import needs
from fasttree.kernels.records import Array
from fasttree.tree.conditions import python_values

try:
    from onnx import ModelProto as ModelProto
    from onnx import helper, numpy_helper
except ImportError as error:
    raise needs("onnx", "onnx") from error

MAX_BYTES = 2**31 - 2**20  # a protocol buffer holds less than 2 GiB

_ML = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsembleRegressor")


class Graph:
    """Collects operators and constants. A value is referred to by its name, never a column's."""

    def __init__(self, column_names: Iterable[str]) -> None:
        self._taken = set(column_names)
        self._numbers = count()
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._n_bytes = 0

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._inputs.append(_value_info(name, dtype, (width,)))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: tuple[int, ...]) -> None:
        """Make a value an output of the model. `shape` is that of one row."""
        name = self._unused(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_value_info(name, dtype, shape))

    def apply(self, operator: str, *inputs: str | Array | float, **attributes: Any) -> str:
        """Add an operator and return the name of its result. Arrays become constants."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        result = self._unused(f"{operator}_{next(self._numbers)}")
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        domain = _ML if operator in _ML_OPERATORS else None
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def cast(self, value: str, dtype: Any) -> str:
        return self.apply("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reserve(self, n_bytes: int) -> None:
        """Count the bytes of a part before building it, and refuse a model that is too large."""
        self._n_bytes += n_bytes
        if self._n_bytes > MAX_BYTES:
            raise ValueError(
                "The model is too large for ONNX, whose files hold at most 2 GiB. "
                "Prune it, or use fewer trees."
            )

    def model(self) -> ModelProto:
        parts = self._nodes, "fasttree", self._inputs, self._outputs, self._constants
        operator_sets = [helper.make_opsetid("", 18), helper.make_opsetid(_ML, 4)]
        return helper.make_model(
            helper.make_graph(*parts),
            opset_imports=operator_sets,
            ir_version=helper.find_min_ir_version_for(operator_sets),
            producer_name="fasttree",
        )

    def _constant(self, value: Array | float) -> str:
        name = self._unused(f"constant_{next(self._numbers)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name


def _value_info(name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *shape])


def tensor_of(values: Array, subject: str) -> Array:
    """Labels or categories in a type that ONNX has: text, float64, 64-bit integers or bool."""
    if values.dtype.kind in "biuf":
        is_kept = values.dtype.kind == "b" or values.dtype == np.uint64
        return values if is_kept else values.astype(float if values.dtype.kind == "f" else np.int64)
    for value in python_values(values):
        if type(value) is not str:
            raise ValueError(
                f"An ONNX tensor cannot hold {value!r} as it is in {subject}. "
                "Use either text or numbers there, or use to_python()."
            )
    return values.astype(object)
