"""Builds the packages of a release. `make dist` and the release workflow both run it."""
