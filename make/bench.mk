TESTS += test-bench-report

.PHONY: bench-report test-bench-report
$(BENCH_ROWS):
	mkdir -p $@

bench-report:
	@python3 bench/report.py $(BENCH_ROWS)

test-bench-report: venv
	$(VENV)/bin/mypy --strict bench/report.py
	$(PYTEST) bench/test_report.py
