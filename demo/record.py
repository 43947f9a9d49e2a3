"""Records orders.jsonl.gz, the topic that `make demo` audits. Run it with `make demo-dump`.

A made-up shop, on a real broker: checkout writes with kafka-python, and two hours in, a new refunds
service starts to write with confluent-kafka. Both keep their default partitioner. kcat dumps the result.
"""

import gzip
import random
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from kafka import KafkaProducer
from live.broker import Broker

TOPIC = "orders"
START_MS = int(datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp() * 1000)
RECORDS = 3000
STEP_MS = 3 * 3600 * 1000 // RECORDS
DEPLOY_AT = RECORDS * 2 // 3


def write(broker: Broker) -> None:
    generator = random.Random(1)
    checkout = KafkaProducer(bootstrap_servers=broker.address)
    refunds = broker.producer()
    time = START_MS
    for index in range(RECORDS):
        time += generator.randrange(2 * STEP_MS)
        key = f"customer-{1000 + int(600 * generator.random() ** 2)}".encode()
        if index >= DEPLOY_AT and generator.random() < 0.3:
            value = None if generator.random() < 0.02 else b"refunded"
            refunds.produce(TOPIC, value, key, timestamp=time, headers={"service": b"refunds"})
            refunds.flush()
        else:
            checkout.send(TOPIC, b"paid", key, headers=[("service", b"checkout")], timestamp_ms=time).get()
    checkout.close()


def main() -> None:
    with Broker() as broker:
        broker.create_topic(12, TOPIC, {"retention.ms": "-1"})
        write(broker)
        dump = subprocess.check_output(["kcat", "-C", "-b", broker.address, "-t", TOPIC, "-e", "-q", "-J"])
    Path(__file__).with_name("orders.jsonl.gz").write_bytes(gzip.compress(dump, mtime=0))


if __name__ == "__main__":
    main()
