"""Same Kafka key, same partition, same order, in every language.

>>> murmur2_partition("42", 12)  # where Java's producer puts this key
4

Adapters for Kafka clients are in `kpart.confluent`, `kpart.kafka_python` and `kpart.aiokafka`.
`kpart.confluent.OrderedConsumer` consumes in parallel, in key order.
`kpart.audit` says who wrote a topic, and `kpart.spark` does that on a Spark cluster.
"""

from ._audit import Audit, audit
from ._batch import partition_many
from ._move import Move
from ._native import (
    SCHEMES,
    Client,
    KpartError,
    PartitionArray,
    Partitioner,
    client,
    clients,
    crc32_partition,
    encode_int,
    encode_long,
    encode_schema_registry,
    encode_short,
    encode_text,
    encode_uuid,
    fnv1a_partition,
    key_hash,
    murmur2_partition,
    partition,
)
from ._native import __version__ as __version__
from ._order import BySequence, ByTimestamp
from ._outcomes import DeadLetter, RetryAfter

__all__ = [
    "SCHEMES",
    "Audit",
    "BySequence",
    "ByTimestamp",
    "Client",
    "DeadLetter",
    "KpartError",
    "Move",
    "PartitionArray",
    "Partitioner",
    "RetryAfter",
    "audit",
    "client",
    "clients",
    "crc32_partition",
    "encode_int",
    "encode_long",
    "encode_schema_registry",
    "encode_short",
    "encode_text",
    "encode_uuid",
    "fnv1a_partition",
    "key_hash",
    "murmur2_partition",
    "partition",
    "partition_many",
]
