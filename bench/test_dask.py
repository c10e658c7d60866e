"""One tree on a Dask cluster of worker processes: its time, its traffic and its memory."""

import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fasttree
from bench import isolated, peers, workloads
from fasttree.dask.tree import Growth
from tests.on_dask.clusters import bytes_sent, local_client

TABLES = {
    "covertype": lambda: workloads.get("covertype"),
    "synthetic": lambda: workloads.synthetic(2_000_000),
}
MEMORY_LIMIT = 1e9  # of each of two workers
PARQUET_ROWS, PARQUET_COLUMNS, PARQUET_FILES = 5_000_000, 50, 100


def persisted(client, workload, n_partitions=8):
    """X and y in the workers' memory, as the local fit has them in its own."""

    def spread(array):
        parts = np.array_split(array, n_partitions)
        futures = client.scatter(parts, hash=False)
        pairs = zip(futures, parts, strict=True)
        return da.concatenate([da.from_delayed(own, part.shape, part.dtype) for own, part in pairs])

    return spread(workload.X), spread(workload.y)


@pytest.mark.parametrize("contestant", ["fasttree", "on Dask"])
@pytest.mark.parametrize("name", TABLES)
def test_dask(race, name, contestant):
    """A full tree on every core: as threads, and as a Dask worker for each."""
    workload = TABLES[name]()
    model = peers.tree("fasttree", workload)
    if contestant == "fasttree":
        race.fit(model, workload)
        return
    with local_client(peers.THREADS) as client:
        data = persisted(client, workload)
        fasttree.dask.fit(model, *data)  # new workers must load the kernels
        race.time(fasttree.dask.fit, model, *data)
    race.check(workload.score(model.predict(workload.X_test)), 0)


@pytest.fixture(scope="module")
def traffic():
    workload, marks, split = TABLES["synthetic"](), [], Growth._split

    def split_between_marks(*arguments):
        marks.append(bytes_sent(client))
        children = split(*arguments)
        marks.append(bytes_sent(client))
        return children

    with local_client(4) as client, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Growth, "_split", split_between_marks)
        data, start = persisted(client, workload), bytes_sent(client)
        fasttree.dask.fit(fasttree.DecisionTreeClassifier(), *data)
        end = bytes_sent(client)
    sent = {
        "to columns": marks[0] - start,
        "a level": (marks[-1] - marks[0]) / (len(marks) / 2),
        "to subtrees": end - marks[-1],
    }
    return {stage: size / len(workload.y) for stage, size in sent.items()}


@pytest.mark.parametrize("stage", ["to columns", "a level", "to subtrees"])
def test_dask_traffic(race, traffic, stage):
    """What four workers send one another, for 20 columns of float32."""
    race.record(traffic[stage], "bytes a row")


def write_parquet(folder):
    for number in range(PARQUET_FILES):
        random = np.random.default_rng(number)
        X = random.normal(size=(workloads.scaled(PARQUET_ROWS) // PARQUET_FILES, PARQUET_COLUMNS))
        label = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(0, 0.5, len(X)) > 0
        frame = pd.DataFrame(X).add_prefix("x").assign(label=label)
        frame.to_parquet(folder / f"{number}.parquet", use_dictionary=False)
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.fixture(scope="module")
def peaks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    assert write_parquet(folder) >= 2 * MEMORY_LIMIT * workloads.scale
    frame = dd.read_parquet(folder)
    X, y, model = frame.drop(columns="label"), frame["label"], fasttree.DecisionTreeClassifier()
    sample = pd.read_parquet(folder / "0.parquet")
    model.fit(sample[X.columns], sample["label"])  # the compiler's memory is not the fit's
    with local_client(2, memory_limit=MEMORY_LIMIT) as client:
        processes = client.run(os.getpid)
        fasttree.dask.fit(model, X, y)
        assert client.run(os.getpid) == processes, "a worker passed its limit, and was restarted"
        assert model.score(sample[X.columns], sample["label"]) == 1
        return list(client.run(isolated.resident, "VmHWM").values())


@pytest.mark.skipif(not isolated.STATUS.exists(), reason="reads Linux's process status")
@pytest.mark.parametrize("worker", [1, 2])
def test_dask_memory(race, peaks, worker):
    """Peak memory of two workers, limited to 1 GB each, for a full tree on 2 GB of Parquet."""
    race.record(peaks[worker - 1] / 1e9, "GB")
