"""The `kpart` command, which `python -m kpart` runs too."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python would hold a Ctrl-C back until the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["kpart", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
