"""Tests against real brokers, and the harness that they share with the benchmarks."""
