"""The other tests run whatever the manifests list, so a program that dropped out would fail none of them."""

import pytest

from live.programs import CONSUMERS, PRODUCERS

EVERY_REBALANCING = {"eager", "cooperative", "consumer"}


@pytest.mark.parametrize("language", ["python", "go", "node", "c", "cpp", "php", "rust"])
def test_the_language_has_an_adapter_and_a_default_that_splits_keys(language):
    programs = [program for program in PRODUCERS.values() if program.language == language]
    assert any(program.adapter for program in programs)
    assert any(program.splits_keys for program in programs)


@pytest.mark.parametrize(
    ("language", "rebalancing", "several_clusters"),
    [
        ("python", EVERY_REBALANCING, True),
        ("go", EVERY_REBALANCING, True),
        ("node", {"eager"}, True),
        ("cpp", {"eager", "cooperative"}, True),
    ],
)
def test_the_language_has_a_driver_with_all_that_its_client_allows(language, rebalancing, several_clusters):
    programs = [program for program in CONSUMERS.values() if program.language == language]
    assert {protocol for program in programs for protocol in program.rebalancing} >= rebalancing
    assert any(program.several_clusters >= several_clusters for program in programs)
