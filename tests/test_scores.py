import numpy as np
import pytest

import fasttree
from tests import datasets


def test_buys_computer():
    scores = fasttree.score_splits(*datasets.example("buys_computer"))
    assert [score.feature for score in scores] == ["age", "income", "student", "credit_rating"]
    expected = [
        (0.2467, 1.5774, 0.1564, 0.0864, 0.3429, 0.3571),
        (0.0292, 1.5567, 0.0188, 0.0103, 0.4405, 0.4429),
        (0.1518, 1.0000, 0.1518, 0.0666, 0.3673, 0.3673),
        (0.0481, 0.9852, 0.0488, 0.0212, 0.4286, 0.4286),
    ]
    figures = [(*score[2:7], score.binary_gini) for score in scores]
    np.testing.assert_allclose(figures, expected, atol=1e-4)
    assert scores[2].split == "student = no | student = yes"
    assert (scores[0].split.count("|"), scores[0].binary_split.count("|")) == (2, 1)


def test_each_gini_is_that_of_its_own_cut():
    [score] = fasttree.score_splits(np.arange(0, 12, 2)[:, np.newaxis], [0, 0, 1, 2, 0, 2])
    assert (score.split, score.binary_split) == ("x0 <= 5 | x0 > 5", "x0 <= 3 | x0 > 3")
    assert (score.gini, score.binary_gini) == pytest.approx((4 / 9, 5 / 12))


def test_weather():
    scores = fasttree.score_splits(*datasets.example("weather"))
    assert [score.gain for score in scores] == pytest.approx([0, 0.2075], abs=1e-4)


def test_a_cut_a_constant_and_missing_values():
    X = [[1, 5, 7], [2, 5, 7], [8, 5, np.nan], [9, 5, np.nan]]
    cut, constant, missing = fasttree.score_splits(X, [0, 0, 1, 1], feature_names=list("abc"))
    assert cut == ("a", "a <= 5 | a > 5", 1, 1, 1, 0.5, 0, "a <= 5 | a > 5", 0)
    assert constant == ("b", "", 0, 0, 0, 0, 0.5, "", 0.5)
    assert missing == ("c", "c is not missing | c is missing", 1, 1, 1, 0.5, 0, missing.split, 0)


def test_impurity_of_counts():
    assert fasttree.gini([9, 5]) == pytest.approx(0.4592, abs=1e-4)
    assert fasttree.entropy([9e300, 5e300, 0]) == pytest.approx(0.9403, abs=1e-4)
    assert fasttree.entropy([]) == fasttree.gini([0, 0]) == 0


@pytest.mark.parametrize("counts", [[1, -1], [np.nan], [[1, 2]]])
def test_bad_counts(counts):
    with pytest.raises(ValueError, match="counts"):
        fasttree.entropy(counts)
