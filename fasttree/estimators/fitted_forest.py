"""What a forest does once it has its trees: predict, explain, list and store them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fasttree.estimators.cart import Cart
from fasttree.estimators.deployable import Deployable
from fasttree.estimators.readable import read_row
from fasttree.growth.bagging import Bags
from fasttree.inputs.reading import read_like
from fasttree.inputs.table import Table
from fasttree.kernels.records import Array
from fasttree.predict.tree_model import TreeModel
from fasttree.storage.errors import require
from fasttree.storage.model import Fit
from fasttree.storage.packed import PackedTree
from fasttree.storage.packed_forest import PackedForest
from fasttree.tree.tree import Tree

if TYPE_CHECKING:
    from fasttree.explain.explanation import Explanation


class FittedForest(Deployable):
    """The trees stay packed, and become estimators only when they are asked for."""

    n_jobs: int | None

    _tree_type: ClassVar[type[Cart]]
    _grove: PackedForest
    _bags: list[Bags]  # one for each call of `fit` that added trees

    _stored: ClassVar[Mapping[str, type]] = {
        "trees": list,
        "bags": list,
        "oob_score_": object,
        "oob_decision_function_": np.ndarray,
        "oob_prediction_": np.ndarray,
    }
    _rebuilt = ("_grove", "_bags")

    def _new_tree(self, seed: int | None) -> Cart:
        # Not `get_params`: a subclass may fix a parameter in its `__init__` without listing it.
        shared = (vars(self).keys() & self._tree_type._defaults) - {"class_weight", "verbose"}
        parameters = {name: getattr(self, name) for name in shared} | {"random_state": seed}
        return self._tree_type(**parameters)

    def _results(self) -> dict[str, Any]:
        return {"trees": self._grove.packed, "bags": self._bags, **super()._results()}

    def _restore(self, fit: Fit) -> None:
        scores = dict(fit.results)
        packed, bags = scores.pop("trees"), scores.pop("bags")
        require(all(isinstance(tree, PackedTree) for tree in packed), "a tree is missing")
        require(sum(len(own.seeds) for own in bags) == len(packed), "its trees are miscounted")
        super()._restore(
            fit._replace(results=scores | {"_grove": PackedForest(packed), "_bags": bags})
        )

    def _voters(self) -> list[Tree]:
        return list(self._grove)

    def _read(self, X: Any) -> Table:
        self._check_fitted()
        return read_like(self._grove.schema, X, self.n_jobs)

    def _average(self, X: Any) -> Array:
        table = self._read(X)
        return self._grove.ensemble.average(table, self.n_jobs)

    def apply(self, X: Any) -> Array:
        """(rows, trees): the number of the node where each row ends in each tree."""
        table = self._read(X)
        return self._grove.ensemble.walker.ends(table, self._grove.node_at, self.n_jobs).T

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The trees' decision paths side by side, and the column where each tree's nodes start."""
        from scipy.sparse import hstack

        table = self._read(X)
        paths = [TreeModel(tree).decision_path(table, self.n_jobs) for tree in self._grove]
        return hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    def explain(self, row: Any, *, label: Any = None, output: int = 0) -> Explanation:
        """Why a row gets its prediction: as for one tree, with contributions averaged over all."""
        from fasttree.explain.explanation import explain_ensemble

        self._check_fitted()
        grove = self._grove
        table = read_row(grove.schema, row)
        return explain_ensemble(grove.ensemble, grove, self._classes, table, label, output)

    def to_shap(self) -> dict[str, Any]:
        """The forest as `shap.TreeExplainer` takes it. Every column must be numeric."""
        from fasttree.export.shap import to_shap

        self._check_fitted()
        return to_shap(self._grove)

    @property
    def estimator(self) -> Cart:
        """An unfitted tree with the forest's parameters."""
        return self._new_tree(None)

    @property
    def estimator_(self) -> Cart:
        """`estimator`, once the forest is fitted."""
        self._check_fitted()
        return self.estimator

    @property
    def estimators_(self) -> Sequence[Cart]:
        """The fitted trees. Each is unpacked when it is read; `list(...)` keeps them all."""
        self._check_fitted()
        seeds = np.concatenate([bags.seeds for bags in self._bags])
        return _Estimators(self._grove, self.estimator, self._classes, seeds)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that were drawn for each tree, in rising order."""
        self._check_fitted()
        return [bags.rows(seed) for bags in self._bags for seed in bags.seeds]

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity, averaged over the trees."""
        self._check_fitted()
        return self._grove.importances.copy()

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __bool__(self) -> bool:
        return True  # otherwise `if model:` would ask an unfitted forest for its length


class _Estimators(Sequence[Cart]):
    def __init__(
        self, grove: PackedForest, template: Cart, classes: tuple[Array, ...], seeds: Array
    ) -> None:
        self._grove, self._template, self._classes, self._seeds = grove, template, classes, seeds

    def __len__(self) -> int:
        return len(self._grove)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        parameters = self._template.get_params() | {"random_state": int(self._seeds[index])}
        estimator = type(self._template)(**parameters)
        estimator._set_tree(self._grove[index], self._classes)
        return estimator

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {type(self._template).__name__} objects>"
