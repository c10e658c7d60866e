"""The colours of a picture, and the bar that shows a node's classes or its mean."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasttree.export.literals import counted, rounded
from fasttree.export.observed import group_shares
from fasttree.export.view import TreeView
from fasttree.kernels.records import Array

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. No larger
# set does, so further classes repeat them under a texture.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
N_TEXTURES = 4  # the first is plain
GREY = "#999999"
INK, FAINT_INK, TRACK = "#1f2328", "#59636e", "#e4e7eb"  # of text, small text and an empty bar
# Points of viridis, whose lightness rises evenly; its yellow end would be lost on white.
RAMP = ("#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743")


class Swatch(NamedTuple):
    """An entry of the legend."""

    name: str
    colour: str
    texture: int = 0


class Palette:
    """The colours of one view of a tree.

    `swatches` is the legend. `bars` has each node's bar, as a list of (swatch, length) whose
    lengths add up to at most 1. `predicted` has the swatch of each node's prediction. Several
    outputs share a bar in equal parts; in regression it shows the first output.
    """

    swatches: list[Swatch]
    bars: dict[int, list[tuple[int, float]]]
    predicted: dict[int, int]
    label_swatch: int | None = None

    def __init__(self, view: TreeView) -> None:
        if view.stats.classes:
            self._colour_classes(view)
        else:
            self._colour_means(view)

    def colour(self, node: int) -> str:
        """The colour of a node's prediction."""
        return self.swatches[self.predicted[node]].colour

    def _colour_classes(self, view: TreeView) -> None:
        tree, nodes = view.stats.observed, view.nodes
        weights = tree.class_weights(np.array([0]))[0]
        if (asked := view.stats.label) is not None:
            weights[asked] = np.inf  # so that it has a colour, however rare it is
        n_classes = int(np.count_nonzero(weights))
        n_named = min(n_classes, len(COLOURS) * N_TEXTURES)
        named = np.sort(np.argsort(-weights, kind="stable")[:n_named])
        names = view.stats.class_names()
        self.swatches = [
            Swatch(names[label], COLOURS[index % len(COLOURS)], index // len(COLOURS))
            for index, label in enumerate(named)
        ]
        if n_others := n_classes - n_named:
            self.swatches.append(Swatch(counted(n_others, "other class", "other classes"), GREY))
        groups = np.full(len(weights), len(self.swatches) - 1)
        groups[named] = np.arange(n_named)
        shares = group_shares(tree, nodes, groups) / tree.n_outputs
        self.bars = {node: [] for node in nodes.tolist()}
        rows, swatches = np.nonzero(shares)
        parts = nodes[rows].tolist(), swatches.tolist(), shares[rows, swatches].tolist()
        first = self.label_swatch = None if asked is None else int(groups[asked])
        for node, swatch, share in zip(*parts, strict=True):
            # The class that was asked for comes first, so that its lengths can be compared.
            self.bars[node].insert(0 if swatch == first else n_named, (swatch, share))
        labels = tree.nodes["label"][nodes]
        self.predicted = dict(zip(self.bars, groups[labels].tolist(), strict=True))

    def _colour_means(self, view: TreeView) -> None:
        halves = view.tree.means[view.nodes, 0] / 2  # halved, so that differences cannot overflow
        low, high = self._low, self._high = halves.min(), halves.max()
        n_steps = len(RAMP) if high > low else 1
        prefix = "y0: " if view.tree.n_outputs > 1 else ""
        self.swatches = [
            Swatch(
                prefix + rounded(2 * half, view.stats.digits[0] - 1, view.stats.grouping), colour
            )
            for half, colour in zip(np.linspace(low, high, n_steps).tolist(), RAMP, strict=False)
        ]
        self.bars = dict(zip(view.nodes.tolist(), self.bars_of(2 * halves), strict=True))
        self.predicted = {node: bar[0][0] for node, bar in self.bars.items()}

    def bars_of(self, values: Array) -> list[list[tuple[int, float]]]:
        """The bar of each of these means, or of these rates of the view's label."""
        if self.label_swatch is not None:
            return [[(self.label_swatch, rate)] for rate in values.tolist()]
        low, high = self._low, self._high
        places = (
            ((values / 2 - low) / (high - low)).clip(0, 1) if high > low else np.ones_like(values)
        )
        steps = np.rint(places * (len(self.swatches) - 1)).astype(int).tolist()
        return [[part] for part in zip(steps, (0.05 + 0.95 * places).tolist(), strict=True)]
