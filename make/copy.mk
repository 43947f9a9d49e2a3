SOAKS += soak-copy
BENCHES += bench-copy

.PHONY: soak-copy bench-copy
soak-copy: cli live-kafka
	$(NEED) kcat
	KPART_COPY_KILLS=60 KPART_COPY_SEED=$$RANDOM $(PYTEST) --showlocals tests/live/test_copy_faults.py

bench-copy: cli-packages live-kafka | $(BENCH_ROWS)
	$(NEED) kcat time
	cargo build --locked --release --package kpart-cli --target-dir target
	PYTHONPATH=tests:bench/audit $(VENV)/bin/python bench/copy/run.py target/release/kpart | tee $(BENCH_ROWS)/copy.tsv
