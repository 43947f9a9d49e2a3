TESTS += test-docs

COMPATIBILITY_PAGE := cargo run --locked --quiet --package kpart --example compatibility_page

.PHONY: compatibility-page test-docs
compatibility-page:
	page=$$($(COMPATIBILITY_PAGE)); echo "$$page" > docs/compatibility.md

test-docs: demo venv
	$(PYTEST) tests/manual
	$(COMPATIBILITY_PAGE) | diff docs/compatibility.md - || { echo "stale: run make compatibility-page"; exit 1; }
