"""Keeps a table of each key's latest value, written in bulk: bulk_sink.py BROKERS TOPIC DATABASE"""

import signal
import sqlite3
import sys

from confluent_kafka import Message
from kpart.confluent import OrderedConsumer

brokers, topic, path = sys.argv[1:]
database = sqlite3.connect(path, check_same_thread=False)
database.execute("CREATE TABLE IF NOT EXISTS latest (key BLOB PRIMARY KEY, value BLOB)")


def store(messages: list[Message]) -> None:
    # Each key's records are in order, so its last one wins. That also makes a repeat harmless.
    with database:
        rows = [(message.key(), message.value()) for message in messages]
        database.executemany("INSERT OR REPLACE INTO latest VALUES (?, ?)", rows)


config = {"bootstrap.servers": brokers, "group.id": f"{topic}-sink", "auto.offset.reset": "earliest"}
# SQLite has one writer. For a database server, raise `workers` and give each thread a connection.
consumer = OrderedConsumer(config, [topic], store, batch=500, workers=1)
signal.signal(signal.SIGTERM, lambda *_: consumer.stop())
consumer.run()
