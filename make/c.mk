# The C library: `make c` builds it and `make install PREFIX=DIR` installs it. Needs GNU binutils.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

C_VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
C_SONAME := libkpart.so.0
C_SYSTEM_LIBS := -lpthread -ldl -lm
C_BUILD := target/c
# `make dist` sets these, with CC, LD and AR, to link an archive that it compiled for another platform.
C_ARCHIVE := target/release/libkpart_c.a
OBJCOPY ?= objcopy
C_HEADERS := $(wildcard include/*)
C_PACKAGING := $(wildcard bindings/c/packaging/*.in)

.PHONY: c c-header c-prefix install
c: $(C_BUILD)/libkpart.a $(C_BUILD)/libkpart.so

target/release/libkpart_c.a: Cargo.toml Cargo.lock $(shell find core/Cargo.toml core/src bindings/c/src -type f)
	cargo build --locked --release --package kpart-c --target-dir target
	touch $@

# One object in which only kpart_* is global, so that it links beside other Rust libraries. Without
# --force-group-allocation the link succeeds too, but unwinding a panic then crashes.
$(C_BUILD)/kpart.o: $(C_ARCHIVE)
	mkdir -p $(@D)
	$(LD) -r --force-group-allocation --gc-sections -o $@ \
	  $$(grep -ho 'fn kpart_[a-z0-9_]*' -r bindings/c/src | sed 's/^fn /--require-defined=/') $<
	$(OBJCOPY) --wildcard --keep-global-symbol='kpart_*' --remove-section='.llvm*' --strip-unneeded $@

$(C_BUILD)/libkpart.a: $(C_BUILD)/kpart.o
	rm -f $@
	$(AR) rcs $@ $<

$(C_BUILD)/libkpart.so: $(C_BUILD)/kpart.o
	$(CC) -shared -Wl,-soname,$(C_SONAME),-z,defs,-z,relro,-z,now,--as-needed $(LDFLAGS) -o $@ $< $(C_SYSTEM_LIBS)

c-header:
	header=$$(cargo run --locked --quiet --package kpart-c --example header); echo "$$header" > include/kpart.h

# Programs get a run path to the library, unless the loader looks there anyway.
C_RUN_PATH := -Wl,-rpath,$${libdir}
C_FILL_IN = sed -e 's|@PREFIX@|$(abspath $(PREFIX))|' -e 's|@LIBDIR@|$(abspath $(LIBDIR))|' \
  -e 's|@VERSION@|$(C_VERSION)|' -e 's|@SONAME@|$(C_SONAME)|' -e 's|@SYSTEM_LIBS@|$(C_SYSTEM_LIBS)|' \
  -e 's|@SHARED@|$(abspath $(LIBDIR))/libkpart.so.$(C_VERSION)|' -e '/@IMPORT_LIBRARY@/d' -e 's|@STATIC@|libkpart.a|' \
  -e 's|@RPATH@|$(if $(filter /usr,$(abspath $(PREFIX))),,$(C_RUN_PATH))|'

install: c
	$(if $(word 2,$(PREFIX))$(word 2,$(LIBDIR)),$(error PREFIX and LIBDIR cannot contain spaces, which pkg-config would split))
	install -d $(DESTDIR)$(PREFIX)/include $(DESTDIR)$(LIBDIR)/{pkgconfig,cmake/kpart}
	install -m 644 $(C_HEADERS) $(DESTDIR)$(PREFIX)/include
	install -m 644 $(C_BUILD)/libkpart.a $(DESTDIR)$(LIBDIR)
	install -m 755 $(C_BUILD)/libkpart.so $(DESTDIR)$(LIBDIR)/libkpart.so.$(C_VERSION)
	ln -sf libkpart.so.$(C_VERSION) $(DESTDIR)$(LIBDIR)/$(C_SONAME)
	ln -sf $(C_SONAME) $(DESTDIR)$(LIBDIR)/libkpart.so
	@for file in pkgconfig/kpart{,-static}.pc cmake/kpart/kpartConfig{,Version}.cmake; do \
	  $(C_FILL_IN) bindings/c/packaging/$${file##*/}.in | install -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/$$file; \
	done

# A private installation, which the tests and the Go binding build against.
C_PREFIX := $(TOOLS)/prefix
C_INSTALLED := $(C_PREFIX)/lib/pkgconfig/kpart.pc
c-prefix: $(C_INSTALLED)
$(C_INSTALLED): $(C_BUILD)/libkpart.a $(C_BUILD)/libkpart.so $(C_HEADERS) $(C_PACKAGING)
	$(NEED) pkg-config
	$(MAKE) --silent install PREFIX=$(C_PREFIX) LIBDIR=$(C_PREFIX)/lib DESTDIR=
