"""Print the test error and the leaves of CART under each pruning method, as Markdown.

python -m bench.pruning_methods
"""

from statistics import geometric_mean, mean

from fasttree import DecisionTreeClassifier
from fasttree.pruning import CostComplexity, ReducedError
from tests import datasets

METHODS = {
    "none": None,
    "pessimistic": "pessimistic",
    "minimum error": "minimum_error",
    "error-based": "error_based",
    "cost-complexity": "cost_complexity",
    "same, impurity": CostComplexity(loss="impurity"),
    "reduced error": "reduced_error",
    "same, top-down": ReducedError(top_down=True),
    "critical value": "critical_value",
}


def measure(name):
    """The share of test rows that are wrong, and the leaves: for each method, then for rpart."""
    X, y, X_test, y_test = datasets.split(name)
    for method in METHODS.values():
        model = DecisionTreeClassifier(pruning=method).fit(X, y)
        yield 1 - model.score(X_test, y_test), model.get_n_leaves()
    rpart = datasets.reference(name, "rpart_1se")
    yield rpart["test_errors"] / len(y_test), rpart["size"]


def main():
    rows = {name: list(measure(name)) for name in datasets.REFERENCE_TABLES}
    columns = (zip(*column, strict=True) for column in zip(*rows.values(), strict=True))
    rows["**mean**"] = [(mean(errors), geometric_mean(leaves)) for errors, leaves in columns]
    print("| table |", " | ".join([*METHODS, "rpart"]), "|")
    print("|---|" + "---:|" * (len(METHODS) + 1))
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{100 * e:.1f} ({n:,.0f})" for e, n in row), "|")


if __name__ == "__main__":
    main()
