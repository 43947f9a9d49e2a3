"""Gives out loopback ports for servers that start later, or stop and start again."""

import contextlib
import os
import random
import socket

# Below the range of outgoing connections, one of which could take a port while its server is down.
# For the same reason, processes that run tests side by side each have ports of their own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_unused = list(range(15_000 + _WORKER, 32_000, _WORKERS))
random.SystemRandom().shuffle(_unused)


def free_port() -> int:
    """No port is given twice, since one whose server is not listening yet looks free."""
    while True:
        port = _unused.pop()
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
