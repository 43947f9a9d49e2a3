"""kpart for confluent-kafka."""

from ._producer import Producer

__all__ = ["Producer"]
