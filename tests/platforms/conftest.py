import pytest

from tests.platforms import servers


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.s3() as server:
        yield server


@pytest.fixture
def on_s3(s3, postgres):
    return servers.warehouse_variables(s3, postgres)
