# Each part of the project adds its targets, in make/, to TESTS, BENCHES and SOAKS.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := demo
.DELETE_ON_ERROR:
.NOTPARALLEL:

TOOLS := $(CURDIR)/.tools
VENV := $(TOOLS)/venv
PYTEST := $(VENV)/bin/python -m pytest
# Fetches any Debian package that is missing: $(NEED) libssl-dev zlib1g-dev
NEED := scripts/need-packages
# Where benchmarks leave their rows: see bench/README.md.
BENCH_ROWS := $(CURDIR)/target/bench

HOST_TARGET := $(shell uname -m)-unknown-linux-gnu
HOST_WHEEL := dist/kpart-*_$(shell uname -m).whl
ARM_TARGET := aarch64-unknown-linux-gnu
# Holds a file for each platform whose packages are in dist/.
DIST_STAMPS := target/dist/stamps
# conda-forge has Rust's standard library for both processors, so packages are built with its Rust.
CROSS := $(TOOLS)/cross
WITH_CROSS := PATH="$(VENV)/bin:$(CROSS)/bin:$$PATH"

include $(sort $(wildcard make/*.mk))

.PHONY: test bench soak venv
test: $(TESTS)
bench: $(BENCHES) bench-report
soak: $(SOAKS)

venv: $(VENV)/.installed
$(VENV)/.installed: tests/requirements.txt release/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@
