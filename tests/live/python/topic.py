"""A topic with some records, and an OrderedConsumer of it in this process."""

import threading

from confluent_kafka import OFFSET_INVALID
from kpart.confluent import OrderedConsumer
from live.broker import unique
from live.waiting import DEADLINE_S, wait_until


class Topic:
    def __init__(self, broker, *records):
        self._broker = broker
        self.name, self._producer = broker.create_topic(1), broker.producer()
        self.config = broker.config | {"group.id": unique("group"), "auto.offset.reset": "earliest"}
        for key, value, *headers in records:
            self._producer.produce(self.name, value, key, headers=headers)
        assert self._producer.flush(DEADLINE_S) == 0

    def consumer(self, handler, **options):
        self.running = OrderedConsumer(self.config, [self.name], handler, retry_backoff_ms=1, **options)
        # Ends a test that would otherwise hang. Its assertions then fail.
        watchdog = threading.Timer(DEADLINE_S, self.running.stop)
        watchdog.daemon = True
        watchdog.start()
        return self.running

    def run_until_done(self, count, handler, **options):
        consumer = self.consumer(handler, **options)

        def watch():
            wait_until(lambda: consumer.stats()["done"] >= count, f"{count} records")
            consumer.stop()

        threading.Thread(target=watch, daemon=True).start()
        consumer.run()
        return consumer

    def committed(self):
        return self._broker.committed(self.config["group.id"], self.name).get(0, OFFSET_INVALID)
