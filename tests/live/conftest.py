from pathlib import Path

import pytest
from support.spark import environment

from live.broker import Broker, shared_broker
from live.programs import CONSUMERS, PRODUCERS, chosen


def pytest_addoption(parser):
    parser.addoption("--only", default="", help="run one language's programs, or one program")
    parser.addoption("--newest", action="store_true", help="run the programs that are marked `newest`")
    parser.addoption("--records", type=int, default=6_000, help="records for each consumer group")


def pytest_generate_tests(metafunc):
    if "consumer_program" in metafunc.fixturenames:
        programs = chosen(CONSUMERS, metafunc.config)
        metafunc.parametrize("consumer_program", programs, ids=lambda program: program.name)


def pytest_collection_modifyitems(config, items):
    only = config.getoption("only")
    if not only:
        return
    names = [program.name for role in [PRODUCERS, CONSUMERS] for program in chosen(role, config)]
    if not names:
        raise pytest.UsageError(f"--only={only} is none of {', '.join(PRODUCERS | CONSUMERS)}")
    folder = Path(__file__).with_name(only.partition("/")[0])

    def wanted(item):
        return folder in item.path.parents or any(name in item.name for name in names)

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture(scope="session")
def broker():
    with shared_broker() as running:
        yield running


@pytest.fixture(scope="session")
def secure_broker():
    with Broker(secure=True) as running:
        yield running


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # Imported late, because it is slow to load and few tests need it.
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        for variable in environment(tmp_path_factory.mktemp("spark")).items():
            patch.setenv(*variable)
        session = SparkSession.builder.getOrCreate()
    yield session
    session.stop()
