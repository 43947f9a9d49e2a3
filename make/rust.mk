TESTS += test-rust

.PHONY: test-rust
test-rust:
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo test --locked
