"""Every language's producers write the same keys to one topic, which is then read back."""

import contextlib
import random
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Producer

from live.producing import RunningProducer
from live.programs import PRODUCERS, chosen
from live.waiting import DEADLINE_S, wait_until

JAVA = "java/kafka-clients"
LIBRDKAFKA = "librdkafka"
LIBRDKAFKA_MODES = {"crc32": "consistent", "fnv1a": "fnv1a"}
# Not powers of two, at which sign faults cancel out.
FIRST_COUNT, LATER_COUNT = 7, 12


def make_keys():
    generator = random.Random(1)
    texts = [
        "",
        " ",
        " padded ",
        "null",
        "a\0b",
        "tab\there",
        "line\n",
        "café",
        "cafe\u0301",
        "注文-42",
        "🔑",
    ]
    keys = [text.encode() for text in texts]
    keys += [b"\0", b"\0" * 8, b"\xff\xfe", b"\xed\xa0\x80", b"\xef\xbb\xbfbom", b"\x80" * 3, b"k" * 10_000]
    keys += [number.to_bytes(8, signed=True) for number in [1, 42, -1, -(2**63)]]
    keys += [generator.randbytes(length) for length in range(1, 70)]
    keys += [str(uuid.UUID(bytes=generator.randbytes(16))).encode() for _ in range(50)]
    keys += [f"order-{number}".encode() for number in range(150)]
    return list(dict.fromkeys(keys))


KEYS = make_keys()


def pytest_generate_tests(metafunc):
    programs = [program for program in chosen(PRODUCERS, metafunc.config) if program.name != JAVA]
    if "client" in metafunc.fixturenames:
        metafunc.parametrize("client", [program.name for program in programs])
    if "adapter" in metafunc.fixturenames:
        metafunc.parametrize("adapter", [program.name for program in programs if program.adapter])


class LibrdkafkaProducer:
    """The reference for the schemes that Java lacks: librdkafka's built-in partitioners."""

    def __init__(self, broker, topic, mode):
        settings = {
            "partitioner": mode,
            "topic.metadata.refresh.interval.ms": 500,
            "metadata.max.age.ms": 900_000,
        }
        self.producer = Producer(broker.config | settings)
        self.topic = topic

    def send(self, records):
        for key, value in records:
            self.producer.produce(self.topic, value, key)
        assert self.producer.flush(DEADLINE_S) == 0


def write(producers, stage, keys):
    def send(name):
        producers[name].send((key, f"{name}:{stage}") for key in keys)

    with ThreadPoolExecutor(len(producers)) as pool:
        list(pool.map(send, producers))


def read_back(broker, topic):
    """For each producer and stage, the partitions in which each key's records are."""
    found = defaultdict(lambda: defaultdict(set))
    for message in broker.read(topic):
        name, stage = message.value().decode().split(":")
        found[name, stage][message.key()].add(message.partition())
    return found


def wait_until_all_use_new_partitions(broker, topic, producers):
    behind = dict(producers)

    def probe():
        write(behind, "probe", KEYS[-30:])
        found = read_back(broker, topic)
        for name in list(behind):
            if max(map(max, found[name, "probe"].values())) >= FIRST_COUNT:
                del behind[name]
        return not behind

    try:
        wait_until(probe, "the added partitions to be used")
    except TimeoutError as error:
        error.add_note(f"by {list(behind)}")
        raise


@pytest.fixture(scope="module")
def with_defaults(broker, pytestconfig):
    topic = broker.create_topic(LATER_COUNT)
    names = {JAVA, *(program.name for program in chosen(PRODUCERS, pytestconfig))}
    with contextlib.ExitStack() as stack:
        write(
            {name: stack.enter_context(RunningProducer(name, broker, topic)) for name in names}, "first", KEYS
        )
    return read_back(broker, topic)


@pytest.fixture(scope="module", params=["murmur2", *LIBRDKAFKA_MODES])
def with_kpart(request, broker, pytestconfig):
    """The reference's name, and what was written before and after partitions were added."""
    scheme = request.param
    topic = broker.create_topic(FIRST_COUNT)
    with contextlib.ExitStack() as stack:
        producers = {
            program.name: stack.enter_context(RunningProducer(program.name, broker, topic, scheme))
            for program in chosen(PRODUCERS, pytestconfig)
            if program.adapter
        }
        if scheme == "murmur2":
            reference = JAVA
            producers[JAVA] = stack.enter_context(RunningProducer(JAVA, broker, topic))
        else:
            reference = LIBRDKAFKA
            producers[LIBRDKAFKA] = LibrdkafkaProducer(broker, topic, LIBRDKAFKA_MODES[scheme])
        write(producers, "first", KEYS)
        write(producers, "unkeyed", [None] * 5)
        broker.add_partitions(topic, LATER_COUNT)
        wait_until_all_use_new_partitions(broker, topic, producers)
        write(producers, "later", KEYS)
    return reference, read_back(broker, topic)


def test_a_default_splits_keys_from_java_as_its_manifest_says(with_defaults, client):
    java, own = with_defaults[JAVA, "first"], with_defaults[client, "first"]
    assert set(java) == set(KEYS)
    split = [key for key in KEYS if own[key] != java[key]]
    if PRODUCERS[client].splits_keys:
        assert len([key for key in split if own[key]]) > len(KEYS) / 5
    else:
        assert split == []


@pytest.mark.parametrize(("stage", "count"), [("first", FIRST_COUNT), ("later", LATER_COUNT)])
def test_with_kpart_each_key_is_in_the_references_partition_alone(with_kpart, adapter, stage, count):
    reference, found = with_kpart
    expected = found[reference, stage]
    assert set(expected) == set(KEYS)
    assert {len(partitions) for partitions in expected.values()} == {1}
    assert set().union(*expected.values()) == set(range(count))
    assert found[adapter, stage] == expected


def test_a_null_key_arrives_as_null(with_kpart, adapter):
    _, found = with_kpart
    assert set(found[adapter, "unkeyed"]) == {None}
