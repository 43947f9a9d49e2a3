"""Stands between one client and a single-node broker, and makes the broker late, lag, refuse or go silent."""

import contextlib
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from typing import Self

from live.broker import Cluster
from live.ports import free_port

PRODUCE, METADATA, OFFSET_FETCH, LEAVE_GROUP = 0, 3, 9, 13
NOT_COORDINATOR = 16
# Among a connection's open questions, it marks the one to refuse with that error.
DISOWNED = b"disowned"
# Long enough for a client to send its next requests before it hears of the refusal.
REFUSAL_DELAY_S = 0.5
# Two true answers follow each stale one. The first corrects the client. The second is for a request that
# librdkafka sometimes makes by itself just then, from whose answer no adapter can protect it.
STALE_EVERY = 3


def frames(source: socket.socket) -> Iterator[bytes]:
    with contextlib.suppress(OSError), source.makefile("rb") as stream:
        while len(size := stream.read(4)) == 4:
            yield stream.read(int.from_bytes(size))


class Proxy(Cluster):
    """It listens from `open()` until the end of its `with` block."""

    def __init__(self, broker: Cluster) -> None:
        self._broker_port, self._port = int(broker.address.rpartition(":")[2]), free_port()
        super().__init__(f"127.0.0.1:{self._port}")
        self.metadata_answers = self.stale_answers = self.refusals = self.unanswered_metadata = 0
        # While this is set, some answers about metadata are from before `remember()`.
        self.lags = False
        # Requests of these kinds never reach the broker.
        self.dropped: set[int] = set()
        # The next request for a group's offsets is told that its coordinator has moved.
        self.disowns_a_group = False
        self._answers: dict[bytes, bytes] = {}
        self._old_answers: dict[bytes, bytes] = {}
        self._to_refuse: list[bytes] = []
        self._disguises: dict[bytes, bytes] = {}
        self._sockets: list[socket.socket] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close(*self._sockets)

    def open(self) -> None:
        listener = socket.create_server(("127.0.0.1", self._port))
        self._sockets.append(listener)
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def go_silent(self) -> None:
        """As a network that loses every packet. Connections stay open."""
        self.dropped = set(range(256))

    def remember(self) -> None:
        self._old_answers = dict(self._answers)

    def refuse_once(self, topic: str, topic_id: bytes) -> None:
        """The next request to produce names a topic that the broker lacks, which is a retriable error."""
        self._to_refuse = [topic.encode(), topic_id]

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = listener.accept()
                broker = socket.create_connection(("127.0.0.1", self._broker_port))
                self._sockets += [client, broker]
                questions: dict[bytes, bytes] = {}
                for way in (client, broker, self._request), (broker, client, self._response):
                    threading.Thread(target=self._relay, args=[*way, questions], daemon=True).start()

    def _relay(self, source: socket.socket, target: socket.socket, change: Callable, questions: dict) -> None:
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for frame in frames(source):
                if changed := change(frame, questions):
                    target.sendall(len(changed).to_bytes(4) + changed)
        self._close(source, target)

    def _request(self, frame: bytes, questions: dict[bytes, bytes]) -> bytes | None:
        api, version, correlation = struct.unpack_from(">h2s4s", frame)
        if api in self.dropped:
            self.unanswered_metadata += api == METADATA
            return None
        if api == METADATA:
            questions[correlation] = version + frame[8:]
        if api == OFFSET_FETCH and self.disowns_a_group:
            self.disowns_a_group, questions[correlation] = False, DISOWNED
        if api == PRODUCE and self._to_refuse:
            names, self._to_refuse = self._to_refuse, []
            for name in names:
                self._disguises[name[::-1]] = name
                frame = frame.replace(name, name[::-1], 1)
        return frame

    def _response(self, frame: bytes, questions: dict[bytes, bytes]) -> bytes:
        correlation, body = frame[:4], frame[4:]
        for disguise, name in list(self._disguises.items()):
            if disguise in body:
                self.refusals += 1
                time.sleep(REFUSAL_DELAY_S)
                body = body.replace(disguise, name)
        question = questions.pop(correlation, None)
        if question == DISOWNED:
            self.refusals += 1
            # From version 8 on, the group's error comes just before two empty lists of tags.
            body = body[:-4] + NOT_COORDINATOR.to_bytes(2) + body[-2:]
        elif question:
            self._answers[question] = body
            self.metadata_answers += 1
            if self.lags and self.metadata_answers % STALE_EVERY == 0 and question in self._old_answers:
                self.stale_answers += 1
                body = self._old_answers[question]
        own, brokers = (b"127.0.0.1" + port.to_bytes(4) for port in [self._port, self._broker_port])
        return correlation + body.replace(brokers, own)

    @staticmethod
    def _close(*sockets: socket.socket) -> None:
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
