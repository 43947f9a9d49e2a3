import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live.checker import Checker


def check(*lines):
    checker = Checker()
    for line in lines:
        checker.see(line)
    return checker


def handled(numbers, process=1):
    return [f"{event} {process} k {number}" for number in numbers for event in ["start", "done"]]


def accepts(lines, written):
    checker = check(*lines)
    return not checker.faults and not checker.unfinished({"k": written})


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(handled([1, 2, 3]), id="in order"),
        pytest.param(handled([1, 2, 3]) + handled([2, 3], process=2), id="replayed suffix"),
        pytest.param([*handled([1]), "start 1 k 2", *handled([2, 3], process=2)], id="killed in a handler"),
        pytest.param(["start 1 k 1", "fail 1 k 1", *handled([1, 2, 3])], id="retried"),
        pytest.param(["start 1 k 1", "fail 1 k 1", "dead 1 k 1", *handled([2, 3])], id="dead-lettered"),
    ],
)
def test_accepts(lines):
    assert accepts(lines, 3)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([], id="all lost"),
        pytest.param(handled([2, 3]), id="first lost"),
        pytest.param(handled([1, 3]), id="middle lost"),
        pytest.param(handled([1, 2]), id="last lost"),
        pytest.param(handled([1, 3, 2, 3]), id="overtaken"),
        pytest.param(handled([1, 2, 3, 2]), id="replay that stops short"),
        pytest.param(handled([1, 2, 3, 1, 3]), id="replay with a hole"),
        pytest.param(handled([0, 1, 2, 3]), id="aborted record"),
        pytest.param([*handled([1]), "start 1 k 2", *handled([3], process=2)], id="lost in a crash"),
        pytest.param(["start 1 k 1", "fail 1 k 1", *handled([2, 3])], id="failure skipped"),
        pytest.param(["start 1 k 1", *handled([1, 2, 3])], id="twice at once in one process"),
        pytest.param(
            ["start 1 k 1", *handled([1], process=2), "done 1 k 1", *handled([2, 3], process=2)],
            id="twice at once in two processes",
        ),
        pytest.param([*handled([1, 2, 3]), "finished 1 k 3"], id="unknown event"),
    ],
)
def test_rejects(lines):
    assert not accepts(lines, 3)


def test_counts_replays():
    assert check(*handled([1, 2, 3, 2, 3, 4])).replays == 2


@settings(derandomize=True, deadline=None)
@given(st.permutations(range(1, 7)))
def test_accepts_no_other_order(numbers):
    assert accepts(handled(numbers), 6) == (numbers == sorted(numbers))
