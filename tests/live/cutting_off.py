"""Cuts a busy member off from Kafka, while its handlers can still reach their sink."""

from live.broker import Cluster
from live.consuming import Group
from live.programs import Program
from live.proxy import Proxy

KEYS = ["left", "right"]


def cut_off_a_member(program: Program, broker: Cluster, rebalancing: str, properties: dict) -> None:
    """The checker fails if the old owner still handles records once the new one has begun."""
    topic = broker.create_topic(1)
    with (
        Proxy(broker) as proxy,
        Group(program, [broker], topic, rebalancing, properties, max_buffered=None) as group,
    ):
        proxy.open()
        # The old owner's buffer would last it for minutes.
        group.write(group.record(key, sleep_ms=100) for _ in range(2000) for key in KEYS)
        [direct] = group.settings["clusters"]
        group.settings["clusters"] = [direct | proxy.config]
        group.join()
        group.wait(lambda: group.committed().get(0, 0) > 20, "the old owner to work")

        proxy.go_silent()
        group.settings["clusters"] = [direct]
        new_owner = group.join()
        group.wait(lambda: group.checker.done_by[new_owner.pid] > 40, "the new owner to work")
        assert group.notices("cut_off")
