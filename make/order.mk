BENCHES += bench-scheduler
SOAKS += soak-simulation

.PHONY: bench-scheduler soak-simulation
bench-scheduler: | $(BENCH_ROWS)
	cargo bench --locked --quiet --package kpart --bench scheduler | tee $(BENCH_ROWS)/scheduler.tsv

soak-simulation: cli-packages
	KPART_SEEDS=0..2000 cargo test --locked --release --package kpart --test order simulation
