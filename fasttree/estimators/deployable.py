"""The methods that carry a fitted model elsewhere: to a database, to ONNX or to plain Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fasttree.collector import collector_paused
from fasttree.estimators.storable import Storable
from fasttree.storage.model import Fit
from fasttree.tree.tree import Tree

if TYPE_CHECKING:  # the exports and their extras load only when they are used
    from onnx import ModelProto

    from fasttree.export.predictor import Predictor


class Deployable(Storable):
    """Each export predicts what `predict` does on every row, or refuses and says why."""

    def _voters(self) -> list[Tree]:
        """The trees whose class shares or means the fitted model averages."""
        raise NotImplementedError

    def _predictor(self) -> Predictor:
        from fasttree.export.predictor import Predictor

        self._check_fitted()
        return Predictor(self._voters(), self._classes)

    @collector_paused()
    def to_sql(self, dialect: str = "duckdb", output: str = "prediction") -> Any:
        """An SQL expression over the model's columns. Needs the extra `fasttree[sql]`.

        Parameters
        ----------
        dialect : {"duckdb", "sqlite", "postgres"}
        output : {"prediction", "proba"}

        Returns
        -------
        str or list of str
            With `output="proba"`, an expression for each of `classes_`, in their order. With
            several outputs, a list that has this for each.

        Raises
        ------
        ValueError
            If the model has more than 500,000 nodes, or the dialect cannot write a name or value.
        """
        from fasttree.export.sql.writer import to_sql

        return to_sql(self._predictor(), dialect, output)

    @collector_paused()
    def to_onnx(self) -> ModelProto:
        """The model as an ONNX graph. Needs the extra `fasttree[onnx]`.

        A model fitted on an array has one input, `X`; one with named columns has an input of shape
        (rows, 1) for each. Numbers are float64, text is strings, and times are int64 counts of the
        column's unit. The outputs are `prediction` and, for a classifier, `probabilities`.

        Raises
        ------
        ValueError
            If the model has surrogate splits, or shares rows among branches as C4.5 does.
        """
        from fasttree.export.onnx.model import to_onnx

        return to_onnx(self._predictor())

    @collector_paused()
    def to_python(self) -> str:
        """The source of a module with `predict(row: dict)`, which needs no package."""
        from fasttree.export.code.python import to_python

        return to_python(self._predictor())


class DeployableTree(Deployable):
    """What an estimator with one tree saves and exports."""

    tree_: Tree
    _set_tree: Callable[..., None]

    _stored: ClassVar[Mapping[str, type]] = {"tree_": Tree, "pruning_table_": np.ndarray}
    _rebuilt: ClassVar[tuple[str, ...]] = ("_router",)

    def _restore(self, fit: Fit) -> None:
        results = dict(fit.results)
        self._set_tree(results.pop("tree_"), fit.classes, **results)

    def _voters(self) -> list[Tree]:
        return [self.tree_]
