TESTS += test-python test-install-python
LIVE_PROGRAMS += python kafka-python-2
BENCHES += bench-python

PYTHON_BINDING := bindings/python
# pyo3 rebuilds whenever its interpreter changes, so every cargo call here names the same one.
PYO3_ENV := PYO3_PYTHON=$(VENV)/bin/python

.PHONY: python kafka-python-2 test-python test-install-python bench-python

# Installs the release build into $(VENV).
python: $(VENV)/.kpart-installed
$(VENV)/.kpart-installed: $(VENV)/.installed Cargo.lock $(PYTHON_BINDING)/pyproject.toml \
		$(shell find core/src $(PYTHON_BINDING)/src $(PYTHON_BINDING)/python -type f -not -name '*.pyc')
	rm -rf target/wheels
	$(VENV)/bin/maturin build --quiet --release --locked --interpreter $(VENV)/bin/python \
		--manifest-path $(PYTHON_BINDING)/Cargo.toml --out target/wheels
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-index --force-reinstall target/wheels/kpart-*.whl
	touch $@

# Version 3 is in $(VENV). Putting this folder on PYTHONPATH selects version 2.
kafka-python-2: $(TOOLS)/kafka-python-2/kafka
$(TOOLS)/kafka-python-2/kafka: | venv
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --target $(@D) kafka-python==2.3.3

test-python: python
	$(PYO3_ENV) cargo clippy --locked -p kpart-python -- -D warnings
	cd $(PYTHON_BINDING) && $(VENV)/bin/mypy
	cd $(PYTHON_BINDING) && $(VENV)/bin/python -m mypy.stubtest kpart._native
	$(PYTEST) $(PYTHON_BINDING)/tests

test-install-python: python
	$(PYTEST) tests/install/test_python.py

bench-python: python c live-kafka | $(BENCH_ROWS)
	PYTHONPATH=tests $(VENV)/bin/python bench/python/run.py target/c/libkpart.so | tee $(BENCH_ROWS)/python.tsv
