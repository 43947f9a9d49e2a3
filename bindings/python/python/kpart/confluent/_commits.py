"""One client's commits, from the scheduler's action to the broker's reply."""

import logging
from collections import deque
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from .._native import Action, Scheduler

log = logging.getLogger("kpart")


class Commits:
    def __init__(
        self,
        scheduler: Scheduler,
        on_commit: Callable[[KafkaError | None, list[TopicPartition]], object] | None,
    ) -> None:
        self._scheduler, self._on_commit = scheduler, on_commit
        self._unsent: deque[Action] = deque()
        # The scheduler replaces a partition's commit only once it has given up on the last.
        self._unanswered: dict[tuple[str, int], Action] = {}

    def add(self, action: Action) -> None:
        """Any thread may call this, and only the client's the rest."""
        self._unsent.append(action)

    def forget(self, partitions: set[tuple[str, int]]) -> None:
        """These are gone. Sent later, a commit of ours could undo the next owner's."""
        for action in self._unsent.copy():
            if (action.topic, action.partition) in partitions:
                self._unsent.remove(action)
        for partition in partitions:
            self._unanswered.pop(partition, None)

    def send(self, consumer: Consumer, *, wait: bool) -> None:
        """Replies come with a poll. Where none will follow, `wait` repeats what is unanswered too."""
        fresh = {}
        while self._unsent:
            action = self._unsent.popleft()
            fresh[action.topic, action.partition] = action
        self._unanswered |= fresh
        actions = (self._unanswered if wait else fresh).values()
        offsets = [TopicPartition(each.topic, each.partition, each.offset, each.text) for each in actions]
        if not offsets:
            return
        try:
            if wait:
                self.on_reply(None, consumer.commit(offsets=offsets, asynchronous=False))
            else:
                consumer.commit(offsets=offsets, asynchronous=True)
        except KafkaException as error:
            self.on_reply(error.args[0], offsets)

    def on_reply(self, error: KafkaError | None, offsets: list[TopicPartition]) -> None:
        for each in offsets:
            action = self._unanswered.get((each.topic, each.partition))
            if action is None or (action.offset, action.text) != (each.offset, each.metadata or ""):
                continue
            del self._unanswered[each.topic, each.partition]
            failure = each.error or error
            if failure is None:
                self._scheduler.committed(action.id, "stored")
            elif failure.code() == KafkaError.OFFSET_METADATA_TOO_LARGE:
                self._scheduler.committed(action.id, "metadata_too_large")
            else:
                log.info("the commit of %s [%d] failed: %s", each.topic, each.partition, failure.str())
                self._scheduler.committed(action.id, "failed")
        if self._on_commit is not None:
            self._on_commit(error, offsets)
