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
	for part in cluster copy spark; do \
		MYPYPATH=tests:bench/audit:$(PYTHON_BINDING)/python $(VENV)/bin/mypy --config-file=$(PYTHON_BINDING)/pyproject.toml \
			--follow-imports=silent bench/$$part; \
	done
	$(PYTEST) bench/test_report.py bench/test_chart.py
