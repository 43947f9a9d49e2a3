TESTS += test-python
LIVE_PROGRAMS += python python-old-clients
BENCHES += bench-python

PYTHON_BINDING := bindings/python
# pyo3 rebuilds whenever its interpreter changes, so every cargo call here names the same one.
PYO3_ENV := PYO3_PYTHON=$(VENV)/bin/python

.PHONY: python python-old-clients test-python bench-python

# Installs the wheel that users get into $(VENV).
python: $(VENV)/.kpart-installed
$(VENV)/.kpart-installed: $(VENV)/.installed $(DIST_STAMPS)/$(HOST_TARGET)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-index --force-reinstall $(HOST_WHEEL)
	touch $@

# $(VENV) has the newest clients. On PYTHONPATH, these folders select the lowest that pyproject.toml allows,
# and one that is refused.
python-old-clients: $(TOOLS)/python-lowest/.installed
$(TOOLS)/python-lowest/.installed: $(PYTHON_BINDING)/pyproject.toml | venv
	rm -rf $(@D) $(TOOLS)/python-refused
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --target $(@D) \
		$$(sed -En 's/^(aiokafka|confluent|kafka-python) = \["(.*)>=([0-9.]*).*/\2==\3/p' $<)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --target $(TOOLS)/python-refused confluent-kafka==2.12.2
	touch $@

test-python: python cli-packages
	$(PYO3_ENV) cargo clippy --locked -p kpart-python -- -D warnings
	cd $(PYTHON_BINDING) && $(VENV)/bin/mypy
	$(VENV)/bin/mypy --strict examples
	cd $(PYTHON_BINDING) && $(VENV)/bin/python -m mypy.stubtest kpart._native
	$(PYTEST) $(PYTHON_BINDING)/tests

bench-python: python c live-kafka | $(BENCH_ROWS)
	PYTHONPATH=tests $(VENV)/bin/python bench/python/run.py target/c/libkpart.so | tee $(BENCH_ROWS)/python.tsv
