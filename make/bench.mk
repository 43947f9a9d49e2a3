TESTS += test-bench-report

.PHONY: bench-report bench-chart test-bench-report
$(BENCH_ROWS):
	mkdir -p $@

bench-report:
	@python3 bench/report.py $(BENCH_ROWS)

bench-chart: venv
	chart=$$($(VENV)/bin/python bench/chart.py $(BENCH_ROWS)); echo "$$chart" > docs/images/speed.svg

test-bench-report: venv
	$(VENV)/bin/mypy --strict bench/report.py bench/chart.py bench/audit
	MYPYPATH=tests:bench/audit $(VENV)/bin/mypy --strict --follow-imports=silent bench/copy
	$(PYTEST) bench/test_report.py bench/test_chart.py
