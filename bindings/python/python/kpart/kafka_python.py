"""Any kpart scheme for kafka-python's producer, versions 2 and 3."""

import random
from typing import Any

import kafka.partitioner

from . import aiokafka

__all__ = ["Partitioner"]


class Partitioner(aiokafka.Partitioner):
    """The value for `KafkaProducer(partitioner=...)`.

    `scheme` names a scheme or a client. Unkeyed records go to a random available partition, as
    they do by default. kafka-python 2 calls the object, as aiokafka does; 3 calls `partition`.
    """

    def partition(
        self,
        topic: str,
        key: object,
        serialized_key: bytes | None,
        value: object,
        serialized_value: bytes | None,
        cluster: Any,
    ) -> int:
        """Return the partition for `serialized_key`, the bytes that go on the wire."""
        partitions = cluster.partitions_for_topic(topic)
        if not partitions:
            raise ValueError(f"no partitions are known for the topic {topic!r}")
        partition = self._rule.partition(serialized_key, len(partitions))
        if partition is None:
            return int(random.choice(list(cluster.available_partitions_for_topic(topic) or partitions)))
        return partition


# Version 3 calls `partition` with these arguments only on instances of its abstract class.
if hasattr(kafka.partitioner, "Partitioner"):
    kafka.partitioner.Partitioner.register(Partitioner)
