TESTS += test-alerts
BENCHES += bench-cluster
LIVE_PROGRAMS += promtool

.PHONY: promtool test-alerts bench-cluster
# Unpacked and not installed, because installing Debian's package would start a server.
promtool: $(TOOLS)/promtool
$(TOOLS)/promtool:
	scripts/unpack-program prometheus promtool $@

test-alerts: promtool
	$(TOOLS)/promtool check rules examples/prometheus/kpart-watch.rules.yml
	$(TOOLS)/promtool test rules tests/alerts/kpart-watch.yml

bench-cluster: cli-packages live-kafka | $(BENCH_ROWS)
	$(NEED) kcat time
	cargo build --locked --release --package kpart-cli --target-dir target
	PYTHONPATH=tests:bench/audit $(VENV)/bin/python bench/cluster/run.py target/release/kpart | tee $(BENCH_ROWS)/cluster.tsv
