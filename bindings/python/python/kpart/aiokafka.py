"""Any kpart scheme for aiokafka's producer."""

import random
from collections.abc import Sequence

from ._native import Client, Rule

__all__ = ["Partitioner"]


class Partitioner:
    """The value for `AIOKafkaProducer(partitioner=...)`.

    `scheme` names a scheme or a client. Unkeyed records go to a random available partition, as
    they do by default.
    """

    def __init__(self, scheme: str | Client = "murmur2") -> None:
        self._rule = Rule(scheme)

    def __call__(self, key: bytes | None, all_partitions: Sequence[int], available: Sequence[int]) -> int:
        """Return the partition for the serialized `key`."""
        # The list comes from a set, so only its length means anything.
        partition = self._rule.partition(key, len(all_partitions))
        return random.choice(available or all_partitions) if partition is None else partition
