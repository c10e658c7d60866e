from functools import partial

import pytest

from tests.deploying.runners import in_duckdb, in_postgres, in_sqlite, postgres_server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as connection:
        yield connection


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "onnx", "python"])
def target(request):
    """An export's name, and for a database a function that runs expressions on a frame."""
    if request.param == "postgres":
        return "postgres", partial(in_postgres, request.getfixturevalue("postgres"))
    return request.param, {"duckdb": in_duckdb, "sqlite": in_sqlite}.get(request.param)
