"""The hooks' edge cases. tests/live runs them inside their real producers."""

import copy

import kafka.partitioner
import kpart.aiokafka
import kpart.kafka_python
import pytest


class Metadata:
    def __init__(self, partitions, available):
        self.partitions_for_topic = lambda topic: partitions
        self.available_partitions_for_topic = lambda topic: available


def as_function(key, partitions, available):
    return kpart.aiokafka.Partitioner()(key, partitions, available)


def as_method(key, partitions, available):
    metadata = Metadata(set(partitions), set(available))
    return kpart.kafka_python.Partitioner().partition("orders", "unserialized", key, None, None, metadata)


@pytest.mark.parametrize("place", [as_function, as_method])
def test_a_key_ignores_leaders_and_the_order_of_the_list(place):
    assert place(b"42", list(range(11, -1, -1)), [0]) == 4


@pytest.mark.parametrize("place", [as_function, as_method])
def test_unkeyed_records_spread_over_available_partitions_or_else_all(place):
    assert {place(None, [0, 1, 2], [0, 2]) for _ in range(200)} == {0, 2}
    assert {place(None, [0, 1, 2], []) for _ in range(200)} == {0, 1, 2}


@pytest.mark.parametrize("place", [as_function, as_method])
def test_no_partitions_is_an_error(place):
    with pytest.raises(ValueError, match="partition"):
        place(b"42", [], [])


def test_kafka_python_accepts_the_partitioner_and_can_copy_its_configuration():
    partitioner = copy.deepcopy(kpart.kafka_python.Partitioner("crc32"))
    assert isinstance(partitioner, kafka.partitioner.Partitioner)
    assert partitioner(b"42", range(1000), []) == kpart.crc32_partition(b"42", 1000)
