# `make dist` builds the packages for both Linux platforms into dist/. release/ lays each one out.
TESTS += test-release test-install

CROSS_RUST := 1.94.0
DIST_SOURCES := Cargo.toml Cargo.lock package.json make/c.mk $(shell git ls-files --cached --others --exclude-standard \
  --deduplicate {core,dumps,cli}/{src,Cargo.toml} cli/templates include release bindings/{c,node,python} ':!*/test*' 2>/dev/null)

.PHONY: dist dist-host test-release test-install
dist: dist-host $(DIST_STAMPS)/x86_64-unknown-linux-gnu $(DIST_STAMPS)/$(ARM_TARGET)
	cd dist && sha256sum *kpart* | tee SHA256SUMS

dist-host: $(DIST_STAMPS)/portable $(DIST_STAMPS)/$(HOST_TARGET)

$(DIST_STAMPS)/portable: bindings/node/node_modules/.installed
$(DIST_STAMPS)/%: $(wildcard $(DIST_SOURCES)) dist/.created $(CROSS)/.installed | venv
	$(NEED) binutils-aarch64-linux-gnu binutils-x86-64-linux-gnu cmake perl
	$(WITH_CROSS) python -m release $*
	mkdir -p $(@D)
	touch $@

# Deleting dist/ builds the packages again, and a new version leaves no old ones behind.
dist/.created: Cargo.toml
	rm -rf $(@D)
	mkdir $(@D)
	touch $@

$(CROSS)/.installed:
	@command -v micromamba >/dev/null || { echo 'this needs micromamba, to fetch Rust for aarch64' >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(@D) --channel conda-forge rust=$(CROSS_RUST) \
	  rust-std-{x86_64,aarch64}-unknown-linux-gnu=$(CROSS_RUST) actionlint=1.7.12 shellcheck
	touch $@

test-release: venv $(CROSS)/.installed
	$(VENV)/bin/mypy --strict release
	$(WITH_CROSS) actionlint .github/workflows/release.yml
	$(WITH_CROSS) shellcheck release/zig/cc

test-install: dist-host c c-packages cli-packages live-kafka
	$(PYTEST) $(patsubst %,tests/install/test_%.py,binaries c cli node python) $(INSTALL_ARGS)
