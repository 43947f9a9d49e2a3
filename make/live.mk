TESTS += test-live
SOAKS += soak-live soak-faults

# Runs a command with KPART_TEST_BROKERS set. Its target needs live-kafka.
WITH_BROKER = PYTHONPATH=$(CURDIR)/tests $(VENV)/bin/python -m live.broker
COPY_JARS := mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies

.PHONY: test-live soak-live soak-faults live-programs live-kafka live-broker
# These tests often wait, so two processes share them. Each has its own brokers, and takes whole files,
# because a file's tests share their set-up.
test-live: live-programs
	$(NEED) kcat time
	$(PYTEST) tests/live --ignore=tests/live/soak --numprocesses=2 --dist=loadfile $(LIVE_ARGS)

soak-live: live-programs
	$(PYTEST) tests/live/test_group.py --records 100000 $(LIVE_ARGS)

soak-faults: live-programs
	$(PYTEST) tests/live/soak $(LIVE_ARGS)

live-broker: live-kafka
	$(WITH_BROKER)

live-kafka: venv $(TOOLS)/kafka/classes/Produce.class

$(TOOLS)/kafka/.installed: tests/live/java/pom.xml
	$(NEED) openssl
	rm -rf $(@D)/libs
	$(COPY_JARS) --file $< -DoutputDirectory=$(@D)/libs
	touch $@

$(TOOLS)/kafka/classes/Produce.class: tests/live/java/Produce.java $(TOOLS)/kafka/.installed
	javac -Xlint:all,-path -Werror -proc:none --class-path '$(TOOLS)/kafka/libs/*' -d $(@D) $<

# Expanded late, because files that are read after this one add to the list too.
.SECONDEXPANSION:
live-programs: live-kafka $$(LIVE_PROGRAMS)
