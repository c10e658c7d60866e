"""The optimized trees beside greedy ones and their peers, as Markdown tables.

    python -m bench.small_trees [exact] [lookahead] [defaults] [regression] [scaling] [limit]
    python -m bench.small_trees chart

Every fourth row of a table is held out. The peers take only numbers without gaps, so wherever they
run, everyone gets a table's numeric columns with 0 for a missing value.
"""

import sys
import time
from statistics import geometric_mean

import numpy as np
from sklearn import tree as scikit_learn

import fasttree
from bench import workloads
from fasttree import OptimizedTreeClassifier as Optimized
from tests import datasets

LARGE = ("page_blocks", "mushroom", "letter", "adult", "sports_activities", "flights", "covertype")
SMALL = (*(name for name in datasets.REFERENCE_TABLES if name not in LARGE), "titanic")
PROVABLE = ("breast_w", "diabetes", "page_blocks", "letter", "adult", "generated 5,000")
DEPTHS = (3, 4, 5, 6)
PATIENCE = 60  # seconds for a proof


def numeric(name):
    """X, y, X_test and y_test as arrays."""
    if name.startswith("generated"):
        made = workloads.synthetic(int(name.split()[1].replace(",", "")), 10)
        return made.X.astype(float), made.y, made.X_test.astype(float), made.y_test
    X, y = datasets.load(name)
    X, y = np.nan_to_num(X.select_dtypes("number").to_numpy(float)), y.factorize(sort=True)[0]
    is_test = np.arange(len(y)) % 4 == 3
    return X[~is_test], y[~is_test], X[is_test], y[is_test]


def timed(model, X, y):
    """The fitted model, and its best time. A fit of under a second is repeated."""
    times = []
    while not times or (len(times) < 5 and sum(times) < 1):
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return model, min(times)


def errors(model, X, y):
    return int(np.sum(model.predict(X) != y))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def greedy(criterion="gini", **limits):
    return fasttree.DecisionTreeClassifier(criterion=criterion, **limits)


def as_flags(X, like):
    """LicketySPLIT's input: a yes-or-no column for each of 20 quantiles of each column."""
    cuts = (np.unique(np.quantile(column, np.arange(1, 21) / 21)) for column in like.T)
    return np.hstack([X[:, [at]] <= own for at, own in enumerate(cuts)]).astype(np.uint8)


def lickety_split(depth):
    from licketysplit import LicketySPLITClassifier

    return LicketySPLITClassifier(lambda_leaf=0, depth_budget=depth, lookahead_k=1)


def exact():
    """A star marks a search that was stopped."""
    from pycontree import ConTree

    header("table, depth", "greedy", "look-ahead", "exact", "seconds", "ConTree's", "ratio")
    ratios, closed = [], []
    for name in PROVABLE:
        X, y, _, _ = numeric(name)
        for depth in (2, 3):
            settings = {"max_depth": depth, "leaf_penalty": 0, "loss": "errors"}
            ours, seconds = timed(Optimized(search="exact", **settings), X, y)
            theirs, their_seconds = timed(ConTree(max_depth=depth, time_limit=PATIENCE), X, y)
            quick = [model.fit(X, y) for model in (greedy(max_depth=depth), Optimized(**settings))]
            first, ahead, least = (errors(model, X, y) for model in (*quick, ours))
            star = "*" * (their_seconds >= PATIENCE)
            assert ours.is_optimal_
            assert star or errors(theirs, X, y) == least
            ratios.append(their_seconds / seconds)
            closed += [(first - ahead) / (first - least)] if first > least else []
            times = f"{seconds:.3g}", f"{their_seconds:.3g}{star}", f"{ratios[-1]:.1f}x{star}"
            row(f"{name}, {depth}", first, ahead, least, *times)
    print(f"\n{geometric_mean(ratios):.1f}x; look-ahead closes {np.mean(closed):.0%} of the gap")


def lookahead():
    header("table", "errors at depths 3 to 6", "LicketySPLIT's", "times as fast")
    wins = []
    for name in ("diabetes", "page_blocks", "letter", "adult", "generated 50,000", "flights"):
        X, y, _, _ = numeric(name)
        flags, results = as_flags(X, X), []
        for depth in DEPTHS:
            ours, seconds = timed(Optimized(max_depth=depth, leaf_penalty=0, loss="errors"), X, y)
            theirs, their_seconds = timed(lickety_split(depth), flags, y)
            results.append((errors(ours, X, y), errors(theirs, flags, y), their_seconds / seconds))
        ours, theirs, ratios = zip(*results, strict=True)
        wins += np.less_equal(ours, theirs).tolist()
        counts = (" / ".join(map("{:,}".format, own)) for own in (ours, theirs))
        row(name, *counts, f"{min(ratios):.1f}x to {max(ratios):.1f}x")
    print(f"\nno more errors in {sum(wins)} of {len(wins)} cases")


def defaults():
    """The frames as they are. scikit-learn gets categories as numbers, ready made."""
    header("table", "Gini", "entropy", "look-ahead", "time over scikit-learn's, depths 3 to 6")
    for names in (LARGE, SMALL):
        scores, ratios = [], []
        for name in names:
            X, y, X_test, y_test = datasets.split(name)
            for depth in DEPTHS:
                ours, seconds = timed(Optimized(max_depth=depth), X, y)
                others = [greedy(one, max_depth=depth).fit(X, y) for one in ("gini", "entropy")]
                scores.append([100 * one.score(X_test, y_test) for one in (*others, ours)])
                if names is LARGE:
                    theirs = scikit_learn.DecisionTreeClassifier(max_depth=depth)
                    numbers = datasets.as_numbers(X).astype(np.float32), datasets.as_numbers(y)
                    ratios.append(seconds / timed(theirs, *numbers)[1])
            if names is LARGE:
                means = map("{:.1f}".format, np.mean(scores[-len(DEPTHS) :], axis=0))
                row(name, *means, " / ".join(map("{:.2f}".format, ratios[-len(DEPTHS) :])))
        means = map("{:.1f}".format, np.mean(scores, axis=0))
        ratio = f"{geometric_mean(ratios):.2f}" if ratios else ""
        row(f"mean of {len(names)} tables", *means, ratio)
        lead = np.mean([ours - max(others) for *others, ours in scores])
        row("its lead over the better greedy tree", "", "", f"{lead:+.1f}", "")


def regression():
    header("table", "greedy R², depths 3 to 6", "look-ahead")
    for name in ("diamonds", "california_housing"):
        X, y, X_test, y_test = datasets.split(name)
        scores = (
            [kind(max_depth=depth).fit(X, y).score(X_test, y_test) for depth in DEPTHS]
            for kind in (fasttree.DecisionTreeRegressor, fasttree.OptimizedTreeRegressor)
        )
        row(name, *(" / ".join(map("{:.3f}".format, own)) for own in scores))


def scaling():
    header("generated rows", "seconds at depth 4", "at depth 6")
    for n_rows in (10_000, 100_000, 1_000_000):
        made = workloads.synthetic(n_rows)
        times = (timed(Optimized(max_depth=depth), made.X, made.y)[1] for depth in (4, 6))
        row(f"{n_rows:,}", *map("{:.3g}".format, times))


def limit():
    header("covertype, depth 6", "seconds", "allowed")
    X, y, _, _ = datasets.split("covertype")
    one_fit = timed(greedy(max_depth=6), X, y)[1]
    for search, seconds in (("lookahead", 0.3), ("lookahead", 0.6), ("exact", 1), ("exact", 3)):
        model = Optimized(max_depth=6, search=search, time_limit=seconds)
        taken = timed(model, X, y)[1]
        row(f"{search}, limit {seconds} s", f"{taken:.2f}", f"{1.1 * seconds + one_fit:.2f}")


def chart():
    """Test accuracy against leaves on letter. ConTree is stopped after a minute."""
    import matplotlib.pyplot as plt
    from pycontree import ConTree

    X, y, X_test, y_test = numeric("letter")
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fasttree"})
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    sizes = (4, 8, 16, 32, 64)
    for name, make in {
        "look-ahead": lambda size: Optimized(max_depth=None, max_leaf_nodes=size),
        "CART, entropy": lambda size: greedy("entropy", max_leaf_nodes=size),
        "CART, Gini": lambda size: greedy(max_leaf_nodes=size),
    }.items():
        models = [make(size).fit(X, y) for size in sizes]
        scores = [100 * model.score(X_test, y_test) for model in models]
        axes.plot([model.get_n_leaves() for model in models], scores, "o-", label=name)
    flags, test_flags = as_flags(X, X), as_flags(X_test, X)
    found = (lickety_split(depth).fit(flags, y).predict(test_flags) for depth in range(2, 7))
    axes.plot(sizes, [100 * np.mean(own == y_test) for own in found], "s--", label="LicketySPLIT")
    found = (ConTree(depth, time_limit=PATIENCE).fit(X, y).predict(X_test) for depth in (2, 3))
    axes.plot(sizes[:2], [100 * np.mean(own == y_test) for own in found], "x", label="ConTree")
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, map(str, sizes))
    axes.set(xlabel="leaves (for the peers, the most that their depth allows)")
    axes.set(ylabel="test accuracy, %", title="Small trees on letter")
    axes.legend(frameon=False)
    figure.savefig("docs/images/small-trees.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    Optimized(max_depth=3, search="exact").fit(*numeric("iris")[:2])  # loads the kernels
    tables = "exact", "lookahead", "defaults", "regression", "scaling", "limit"
    for section in sys.argv[1:] or tables:
        globals()[section]()
