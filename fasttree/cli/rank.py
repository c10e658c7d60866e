"""`fasttree rank`: how well each column alone parts the classes."""

from __future__ import annotations

from argparse import Namespace

import fasttree
from fasttree.cli.console import note, say, shorten, table
from fasttree.cli.dataset import read_dataset

_HEADINGS = ("column", "gain", "split info", "gain ratio", "smoothed", "gini", "best split")


def run(options: Namespace) -> None:
    data = read_dataset(options)
    labels = data.target
    if data.is_regression:
        note("These scores need classes, so the target's four quartiles stand for them.")
        labels = (labels.rank("min") - 1).cast(int) * 4 // len(labels)
    categorical = data.categorical or "from_dtype"
    scores = fasttree.score_splits(data.features, labels, categorical_features=categorical)
    rows = []
    for s in sorted(scores, key=lambda score: -score.gain):
        figures = (s.gain, s.split_information, s.gain_ratio, s.smoothed_gain_ratio, s.gini)
        split = " | ".join(part.removeprefix(f"{s.feature} ") for part in s.split.split(" | "))
        rows.append((shorten(s.feature), *(f"{f:.4f}" for f in figures), shorten(split)))
    note()
    say(table([_HEADINGS, *rows], "<>>>>><"))
