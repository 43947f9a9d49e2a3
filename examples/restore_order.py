"""Stores each key's records in the order of their header "version": restore_order.py BROKERS TOPIC DATABASE

Versions start at 1. They may arrive out of order or twice, as they do from several producers.
"""

import signal
import sqlite3
import sys

import kpart
from confluent_kafka import Message
from kpart.confluent import OrderedConsumer

brokers, topic, path = sys.argv[1:]
database = sqlite3.connect(path, check_same_thread=False)
database.execute("CREATE TABLE IF NOT EXISTS history (key, version, value, UNIQUE (key, version))")


def version_of(message: Message) -> int:
    return int(dict(message.headers() or [])["version"] or b"")


def store(message: Message) -> None:
    with database:
        row = (message.key(), version_of(message), message.value())
        database.execute("INSERT OR IGNORE INTO history VALUES (?, ?, ?)", row)


def next_version(topic: str, key: bytes) -> int | None:
    # After a restart, only the database knows where a key had got to.
    [last] = database.execute("SELECT max(version) FROM history WHERE key = ?", [key]).fetchone()
    return None if last is None else int(last) + 1


def report(message: Message) -> None:
    print(f"late: partition {message.partition()}, offset {message.offset()}", flush=True)


config = {"bootstrap.servers": brokers, "group.id": f"{topic}-history", "auto.offset.reset": "earliest"}
order = kpart.BySequence("version", lookup=next_version, late=report)
# The handler and the lookups share one SQLite connection, so there is one worker.
consumer = OrderedConsumer(config, [topic], store, order=order, workers=1)
signal.signal(signal.SIGTERM, lambda *_: consumer.stop())
consumer.run()
