"""What one database reads otherwise than the rest."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

from fasttree import C50Classifier, DecisionTreeClassifier, RandomForestClassifier
from tests.deploying.agreement import assert_agrees
from tests.deploying.runners import in_postgres, in_sqlite

START = dt.datetime(2021, 5, 5, 23, 40, tzinfo=dt.UTC)


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(), RandomForestClassifier(3), C50Classifier(rules=True)],
    ids=["tree", "forest", "rules"],
)
def test_columns_named_true_and_false(model):
    flags = np.arange(20) % 2
    frame = pl.DataFrame({"True": flags, "False": 1 - flags, "x": np.arange(20) // 10 == 1})
    for y in (flags == 0, frame["x"].to_numpy()):
        assert_agrees(model.fit(frame, y), ("sqlite", in_sqlite), frame)


@pytest.mark.parametrize(
    ("minutes", "spelling"),
    [
        (0, "%Y-%m-%d %H:%M:%S+0000"),
        (0, "%Y-%m-%d %H:%M:%S+00"),
        (0, "%Y-%m-%dT%H:%M:%S.%fZ"),
        (0, "%Y-%m-%dT%H:%M"),
        (330, "%Y-%m-%dT%H:%M:%S.%f+0530"),
        (330, "%Y-%m-%dT%H:%M+0530"),
        (-30, "%Y-%m-%d %H:%M:%S -0030"),
        (-210, "%Y-%m-%dT%H:%M:%S,%f-03:30"),
        (-300, "%Y-%m-%d %H:%M:%S.%f-05"),
    ],
)
def test_sqlite_reads_every_spelling_of_an_offset(minutes, spelling):
    step = dt.timedelta(microseconds=250) if "%f" in spelling else dt.timedelta(minutes=1)
    times, y = [START + n * step for n in range(40)], np.arange(40) // 5
    model = DecisionTreeClassifier().fit(pl.DataFrame({"at": times}), y)
    texts = [(time + dt.timedelta(minutes=minutes)).strftime(spelling) for time in times]
    assert in_sqlite([model.to_sql("sqlite")], pl.DataFrame({"at": texts})) == [(n,) for n in y]


def test_sqlite_can_parse_a_bushy_tree_on_times():
    """Times have the deepest conditions, and here they lie in as many CASEs as may nest."""
    bits = np.arange(2**8)[:, np.newaxis] >> np.arange(8) & 1
    frame = pl.DataFrame(bits, orient="row").cast(pl.Datetime("us"))
    model = RandomForestClassifier(2, bootstrap=False).fit(frame, bits.sum(axis=1) % 3)
    assert_agrees(model, ("sqlite", in_sqlite), frame[::16], proba=False)


def test_postgres_keeps_63_bytes_of_a_name(postgres):
    def fitted(first, second):
        frame = pl.DataFrame({first: [0, 0, 1, 1], second: [0, 1, 0, 1]})
        return DecisionTreeClassifier().fit(frame, [0, 1, 0, 1]), frame

    model, frame = fitted("树" * 20 + "甲长长长", "树" * 20 + "乙长长长")
    assert in_postgres(postgres, [model.to_sql("postgres")], frame) == [(0,), (1,), (0,), (1,)]
    # The second pair differs at byte 63, but in a character that is cut off whole.
    for names in (("树" * 24 + "甲", "树" * 24 + "乙"), ("x" * 62 + "甲", "x" * 62 + "乙")):
        model, _ = fitted(*names)
        with pytest.raises(ValueError, match="only after the first 63 bytes"):
            model.to_sql("postgres")
        assert names[1] in model.to_sql("duckdb")
