"""Two processes with one `group.instance.id`. kafkajs has no such setting."""

import pytest

from live.consuming import Group
from live.programs import CONSUMERS, chosen


def pytest_generate_tests(metafunc):
    programs = [program for program in chosen(CONSUMERS, metafunc.config) if program.language != "node"]
    metafunc.parametrize("program", programs, ids=lambda program: program.name)


@pytest.mark.parametrize("rebalancing", ["eager", "cooperative"])
def test_a_fenced_member_starts_nothing_more_and_fails(broker, program, rebalancing):
    with Group(program, [broker], broker.create_topic(1), rebalancing, {"group.instance.id": "one"}) as group:
        group.write(group.record(f"key-{number}", sleep_ms=100) for number in range(2000))
        first = group.join()
        group.wait(lambda: group.checker.events["done"], "the first to work")
        second = group.join()
        # Until it hears of it, the first runs beside the second, so the checker has nothing to judge.
        assert first.wait(60) == 1
        assert "error fenced" in group.log()
        assert second.poll() is None
        assert group.path("journal").read_text().count(f"start {first.pid} ") < 800
