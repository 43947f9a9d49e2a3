"""kpart for confluent-kafka."""

from ._consumer import Health, OrderedConsumer
from ._driver import ConsumerError, Notice
from ._producer import Producer
from ._sending import DeadLetterTopic, Sender

__all__ = ["ConsumerError", "DeadLetterTopic", "Health", "Notice", "OrderedConsumer", "Producer", "Sender"]
