"""The trees of a forest, kept packed beside the little that prediction needs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.kernels.records import Array
from fasttree.predict.ensemble import Ensemble, Member
from fasttree.predict.layout import lay_out
from fasttree.storage.packed import PackedTree, unpack, unpack_draft
from fasttree.tree.tree import Tree


class PackedForest(Sequence[Tree]):
    """A sequence of trees, each of which is unpacked when it is asked for.

    A caller that has just grown them passes their `members`, which saves unpacking them all for
    the first prediction.
    """

    def __init__(self, packed: list[PackedTree], members: Sequence[Member] | None = None) -> None:
        self.packed, self.schema = packed, packed[0].schema
        if members is not None:
            self.ensemble = Ensemble.join(members, self)

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, index: Any) -> Any:
        return unpack(self.packed[index])

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble.of(self)

    @cached_property
    def node_at(self) -> Array:
        """For each step of the ensemble, the node that it stands for in its own tree."""
        scale = self.ensemble.walker.scale
        return np.concatenate([lay_out(tree, scale)[1] for tree in self])

    @cached_property
    def importances(self) -> Array:
        """The mean of the trees' importances, over those that split."""
        total = np.zeros(len(self.schema.types))
        for packed in self.packed:
            total += unpack_draft(packed).compute_feature_importances()
        return total / (total.sum() or 1)
