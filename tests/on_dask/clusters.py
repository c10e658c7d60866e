"""Worker processes on loopback, and what they can tell about themselves."""

import os
from contextlib import contextmanager
from unittest import mock

from distributed import Client, LocalCluster


@contextmanager
def local_client(n_workers=2, **options):
    with (
        mock.patch.dict(os.environ),  # a cluster sets OMP_NUM_THREADS=1 in this process, for good
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def bytes_sent(client):
    """From worker to worker, since they started."""
    totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    return sum(totals.values())
