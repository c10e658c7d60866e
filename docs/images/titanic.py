"""Draw titanic.svg. From the repository's root: python -m docs.images.titanic"""

from pathlib import Path

import fasttree
from tests import datasets

X, y = datasets.load("titanic")
model = fasttree.DecisionTreeClassifier(max_leaf_nodes=9, min_samples_leaf=10)
model.fit(X.drop(columns=["Ticket", "Cabin"]), y)
Path(__file__).with_suffix(".svg").write_text(model.to_svg() + "\n", "utf-8")
