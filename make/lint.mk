TESTS += lint-python

# All Python: the binding, the tests, the oracles and the benchmarks.
.PHONY: lint-python
lint-python: venv
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
