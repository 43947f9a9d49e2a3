"""A cluster of 400 topics that real clients wrote, a few of them badly."""

import random
from collections.abc import Callable, Iterable

from confluent_kafka.admin import NewTopic

from live.broker import Cluster
from live.waiting import DEADLINE_S

TOPICS = 400
SCHEMES = {"murmur2": "murmur2_random", "crc32": "consistent_random", "fnv1a": "fnv1a_random"}
KEY_SHAPES: list[Callable[[int], bytes]] = [
    lambda it: b"order-%d" % it,
    lambda it: it.to_bytes(8),
    lambda it: f"注文-{it}".encode(),
    lambda it: b'{"region":"eu","id":%d}' % it,
    lambda it: b"%032x" % (it * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128),
]
# The first fault of each bad topic.
FAULTS = {
    "topic-017": "mixed_writers",
    "topic-123": "mixed_writers",
    "topic-200": "key_ignored",
    "topic-256": "twin_keys",
    "topic-311": "fixed_partition",
    "topic-399": "switched",
}
EMPTY, KEYLESS = "topic-001", "topic-002"


def fill(broker: Cluster, records: int, most_partitions: int) -> dict[str, str]:
    """Writes about `records` to each topic, and returns the scheme of each healthy one."""
    rng, names = random.Random(16), [f"topic-{number:03}" for number in range(TOPICS)]
    counts = {name: most_partitions if name in FAULTS else rng.randint(2, most_partitions) for name in names}
    for answer in broker.admin.create_topics(
        [NewTopic(*it) for it in counts.items()], request_timeout=DEADLINE_S
    ).values():
        answer.result()
    for name, count in counts.items():
        broker.wait_for_leaders(name, count)
    producers = {
        scheme: broker.producer({"partitioner": mode, "linger.ms": 20}) for scheme, mode in SCHEMES.items()
    }

    def write(topic: str, scheme: str, keys: Iterable[bytes | None], partition: int = -1) -> None:
        for key in keys:
            producers[scheme].produce(topic, b"%0100d" % 0, key, partition)

    def flush() -> None:
        assert sum(producer.flush(DEADLINE_S) for producer in producers.values()) == 0

    def ids(count: int) -> list[int]:
        return [1000 + 7 * rng.randrange(records // 3) for _ in range(count)]

    healthy = {name: rng.choice(list(SCHEMES)) for name in names if name not in [*FAULTS, EMPTY, KEYLESS]}
    for number, (name, scheme) in enumerate(healthy.items()):
        write(name, scheme, map(rng.choice(KEY_SHAPES), ids(records)))
        if (number + 1) % max(1, 50_000 // records) == 0:
            flush()
    write(KEYLESS, "murmur2", [None] * records)
    text, long = KEY_SHAPES[:2]
    for _ in range(10):
        tenth = ids(records // 10)
        write("topic-017", "murmur2", map(text, tenth[::2]))
        write("topic-017", "crc32", map(text, tenth[::2]))
        write("topic-123", "crc32", map(text, tenth[::2]))
        write("topic-123", "fnv1a", map(text, ids(4)))
        for key in map(text, tenth):
            write("topic-200", "crc32", [key], rng.randrange(most_partitions))
        write("topic-256", "murmur2", [key for it in tenth[::2] for key in [b"%d" % it, long(it)]])
        write("topic-311", "murmur2", map(text, tenth[::2]))
        write("topic-311", "murmur2", map(text, ids(6)), 0)
        write("topic-399", "crc32", map(text, tenth[::3]))
        flush()
    write("topic-399", "murmur2", map(text, ids(records // 3)))
    flush()
    return healthy
