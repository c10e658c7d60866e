import numpy as np
import pytest

from fasttree import C45Classifier
from tests import datasets


@pytest.mark.parametrize(("program", "pruning"), [("j48", "error_based"), ("j48_unpruned", None)])
@pytest.mark.parametrize("name", datasets.REFERENCE_TABLES)
def test_c45_has_the_leaves_and_predictions_of_j48(name, program, pruning):
    X, y, X_test, _ = datasets.split(name)
    model, j48 = C45Classifier(pruning=pruning).fit(X, y), datasets.reference(name, program)
    n_differing = np.sum(model.predict(X_test).astype(str) != j48["predicted"])
    assert (model.get_n_leaves(), n_differing) == (j48["size"], 0)
