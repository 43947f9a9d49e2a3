TESTS += test-dumps
SOAKS += soak-audit
BENCHES += bench-audit bench-key-files
LIVE_PROGRAMS += cli

DEMO := audit demo/orders.jsonl.gz -n 12 --by-header service

.PHONY: demo demo-dump cli cli-packages test-audit test-dumps soak-audit bench-audit bench-key-files bench-cli
# Without the feature `live`, this needs only Rust and a linker. The topic is mixed, so the audit exits with 1.
demo:
	cargo build --locked --package kpart-cli --no-default-features --target-dir target
	@printf '\n$$ kpart %s\n' '$(DEMO)'
	@target/debug/kpart $(DEMO) --html target/demo.html || [ $$? = 1 ]
	@printf '\nThe same with charts: target/demo.html\n'

demo-dump: live-kafka
	$(NEED) kcat
	PYTHONPATH=tests $(VENV)/bin/python demo/record.py

# What librdkafka builds against. Every target that compiles it uses the dev profile and target/, to share one build.
cli-packages:
	$(NEED) libssl-dev zlib1g-dev pkg-config
test-rust: cli-packages

# With the example, which is a live producer.
cli: cli-packages
	cargo build --locked --bins --examples --target-dir target

# `make test` covers these through test-rust and test-live.
test-audit: live-programs
	cargo test --locked --test audit
	$(PYTEST) tests/live/test_audit.py tests/live/test_gate.py

# Not on `cli`: make builds that once, and `demo` would then replace its binary before the live tests.
test-dumps: demo venv
	$(PYTEST) tests/dumps

soak-audit:
	KPART_AUDIT_ROUNDS=10 cargo test --locked --release --package kpart --test audit

bench-cli: | $(BENCH_ROWS)
	$(NEED) jq time
	cargo build --locked --release --package kpart-cli --no-default-features --target-dir target

bench-audit: bench-cli
	python3 bench/audit/dumps.py target/release/kpart | tee $(BENCH_ROWS)/audit.tsv

bench-key-files: bench-cli
	python3 bench/audit/key_files.py target/release/kpart | tee $(BENCH_ROWS)/key-files.tsv
