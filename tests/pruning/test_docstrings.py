"""The examples that `help()` shows give what they say."""

import doctest

import pytest

from fasttree import DecisionTreeClassifier, pruning

DOCUMENTED = [*(getattr(pruning, name) for name in pruning.__all__), DecisionTreeClassifier.prune]


@pytest.mark.parametrize("documented", DOCUMENTED, ids=lambda documented: documented.__name__)
def test_the_example_runs(documented):
    [example] = doctest.DocTestFinder(recurse=False).find(documented, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0
