"""Sends each line "KEY VALUE" of standard input to the partition that a Java producer would choose.

Run it with confluent-kafka installed: python produce_like_java.py BROKERS TOPIC < lines.txt
"""

import sys

from confluent_kafka import KafkaError, Message
from kpart.confluent import Producer

brokers, topic = sys.argv[1:]
failures: list[KafkaError] = []


def report(error: KafkaError | None, _message: Message) -> None:
    if error:
        failures.append(error)


# Leaving the block waits for every record's report.
with Producer({"bootstrap.servers": brokers}, scheme="murmur2") as producer:
    # Asking for the count makes a missing topic an error now, before any input is read.
    print(f"{topic} has {producer.partition_count(topic)} partitions")
    for line in sys.stdin:
        key, _, value = line.rstrip("\n").partition(" ")
        # The client's queue is limited, so let it drain when the input is faster than the broker.
        while len(producer) >= 10_000:
            producer.poll(0.1)
        producer.produce(topic, key=key, value=value, on_delivery=report)
        producer.poll(0)

if failures:
    sys.exit(f"{len(failures)} of the records were not delivered: {failures[0].str()}")
