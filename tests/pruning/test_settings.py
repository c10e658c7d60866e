import pickle

import numpy as np
import pytest

from fasttree import pruning
from fasttree.pruning.names import METHODS, read_method


@pytest.mark.parametrize("name", METHODS)
def test_a_name_stands_for_an_object_that_survives_repr_and_pickle(name):
    method = read_method(name)
    assert eval(repr(method), vars(pruning)) == method == pickle.loads(pickle.dumps(method))


def test_numpy_numbers_become_plain():
    assert repr(pruning.ErrorBased(np.float32(0.5), np.True_)) == repr(pruning.ErrorBased(0.5))


@pytest.mark.parametrize(
    ("name", "setting", "value", "error"),
    [
        ("error_based", "confidence", 0, ValueError),
        ("error_based", "confidence", 25, ValueError),
        ("error_based", "raising", "no", TypeError),
        ("minimum_error", "m", -1, ValueError),
        ("minimum_error", "m", np.inf, ValueError),
        ("critical_value", "value", "0.1", TypeError),
        ("reduced_error", "validation_fraction", 1, ValueError),
        ("reduced_error", "top_down", None, TypeError),
        ("cost_complexity", "alpha", np.nan, ValueError),
        ("cost_complexity", "alpha", True, TypeError),
        ("cost_complexity", "n_leaves", 0, ValueError),
        ("cost_complexity", "n_leaves", 2.5, TypeError),
        ("cost_complexity", "cv", 1, ValueError),
        ("cost_complexity", "rule", "best", ValueError),
        ("cost_complexity", "loss", "gini", ValueError),
    ],
)
def test_a_wrong_setting_is_named(name, setting, value, error):
    with pytest.raises(error, match=f"{setting} must be .*, not {value!r}"):
        METHODS[name](**{setting: value})


def test_two_sizes_are_refused():
    with pytest.raises(ValueError, match=r"both alpha=0\.1 and n_leaves=3"):
        pruning.CostComplexity(0.1, 3)


@pytest.mark.parametrize(
    ("value", "error"), [("ccp", ValueError), (True, TypeError), (pruning.ErrorBased, TypeError)]
)
def test_an_unknown_method_gets_the_list(value, error):
    with pytest.raises(error, match=r"pruning=.*'cost_complexity'"):
        read_method(value)
