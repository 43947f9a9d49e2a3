"""kpart for confluent-kafka."""

from ._consumer import OrderedConsumer
from ._driver import ConsumerError, Notice
from ._producer import Producer

__all__ = ["ConsumerError", "Notice", "OrderedConsumer", "Producer"]
