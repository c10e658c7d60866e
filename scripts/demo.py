"""Train a tree on a million generated rows; print its time, size and test accuracy."""

from time import perf_counter

import numpy as np

import fasttree

N_TRAIN, N_TEST, N_COLUMNS = 1_000_000, 200_000, 20


def timed(function, *arguments):
    start = perf_counter()
    return function(*arguments), perf_counter() - start


rng = np.random.default_rng(0)
X = rng.standard_normal((N_TRAIN + N_TEST, N_COLUMNS), np.float32)
y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + rng.normal(0, 0.3, len(X)) > 0
train, test = slice(N_TRAIN), slice(N_TRAIN, None)

print("Loading the kernels (the first run ever compiles them) ...", flush=True)
fasttree.DecisionTreeClassifier().fit(X[test], y[test]).predict(X[test])

print(f"{N_TRAIN:,} rows of {N_COLUMNS} columns to train on, {N_TEST:,} to test on\n")
print(f"{'':<10}{'fit':>9}{'predict':>11}{'leaves':>9}{'depth':>7}{'test accuracy':>15}")
for name, max_depth in ("full tree", None), ("depth 12", 12):
    model = fasttree.DecisionTreeClassifier(max_depth=max_depth)
    _, fitting = timed(model.fit, X[train], y[train])
    predicted, predicting = timed(model.predict, X[test])
    print(
        f"{name:<10}{fitting:>7.2f} s{predicting * 1000:>8.1f} ms{model.get_n_leaves():>9,}"
        f"{model.get_depth():>7}{np.mean(predicted == y[test]):>15.1%}"
    )
