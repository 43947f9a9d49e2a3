"""Producing from a handler, so that its record is finished only when the broker has what it sent."""

import atexit
import logging
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Message

from ._link import describe
from ._producer import UNASSIGNED, Producer

log = logging.getLogger("kpart")

POLL_S = 0.1
ERROR_CHARACTERS = 1000
# With any of these settings, a future would succeed without an acknowledgement, or never end.
REFUSED = {"acks": {"0"}, "request.required.acks": {"0"}, "delivery.report.only.error": {"true", "t", "1"}}


class Sender:
    """A `Producer` whose `send` gives a future. Return that from a handler.

    It takes what `Producer` takes, and serves the delivery reports on a thread of its own.
    """

    def __init__(self, config: Mapping[str, Any], **options: Any) -> None:
        settings = {**config, **config.get("default.topic.config", {}), **options}
        for name, value in settings.items():
            if str(value).lower() in REFUSED.get(name, ()) or (name == "transactional.id" and value):
                raise ValueError(
                    f"{name}={value} is refused: a send would not tell that its record is stored"
                )
        self._producer = Producer(dict(config), **options)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="kpart-sender", daemon=True)
        self._thread.start()
        atexit.register(self._stop)

    def send(
        self,
        topic: str,
        value: str | bytes | None = None,
        key: str | bytes | None = None,
        *,
        headers: Any = None,
        timestamp: int = 0,
        partition: int = UNASSIGNED,
    ) -> Future[Message]:
        """Return a future of the stored message. It fails with a `KafkaException` if the client gives up."""
        if self._closed.is_set():
            raise RuntimeError("the Sender is closed")
        future: Future[Message] = Future()
        future.set_running_or_notify_cancel()  # A record cannot be taken back.

        def report(error: KafkaError | None, message: Message) -> None:
            if error is None:
                future.set_result(message)
            else:
                future.set_exception(KafkaException(error))

        self._producer.produce(topic, value, key, partition, report, None, timestamp, headers)
        return future

    def close(self) -> None:
        """Wait until every future has ended, and close the client."""
        if not self._closed.is_set():
            self._stop()
            self._producer.flush()
            self._producer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self) -> None:
        while not self._closed.is_set():
            try:
                self._producer.poll(POLL_S)
            except Exception:  # The other sends' reports must still come.
                log.exception("a callback of the Sender's client failed")

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        self._closed.set()
        self._thread.join()


class DeadLetterTopic:
    """A `dead_letter` function that writes the record to a topic, with its origin and error in headers."""

    def __init__(self, sender: Sender, topic: str) -> None:
        self._sender, self._topic = sender, topic

    def __call__(self, message: Message, error: BaseException) -> Future[Message]:
        cause = f", caused by {describe(error.__cause__)}" if error.__cause__ else ""
        added = {
            "topic": message.topic(),
            "partition": message.partition(),
            "offset": message.offset(),
            "timestamp": message.timestamp()[1],
            "error": (describe(error) + cause)[:ERROR_CHARACTERS],
        }
        own = list(message.headers() or [])
        headers = own + [(f"kpart.{name}", str(value)) for name, value in added.items()]
        return self._sender.send(self._topic, message.value(), message.key(), headers=headers)
