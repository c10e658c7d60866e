import pytest

from tests.on_dask.clusters import local_client


@pytest.fixture(scope="package")
def client():
    with local_client() as client:
        yield client
