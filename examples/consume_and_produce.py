"""Adds a total to each order and passes it on: consume_and_produce.py BROKERS ORDERS TOTALS DEAD_LETTERS PORT

Its metrics are at http://127.0.0.1:PORT/metrics.
"""

import json
import signal
import sys
from concurrent.futures import Future

import kpart
from confluent_kafka import Message
from kpart.confluent import DeadLetterTopic, OrderedConsumer, Sender
from kpart.prometheus import Collector
from prometheus_client import REGISTRY, start_http_server

brokers, orders, totals, dead_letters, port = sys.argv[1:]
sender = Sender({"bootstrap.servers": brokers})


def add_total(message: Message) -> Future[Message]:
    try:
        order = json.loads(message.value() or b"")
        order["total"] = order["price"] * order["quantity"]
    except (ValueError, KeyError, TypeError) as error:
        raise kpart.DeadLetter("this is not an order") from error  # No retry would help.
    # The record is finished when the broker has the new one, and no worker waits for that.
    return sender.send(totals, json.dumps(order), message.key())


config = {
    "bootstrap.servers": brokers,
    "group.id": f"{orders}-totals",
    "auto.offset.reset": "earliest",
    "session.timeout.ms": 6000,  # After a crash, the next process takes over this soon.
    "heartbeat.interval.ms": 1000,
}
consumer = OrderedConsumer(
    config, [orders], add_total, dead_letter=DeadLetterTopic(sender, dead_letters), dead_letter_after=5
)
REGISTRY.register(Collector(consumer))
start_http_server(int(port), "127.0.0.1")
signal.signal(signal.SIGTERM, lambda *_: consumer.stop())
with sender:
    consumer.run()
