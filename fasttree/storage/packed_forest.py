"""An ensemble that keeps its trees packed. Only their layout for prediction is held unpacked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from fasttree.kernels.records import Array
from fasttree.predict.ensemble import Batch, Ensemble, join
from fasttree.predict.model import mean_importances
from fasttree.storage.errors import require
from fasttree.storage.packed import PackedTree, unpack, unpack_draft
from fasttree.tree.tree import Tree


class _Unpacking(Sequence[Tree]):
    """A sequence that unpacks a tree each time it is asked for one."""

    def __init__(self, packed: list[PackedTree]) -> None:
        self._packed = packed

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: Any) -> Any:
        return unpack(self._packed[index])


class PackedEnsemble(Ensemble):
    def __init__(self, packed: list[PackedTree]) -> None:
        require(all(isinstance(tree, PackedTree) for tree in packed), "a tree is missing")
        super().__init__(_Unpacking(packed), packed[0])
        self.packed = packed

    def stored(self) -> dict[str, Any]:
        return {"trees": self.packed}


class PackedForest(PackedEnsemble):
    """A caller that has just grown the trees passes their `batches`, to save unpacking them."""

    def __init__(self, packed: list[PackedTree], batches: Sequence[Batch] = ()) -> None:
        super().__init__(packed)
        if batches:
            self._joined = join(self.members, batches)

    @cached_property
    def importances(self) -> Array:
        """The mean importances. They do not depend on the order of the nodes, so drafts will do."""
        drafts = map(unpack_draft, self.packed)
        return mean_importances(draft.compute_feature_importances() for draft in drafts)
