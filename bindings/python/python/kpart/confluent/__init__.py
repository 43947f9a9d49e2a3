"""kpart for confluent-kafka."""

from ._consumer import OrderedConsumer
from ._driver import Notice
from ._producer import Producer

__all__ = ["Notice", "OrderedConsumer", "Producer"]
