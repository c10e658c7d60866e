"""`fasttree evaluate`: score a model on labelled rows, a batch at a time."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from fasttree.cli.commands.scoring import load_model, with_progress
from fasttree.cli.output.console import count, figure, note, say, shorten, some, table
from fasttree.cli.reading import names
from fasttree.cli.reading.matching import SchemaMatcher, feature_names
from fasttree.cli.reading.tables import ROW, DataFile, open_data

Pairs = Iterator[tuple[pl.Series, pl.Series]]  # batches of true and predicted values
_MOST_IN_MATRIX = 30
_MOST_CONFUSIONS = 20


def run(options: Namespace) -> None:
    model = load_model(options)
    with open_data(options, feature_names(model._schema)) as file:
        matcher = SchemaMatcher(model._schema, file, options)
        pairs = _pairs(model, file, matcher, _find_target(model, file, matcher, options))
        if hasattr(model, "classes_"):
            say(_score_classes(pairs, pl.Series(model.classes_).to_list()))
        else:
            say(_score_quantities(pairs))


def _find_target(model: Any, file: DataFile, matcher: SchemaMatcher, options: Namespace) -> str:
    if options.target is not None:
        return names.find(options.target, file.names, "--target")
    learnt = getattr(model, "target_name_", None)
    if learnt is not None and (found := names.match([learnt], file.names)):
        return found[learnt]
    spare = [name for name in file.names if name not in matcher.sources.values()]
    if learnt is None and len(spare) == 1:
        note(f"Took {spare[0]!r} for the true values.")
        return spare[0]
    lack = f"{file.name} has no {learnt!r}" if learnt else "the model does not name its target"
    raise ValueError(f"{lack}. Name the column of true values with --target.")


def _pairs(model: Any, file: DataFile, matcher: SchemaMatcher, target: str) -> Pairs:
    known = pl.Series(getattr(model, "classes_", [0.0]))
    n_unlabelled = 0
    for batch in with_progress(file.batches()):
        actual = matcher.like(batch[target], known, batch[ROW])
        (actual,) = matcher.reader.resolve([actual], batch[ROW])
        n_unlabelled += actual.null_count()
        if actual.count():
            features = matcher.features(batch.filter(actual.is_not_null()))
            yield actual.drop_nulls(), pl.Series(model.predict(features))
    if not matcher.n_rows:
        raise ValueError(f"{file.name} has no rows with a value in {target!r}.")
    file.note_odd_rows()
    if n_unlabelled:
        note(f"Left out {count(n_unlabelled, 'row')} without a value in {target!r}.")
    matcher.note_unseen()


def _score_classes(pairs: Pairs, classes: list[Any]) -> str:
    cells, n_actual, n_predicted = Counter[tuple[Any, Any]](), Counter[Any](), Counter[Any]()
    for actual, predicted in pairs:
        batch = pl.DataFrame({"actual": actual, "predicted": predicted})
        for a, p, n in batch.group_by(batch.columns).len().iter_rows():
            cells[a, p] += n
            n_actual[a] += n
            n_predicted[p] += n
    if unknown := sorted(set(n_actual).difference(classes)):
        note(f"The model never saw {some(unknown)}, so those rows count as mistakes.")
    labels = [*classes, *unknown]
    n_rows, n_right = cells.total(), sum(cells[label, label] for label in classes)
    commonest = max(labels, key=n_actual.__getitem__)
    rows = [("class", "precision", "recall", "rows")]
    for label in labels:
        totals = n_predicted[label], n_actual[label]
        precision, recall = (f"{cells[label, label] / n:.1%}" if n else "-" for n in totals)
        rows.append((shorten(str(label)), precision, recall, f"{n_actual[label]:,}"))
    return (
        f"Accuracy {n_right / n_rows:.2%} ({n_right:,} of {count(n_rows, 'row')}); always "
        f"{str(commonest)!r} would get {n_actual[commonest] / n_rows:.2%}\n\n"
        f"{_confusions(cells, labels, classes)}\n\n{table(rows, '<>>>')}"
    )


def _confusions(cells: Counter[tuple[Any, Any]], labels: list[Any], classes: list[Any]) -> str:
    if len(labels) > _MOST_IN_MATRIX:
        mistakes = sorted((-n, str(a), str(p)) for (a, p), n in cells.items() if a != p)
        listed = [(shorten(a), shorten(p), f"{-n:,}") for n, a, p in mistakes[:_MOST_CONFUSIONS]]
        return "Commonest mistakes\n" + table([("actual", "predicted", "rows"), *listed], "<<>")
    row_names = heads = [shorten(str(label)) for label in labels]
    if sum(len(head) + 2 for head in heads) > 60:  # too wide: number the classes
        heads = [f"({number})" for number in range(1, len(labels) + 1)]
        row_names = [f"{head} {name}" for head, name in zip(heads, row_names, strict=True)]
    rows = [["", *heads[: len(classes)]]]
    for name, label in zip(row_names, labels, strict=True):
        rows.append([name, *(f"{cells[label, predicted]:,}" for predicted in classes)])
    title = "Confusion matrix (a row for each actual class, a column for each predicted one)"
    return f"{title}\n{table(rows, '<' + '>' * len(classes))}"


def _score_quantities(pairs: Pairs) -> str:
    squared = absolute = 0.0
    parts = []
    for batch, predicted in pairs:
        actual = batch.cast(pl.Float64).to_numpy()
        errors = predicted.to_numpy() - actual
        squared += np.square(errors).sum()
        absolute += np.abs(errors).sum()
        parts.append((len(actual), actual.mean(), actual.var()))
    sizes, means, variances = np.transpose(parts)
    n_rows = int(sizes.sum())
    # The total sum of squares is that within the batches plus that between their means.
    spread = sizes @ (variances + (means - np.average(means, weights=sizes)) ** 2)
    rows = [
        ("RMSE", figure(np.sqrt(squared / n_rows))),
        ("MAE", figure(absolute / n_rows)),
        ("R²", f"{1 - squared / spread:.4f}" if spread else "-"),
    ]
    baseline = f"their own mean would have RMSE {figure(np.sqrt(spread / n_rows))}"
    return f"Error on {count(n_rows, 'row')} ({baseline})\n{table(rows, '<>')}"
