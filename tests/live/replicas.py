"""A real Apache Kafka cluster on loopback: a controller and several brokers, each a process of its own."""

import base64
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic, PartitionMetadata

from live.broker import JAVA, SETTINGS, Cluster, unique
from live.ports import free_port
from live.waiting import DEADLINE_S, wait_until

CONTROLLER = 100
# A dead broker is noticed within seconds.
QUICK = {
    "broker.heartbeat.interval.ms": 300,
    "broker.session.timeout.ms": 5000,
    "replica.lag.time.max.ms": 5000,
    "replica.fetch.backoff.ms": 100,
    "unclean.leader.election.interval.ms": 1000,
    "auto.leader.rebalance.enable": "false",
}


def _new_id() -> str:
    return base64.urlsafe_b64encode(b"\x10" + os.urandom(15)).decode().rstrip("=")


class Brokers(Cluster):
    """They are numbered from 1. The groups' offsets are on `offsets_on`, whose first is the coordinator."""

    def __init__(self, count: int, offsets_on: list[int], settings: dict | None = None) -> None:
        self._ports = {node: free_port() for node in [CONTROLLER, *range(1, count + 1)]}
        super().__init__(",".join(f"127.0.0.1:{port}" for port in list(self._ports.values())[1:]))
        self._offsets_on = offsets_on
        self._settings = SETTINGS | QUICK | (settings or {})
        self._folder = Path(tempfile.mkdtemp(prefix="kpart-brokers-"))
        self._processes: dict[int, subprocess.Popen] = {}

    def __enter__(self) -> Self:
        try:
            cluster_id = _new_id()
            for node in self._ports:
                self._prepare(node, cluster_id)
            self.start(*self._ports)
            self.create_on([self._offsets_on], "__consumer_offsets", {"cleanup.policy": "compact"})
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill(*self._processes)
        shutil.rmtree(self._folder)

    def start(self, *nodes: int) -> None:
        for node in nodes:
            with (self._folder / f"{node}.log").open("ab") as log:
                command = [*JAVA, "kafka.Kafka", self._folder / f"{node}.properties"]
                self._processes[node] = subprocess.Popen(command, stdout=log, stderr=log)
        for node in set(nodes) - {CONTROLLER}:
            self._wait_for(node)
        # The old one may be waiting on a dead connection.
        vars(self).pop("admin", None)

    def stop(self, node: int) -> None:
        self._processes[node].terminate()
        self._processes[node].wait(DEADLINE_S)

    def kill(self, *nodes: int) -> None:
        for node in nodes:
            self._processes[node].kill()
            self._processes[node].wait()

    def freeze(self, node: int, frozen: bool = True) -> None:
        self._processes[node].send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    def create_on(
        self, replicas: list[list[int]], name: str | None = None, config: dict | None = None
    ) -> str:
        """`replicas` has each partition's brokers, the leader first."""
        name = name or unique("topic")
        topic = NewTopic(name, len(replicas), replica_assignment=replicas, config=config or {})
        self.admin.create_topics([topic], request_timeout=DEADLINE_S)[name].result()
        self.wait_for_leaders(name, len(replicas))
        return name

    def partitions(self, topic: str) -> list[PartitionMetadata]:
        with contextlib.suppress(KafkaException):
            return list(self.admin.list_topics(topic, timeout=2).topics[topic].partitions.values())
        return []

    def segment(self, node: int, topic: str) -> Path:
        """The first file of partition 0."""
        return self._folder / f"{node}/{topic}-0/{0:020}.log"

    def _wait_for(self, node: int) -> None:
        admin = AdminClient(self.config | {"bootstrap.servers": f"127.0.0.1:{self._ports[node]}"})

        def serves() -> bool:
            if self._processes[node].poll() is not None:
                raise RuntimeError(
                    f"broker {node} exited:\n{(self._folder / f'{node}.log').read_text()[-4000:]}"
                )
            with contextlib.suppress(KafkaException):
                return node in admin.list_topics(timeout=1).brokers
            return False

        wait_until(serves, f"broker {node} to start")

    def _prepare(self, node: int, cluster_id: str) -> None:
        data = self._folder / str(node)
        data.mkdir()
        # This file is all that a node needs of Kafka's storage tool, which would cost a JVM start.
        identity = {"version": 1, "cluster.id": cluster_id, "node.id": node, "directory.id": _new_id()}
        role, listener = ("controller", "CONTROLLER") if node == CONTROLLER else ("broker", "PLAINTEXT")
        own = {
            "process.roles": role,
            "node.id": node,
            "listeners": f"{listener}://127.0.0.1:{self._ports[node]}",
            "controller.quorum.voters": f"{CONTROLLER}@127.0.0.1:{self._ports[CONTROLLER]}",
            "log.dirs": data,
        }
        files = {
            data / "meta.properties": identity,
            self._folder / f"{node}.properties": self._settings | own,
        }
        for path, settings in files.items():
            path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
