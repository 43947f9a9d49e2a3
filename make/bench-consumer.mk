BENCHES += bench-consumer

CONSUMER_TOOLS := $(TOOLS)/bench-consumer
# pyrallel-consumer needs Python 3.12 or later, so every Python contender runs on it.
# PYENV_VERSION wakes pyenv's shims, and means nothing to any other Python.
BENCH_PYTHON ?= $(shell for version in 3.12 3.13 3.14; do \
	PYENV_VERSION=$$version python$$version -c 'import sys; print(sys.executable)' 2>/dev/null && break; done)

.PHONY: bench-consumer
bench-consumer: python live-kafka bench-contenders $(CONSUMER_TOOLS)/venv/.installed $(CONSUMER_TOOLS)/classes/Contender.class | $(BENCH_ROWS)
	$(CONSUMER_TOOLS)/venv/bin/pip install --quiet --disable-pip-version-check --no-index --force-reinstall $(HOST_WHEEL)
	KPART_BASELINE=$(BASELINE) PYTHONPATH=tests $(CONSUMER_TOOLS)/venv/bin/python bench/consumer/run.py $(CONSUMER_WORKS) | tee $(BENCH_ROWS)/consumer.tsv

$(CONSUMER_TOOLS)/venv/.installed: bench/consumer/requirements.txt
	$(or $(BENCH_PYTHON),$(error pyrallel-consumer needs Python 3.12 or later: set BENCH_PYTHON to one)) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(CONSUMER_TOOLS)/classes/Contender.class: bench/consumer/java/Contender.java bench/consumer/java/pom.xml
	rm -rf $(CONSUMER_TOOLS)/libs
	$(COPY_JARS) --file bench/consumer/java/pom.xml -DoutputDirectory=$(CONSUMER_TOOLS)/libs
	javac -Xlint:all,-path -Werror -proc:none --class-path '$(CONSUMER_TOOLS)/libs/*' -d $(@D) $<
