TESTS += test-docs

COMPATIBILITY_PAGE := cargo run --locked --quiet --package kpart --example compatibility_page
REPORT_PICTURE := $(VENV)/bin/python scripts/report_picture.py

.PHONY: compatibility-page report-picture test-docs
compatibility-page:
	page=$$($(COMPATIBILITY_PAGE)); echo "$$page" > docs/compatibility.md

report-picture: demo venv
	picture=$$($(REPORT_PICTURE)); echo "$$picture" > docs/images/report.svg

test-docs: demo python node c-prefix
	$(NEED) jq
	$(PYTEST) tests/manual
	$(COMPATIBILITY_PAGE) | diff docs/compatibility.md - || { echo "stale: run make compatibility-page"; exit 1; }
	$(VENV)/bin/mypy --strict scripts/report_picture.py
	$(REPORT_PICTURE) | cmp docs/images/report.svg - || { echo "stale: run make report-picture"; exit 1; }
