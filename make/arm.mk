# Tests for aarch64, under qemu-user. An emulator shows that results are right, and nothing about speed.
TESTS += test-arm
SOAKS += soak-arm test-arm-packages

# A small Debian for aarch64, with Python and Node.
ARM_SYSTEM := $(TOOLS)/arm-system
ARM_CARGO_TEST = $(WITH_CROSS) CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
  cargo test --locked --target $(ARM_TARGET) --target-dir target/arm --package kpart

.PHONY: arm-packages test-arm soak-arm test-arm-packages
arm-packages: $(CROSS)/.installed
	$(NEED) qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross

test-arm: arm-packages
	$(ARM_CARGO_TEST) --lib --test vectors --test recorded --test properties --test produce --test allocation

# With the audit's and the scheduler's simulations, which are slow when emulated.
soak-arm: arm-packages
	$(ARM_CARGO_TEST) --tests

test-arm-packages: dist arm-packages live-kafka $(ARM_SYSTEM)/.installed
	$(PYTEST) tests/install/test_arm.py tests/install/test_binaries.py

$(ARM_SYSTEM)/.installed:
	$(NEED) mmdebstrap
	rm -rf $(@D)
	mmdebstrap --quiet --variant=extract --arch=arm64 --skip=check/qemu --include=python3,nodejs trixie $(@D)
	ln -s usr/lib $(@D)/lib
	touch $@
