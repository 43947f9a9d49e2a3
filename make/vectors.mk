TESTS += test-vectors

ORACLES := $(TOOLS)/oracles
ORACLES_BUILT := $(ORACLES)/go $(ORACLES)/java/Oracle.class $(ORACLES)/venv/.installed \
	tests/oracles/node/node_modules/.package-lock.json
GENERATE_VECTORS := $(ORACLES)/venv/bin/python tests/oracles/generate.py

.PHONY: vectors test-vectors
vectors: $(ORACLES_BUILT)
	$(GENERATE_VECTORS)

test-vectors: $(ORACLES_BUILT)
	cd tests/oracles/go && diff <(gofmt -d .) /dev/null && go vet .
	$(GENERATE_VECTORS) --check

$(ORACLES)/go: $(wildcard tests/oracles/go/*)
	cd tests/oracles/go && go build -buildvcs=false -o $@ .

$(ORACLES)/java/Oracle.class: $(wildcard tests/oracles/java/*)
	rm -rf $(@D)
	mvn --quiet --batch-mode --file tests/oracles/java dependency:copy -Djars=$(@D)
	javac -Xlint:all,-classfile -Werror -cp '$(@D)/*' -d $(@D) tests/oracles/java/Oracle.java

$(ORACLES)/venv/.installed: tests/oracles/python/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

tests/oracles/node/node_modules/.package-lock.json: tests/oracles/node/package-lock.json
	cd tests/oracles/node && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
