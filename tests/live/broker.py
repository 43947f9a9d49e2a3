"""A real single-node Apache Kafka on loopback.

As a program, it runs a command with KPART_TEST_BROKERS set or, with no command, serves until interrupted.
"""

import contextlib
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Self

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    NewPartitions,
    NewTopic,
    OffsetSpec,
    ResourcePatternType,
    ResourceType,
)

from live.ports import free_port
from live.waiting import DEADLINE_S, wait_until

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
ADDRESS_VARIABLE = "KPART_TEST_BROKERS"
SESSION_TIMEOUT_MS = 15_000

# These JVMs are short-lived, so the quick compiler and the simplest collector cost the least.
JAVA = [
    "java",
    "-Xmx512m",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    f"--class-path={TOOLS}/kafka/libs/*",
]

SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    # The heartbeat interval keeps its default, since librdkafka loses an assignment that takes longer.
    "group.consumer.min.session.timeout.ms": SESSION_TIMEOUT_MS,
    "group.consumer.session.timeout.ms": SESSION_TIMEOUT_MS,
}
# Under these settings, the secure listener's account may do only what it is granted.
GUARDED = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
}

# Topic settings under which every segment but the newest is soon compacted.
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0.0"}


def unique(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


class Cluster:
    """What tests do with a running broker, whoever started it."""

    def __init__(self, address: str) -> None:
        self.address = address

    @property
    def config(self) -> dict:
        return {"bootstrap.servers": self.address, "reconnect.backoff.max.ms": "500", "log_level": "2"}

    @cached_property
    def admin(self) -> AdminClient:
        return AdminClient(self.config, logger=logging.getLogger(__name__))

    def producer(self, config: dict | None = None) -> Producer:
        """A producer that keeps its order through retries."""
        settings = self.config | {"enable.idempotence": True, "linger.ms": 0} | (config or {})
        return Producer(settings, logger=logging.getLogger(__name__))

    def create_topic(self, partitions: int, name: str | None = None, config: dict | None = None) -> str:
        name = name or unique("topic")
        topic = NewTopic(name, partitions, config=config or {})
        self.admin.create_topics([topic], request_timeout=DEADLINE_S)[name].result()
        self.wait_for_leaders(name, partitions)
        return name

    def remake_topic(self, name: str, partitions: int) -> None:
        def created() -> bool:
            with contextlib.suppress(KafkaException):
                return bool(self.create_topic(partitions, name))
            return False

        self.admin.delete_topics([name], request_timeout=DEADLINE_S)[name].result()
        wait_until(created, f"{name} to be made again")

    def add_partitions(self, topic: str, total: int) -> None:
        self.admin.create_partitions([NewPartitions(topic, total)], request_timeout=DEADLINE_S)[
            topic
        ].result()
        self.wait_for_leaders(topic, total)

    def delete_records(self, topic: str, partition: int, before: int) -> None:
        """As retention would."""
        [answer] = self.admin.delete_records([TopicPartition(topic, partition, before)]).values()
        answer.result(DEADLINE_S)

    def wait_for_leaders(self, topic: str, partitions: int) -> None:
        # Metadata names a leader before its log is open, so ask the logs themselves.
        def answers() -> bool:
            with contextlib.suppress(KafkaException):
                return len(self.end_offsets(topic)) == partitions
            return False

        wait_until(answers, f"{partitions} partitions of {topic}")

    def end_offsets(self, topic: str) -> dict[int, int]:
        partitions = self.admin.list_topics(topic, timeout=DEADLINE_S).topics[topic].partitions
        if not partitions:
            return {}
        latest = {TopicPartition(topic, partition): OffsetSpec.latest() for partition in partitions}
        answers = self.admin.list_offsets(latest, request_timeout=DEADLINE_S)
        return {asked.partition: answer.result().offset for asked, answer in answers.items()}

    def committed(self, group: str, topic: str) -> dict[int, int]:
        """The partitions for which the group has an offset.

        librdkafka's admin call for this crashes if the coordinator is not ready, and hangs if it restarts."""
        settings = self.config | {"group.id": group, "isolation.level": "read_uncommitted"}
        answers = []

        def has_answered() -> bool:
            with contextlib.suppress(KafkaException):
                partitions = client.list_topics(topic, DEADLINE_S).topics[topic].partitions
                answers[:] = client.committed(
                    [TopicPartition(topic, each) for each in partitions], DEADLINE_S
                )
                return not any(answer.error for answer in answers)
            return False

        with contextlib.closing(Consumer(settings, logger=logging.getLogger(__name__))) as client:
            wait_until(has_answered, f"the offsets of {group}")
        return {answer.partition: answer.offset for answer in answers if answer.offset >= 0}

    def read(self, topic: str) -> list[Message]:
        """Every committed record of the topic."""
        unread = {partition for partition, end in self.end_offsets(topic).items() if end > 0}
        settings = {"group.id": unique("reader"), "enable.auto.commit": False, "enable.partition.eof": True}
        messages = []
        deadline = time.monotonic() + DEADLINE_S
        with contextlib.closing(Consumer(self.config | settings | {"fetch.wait.max.ms": 20})) as consumer:
            consumer.assign([TopicPartition(topic, partition, 0) for partition in unread])
            while unread:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"partitions {unread} of {topic} were not read to their end")
                for message in consumer.consume(10_000, 0.05):
                    if not message.error():
                        messages.append(message)
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
                    else:
                        raise KafkaException(message.error())
        return messages

    def tool(self, name: str, *arguments: str) -> bytes:
        """The output of one of Kafka's own tools, named by its class within org.apache.kafka.tools."""
        command = [*JAVA, f"org.apache.kafka.tools.{name}", "--bootstrap-server", self.address, *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=DEADLINE_S).stdout


class Broker(Cluster):
    """A broker of our own. It runs inside a `with` block, and keeps its data and ports across restarts."""

    def __init__(
        self, *, secure: bool = False, short_pauses: bool = False, settings: dict | None = None
    ) -> None:
        """With `short_pauses`, its collector does not stall it for tens of milliseconds at a time."""
        self._settings = SETTINGS | (settings or {})
        self._java = [*JAVA, *(["-XX:-UseSerialGC", "-XX:+UseZGC"] if short_pauses else [])]
        names = ["PLAINTEXT", "CONTROLLER", *(["SECURE"] if secure else [])]
        self._ports = {name: free_port() for name in names}
        super().__init__(f"127.0.0.1:{self._ports['PLAINTEXT']}")
        self._folder = Path(tempfile.mkdtemp(prefix="kpart-broker-"))
        self._properties = self._folder / "server.properties"
        self._password = unique("password")
        self._process: subprocess.Popen | None = None

    def __enter__(self) -> Self:
        try:
            self._format()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self._folder)

    @property
    def secure_config(self) -> dict[str, str]:
        return {
            "bootstrap.servers": f"127.0.0.1:{self._ports['SECURE']}",
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "SCRAM-SHA-512",
            "sasl.username": "kpart",
            "sasl.password": self._password,
            "ssl.ca.location": str(self._folder / "certificate.pem"),
        }

    @property
    def plain_config(self) -> dict[str, str]:
        """Kafka 4 refuses the SCRAM of librdkafka before 2.6.1, such as Debian's."""
        return self.secure_config | {"sasl.mechanism": "PLAIN"}

    def grant(self, permissions: list[tuple[str, str, str]], answer: str = "ALLOW") -> None:
        """Each permission is a kind of resource, its name and an operation, for the secure account."""
        exact, verdict = ResourcePatternType.LITERAL, AclPermissionType[answer]
        rules = [
            AclBinding(ResourceType[kind], name, exact, "User:kpart", "*", AclOperation[operation], verdict)
            for kind, name, operation in permissions
        ]
        for created in self.admin.create_acls(rules).values():
            created.result(DEADLINE_S)
        anything = AclBindingFilter(
            ResourceType.ANY,
            None,
            ResourcePatternType.ANY,
            None,
            None,
            AclOperation.ANY,
            AclPermissionType.ANY,
        )
        wait_until(lambda: set(rules) <= set(self.admin.describe_acls(anything).result()), "the permissions")

    def start(self) -> None:
        log = self._folder / "broker.log"
        with log.open("ab") as output:
            command = [*self._java, "kafka.Kafka", self._properties]
            process = self._process = subprocess.Popen(command, stdout=output, stderr=output)

        def serves() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"the broker exited:\n{log.read_text()[-4000:]}")
            with contextlib.suppress(KafkaException):
                return bool(self.admin.list_topics(timeout=1).brokers)
            return False

        wait_until(serves, "the broker to start")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait(DEADLINE_S)

    def restart(self) -> None:
        self.stop()
        self.start()

    def _format(self) -> None:
        settings = self._settings | {
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in self._ports.items()),
            "controller.quorum.voters": f"1@127.0.0.1:{self._ports['CONTROLLER']}",
            "log.dirs": self._folder / "data",
        }
        command = [
            *JAVA,
            "kafka.tools.StorageTool",
            "format",
            "-t",
            unique("cluster"),
            "-c",
            self._properties,
        ]
        if "SECURE" in self._ports:
            settings |= self._secure_settings()
            command += ["--add-scram", f"SCRAM-SHA-512=[name=kpart,password={self._password}]"]
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=DEADLINE_S)

    def _secure_settings(self) -> dict:
        key, certificate, store = (self._folder / f"{name}.pem" for name in ["key", "certificate", "store"])
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run([*request.split(), *files], capture_output=True, check=True)
        store.write_text(key.read_text() + certificate.read_text())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store,
            "listener.name.secure.sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
            "listener.name.secure.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required "
                f'user_kpart="{self._password}";'
            ),
            "listener.name.secure.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
        }


@contextlib.contextmanager
def shared_broker() -> Iterator[Cluster]:
    """The broker that KPART_TEST_BROKERS names, or else a new one."""
    address = os.environ.get(ADDRESS_VARIABLE)
    if not address:
        with Broker() as broker:
            yield broker
        return
    host, _, port = address.rpartition(":")
    if host not in {"127.0.0.1", "localhost"} or not port.isdigit():
        raise ValueError(f"{ADDRESS_VARIABLE} must be one loopback address, as tests fill it with topics")
    yield Cluster(address)


def main(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), shared_broker() as broker:
        if command:
            return subprocess.call(command, env=os.environ | {ADDRESS_VARIABLE: broker.address})
        print(f"{ADDRESS_VARIABLE}={broker.address}", flush=True)
        signal.pause()
    return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
