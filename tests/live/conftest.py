import pytest

from live.broker import Broker, shared_broker


def pytest_addoption(parser):
    parser.addoption("--only", default="", help="run one language's programs, or one program")
    parser.addoption("--records", type=int, default=6_000, help="records for each consumer group")


@pytest.fixture(scope="session")
def broker():
    with shared_broker() as running:
        yield running


@pytest.fixture(scope="session")
def secure_broker():
    with Broker(secure=True) as running:
        yield running
