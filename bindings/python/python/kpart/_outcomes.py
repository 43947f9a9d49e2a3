"""What a handler raises to say what becomes of its record."""

LONGEST_S = 86_400


class RetryAfter(Exception):
    """Try the record again after so many seconds, up to a day. This never counts as a failure."""

    def __init__(self, seconds: float) -> None:
        if not 0 <= seconds <= LONGEST_S:
            raise ValueError(f"RetryAfter takes from 0 to {LONGEST_S} seconds, not {seconds!r}")
        super().__init__(seconds)
        self.seconds = seconds


class DeadLetter(Exception):
    """Give the record to the `dead_letter` function at once. A batch is split to find which record.

    Without such a function, this is a failure like any other.
    """
