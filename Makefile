# make            the commands in build/bin, and the libraries in build/lib
# make setup      install the Debian packages that are missing
# make demo       find the NaN in a small dump
# make test       the unit and command tests, as built and again under ASan and UBSan
# make test-tensorflow   the tests against TensorFlow itself, which micromamba installs
# make setup-arm64 test-arm64   cross-build into build/arm64, and test under qemu
# make lint       formatting, static analysis and strict warnings
# make bench      the table of docs/benchmarks.md; needs TensorFlow and 2 GB in BENCH_DATA
# make install    under DESTDIR and PREFIX; make uninstall undoes it
# make dist       a source tarball and a binary one, in build/dist
# make setup-clean-root test-clean-root   the README's commands and the tarballs, in new Debian roots

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BUILD ?= build
BENCH_DATA ?= build/bench

VERSION := $(shell sed -n 's/.*define TFDUMP_VERSION "\(.*\)"/\1/p' lib/tfdump.h)
SONAME := libtfdump.so.0
COMMANDS := $(filter-out tfdump,$(basename $(notdir $(wildcard cmd/*.c))))

CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef \
    -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wcast-qual
INCLUDES := -D_GNU_SOURCE -Ilib -Icmd -isystem $(BUILD)/proto
# With no fused multiply-add, every kernel level rounds alike.
COMPILE = $(CC) -std=c11 -pthread -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
    -ffp-contract=off -MMD -MP $(INCLUDES) $(CPPFLAGS) $(CFLAGS) $(VARIANT_FLAGS)
LIBS := -lprotobuf-c -lpcre2-8 -ljson-c -larchive -lzstd -llzma -lbz2 -lz -lnettle -lm -pthread
ENGINE_LIBS := -lopenblas
STATIC := -static -Wl,--fatal-warnings
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -Wl,--gc-sections
SANITIZE := BUILD=$(BUILD)/sanitize STATIC= \
    VARIANT_FLAGS='-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all'

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIB_SOURCES := $(wildcard lib/*.c lib/*/*.c lib/*/*/*.c)
CMD_SOURCES := $(wildcard cmd/*.c cmd/*/*.c)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
REPLAY_SOURCES := $(wildcard tests/replay/*.c)
PROTO_SOURCES := $(patsubst proto/%.proto,$(BUILD)/proto/%.pb-c.c,$(wildcard proto/*.proto))
# No public function serves or packs. Left out, these spare the libraries' users nghttp2, and the
# libxml2 that comes with libarchive's writers.
PRIVATE_OBJECTS := $(call objects,$(wildcard lib/grpc/*.c lib/pack/*.c))
LIB_OBJECTS := $(filter-out $(PRIVATE_OBJECTS),$(call objects,$(LIB_SOURCES))) $(PROTO_SOURCES:.c=.o)
PROGRAMS := $(BUILD)/bin/tfdump $(COMMANDS:%=$(BUILD)/bin/tfdump-%)
# The commands and unit tests use the layers' own headers, so they link these.
INTERNALS := $(BUILD)/obj/cli.a $(BUILD)/obj/lib.a

.PHONY: all programs setup setup-lint setup-bench demo test test-plain test-sanitize run-tests \
    test-tensorflow lint lint-python format bench install install-commands install-library \
    uninstall dist clean
.SECONDARY:
.DELETE_ON_ERROR:
.SECONDEXPANSION:

all: programs $(BUILD)/lib/libtfdump.a $(BUILD)/lib/libtfdump.so $(BUILD)/lib/tfdump.pc
programs: $(PROGRAMS)

# ---- Set-up

TOOL_PACKAGES := build-essential pkg-config protobuf-c-compiler
LIBRARY_PACKAGES := libprotobuf-c-dev libpcre2-dev libjson-c-dev libxxhash-dev nettle-dev \
    libarchive-dev libzstd-dev liblzma-dev libbz2-dev zlib1g-dev libopenblas-pthread-dev \
    libedit-dev libncurses-dev libbsd-dev libnghttp2-dev
TEST_PACKAGES := bats python3 jq bsdutils mandoc bash-completion zsh fish zstd xz-utils bzip2 zip \
    time iproute2 parallel rsync locales
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

define install_missing
@missing=$$(for package in $(1); do \
    dpkg-query -W -f='$${Status}\n' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; \
done); \
if [ -n "$$missing" ]; then \
    command -v apt-get >/dev/null || { echo "no apt-get here; install the likes of:" $$missing >&2; exit 1; }; \
    $(SUDO) apt-get update -qq && \
    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
fi
endef

setup:
	$(call install_missing,$(TOOL_PACKAGES) $(LIBRARY_PACKAGES) $(TEST_PACKAGES))
setup-lint: setup
	$(call install_missing,clang-format clang-tidy shellcheck)
setup-bench: setup
	$(call install_missing,hyperfine)

# With `make -j setup test`, nothing is built before the packages are there.
AFTER_SETUP := $(filter setup%,$(MAKECMDGOALS))

# ---- Building

$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: proto/%.proto | $(AFTER_SETUP)
	@mkdir -p $(@D)
	protoc-c -Iproto --c_out=$(@D) $<

$(BUILD)/proto/%.o: $(BUILD)/proto/%.c
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/%.o: %.c Makefile | $(PROTO_SOURCES) $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) $(WARNINGS) $(KERNEL_FLAGS) -c $< -o $@

$(BUILD)/obj/lib/tensor/kernels%o: KERNEL_FLAGS := -O3
# A graph's integers wrap, and nothing reads errno or the float flags that would keep loops scalar.
$(BUILD)/obj/lib/engine/%o: KERNEL_FLAGS := $(if $(STATIC),-O3) -fwrapv -fno-math-errno -fno-trapping-math
# Generated headers are system headers, which the compiler leaves out of its dependency files.
$(call objects,$(wildcard lib/dump/v?/*.c lib/graph/*.c lib/engine/*.c lib/engine/*/*.c \
    lib/trace/*.c cmd/prof.c cmd/prof/*.c \
    lib/tfdump_model.c cmd/graph.c cmd/graph/*.c cmd/run.c cmd/run/*.c)) \
    $(PROTO_SOURCES:.c=.o): $(PROTO_SOURCES:.c=.h)

# The assembler takes these in, so the compiler does not list them either.
HOOK_FILES := $(wildcard cmd/record/*.py cmd/record/*/*.py)
$(BUILD)/obj/cmd/record/hook.o: $(HOOK_FILES)

$(BUILD)/obj/lib.a: $(LIB_OBJECTS) $(PRIVATE_OBJECTS)
$(BUILD)/obj/cli.a: $(call objects,$(wildcard cmd/cli/*.c))
$(INTERNALS):
	@$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/bin/tfdump: $(BUILD)/obj/cmd/tfdump.o $(INTERNALS)
$(COMMANDS:%=$(BUILD)/bin/tfdump-%): $(BUILD)/bin/tfdump-%: \
    $$(call objects,cmd/$$*.c $$(wildcard cmd/$$*/*.c)) $(INTERNALS)
$(BUILD)/tests/unit: $(call objects,$(UNIT_SOURCES)) $(INTERNALS)
$(BUILD)/tests/bare_read: $(BUILD)/obj/tests/bench/bare_read.o
$(BUILD)/tests/unit: private LIBS := $(ENGINE_LIBS) $(LIBS)
$(BUILD)/bin/tfdump-run: private LIBS := -ledit -ltinfo -lbsd $(ENGINE_LIBS) $(LIBS)
$(BUILD)/tests/replay: $(call objects,$(REPLAY_SOURCES)) $(INTERNALS)
$(BUILD)/bin/tfdump-serve $(BUILD)/tests/replay: private LIBS := -lnghttp2 $(LIBS)
# The list of what the linker read tells `make dist` whose licences to ship.
$(PROGRAMS) $(BUILD)/tests/unit $(BUILD)/tests/bare_read $(BUILD)/tests/replay:
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(LINK) $(STATIC) $^ $(LIBS) -o $@ -Wl,--trace >$(BUILD)/obj/$(@F).linked

# One object in which only the public functions are global, so no name can clash with a user's.
# gcc does not hide a function that has a clone for each level of CPU.
$(BUILD)/lib/libtfdump.a: $(LIB_OBJECTS)
	@mkdir -p $(@D)
	@echo "  AR $@"
	@$(CC) -r -nostdlib $^ -o $(BUILD)/obj/libtfdump.o
	@$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='tfdump_*' $(BUILD)/obj/libtfdump.o
	@$(RM) $@ && $(AR) rcs $@ $(BUILD)/obj/libtfdump.o

$(BUILD)/lib/libtfdump.so: $(LIB_OBJECTS) lib/tfdump.map
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,lib/tfdump.map,--no-undefined \
	    $(LIB_OBJECTS) $(ENGINE_LIBS) $(LIBS) -o $@.$(VERSION)
	@ln -sf libtfdump.so.$(VERSION) $(@D)/$(SONAME) && ln -sf $(SONAME) $@

FILL_IN = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@LIBS@|$(ENGINE_LIBS) $(LIBS)|' \
    -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|'

$(BUILD)/lib/tfdump.pc: lib/tfdump.pc.in lib/tfdump.h
	@mkdir -p $(@D)
	@$(FILL_IN) $< >$@

-include $(patsubst %.o,%.d,$(call objects,$(LIB_SOURCES) $(CMD_SOURCES) $(UNIT_SOURCES) $(REPLAY_SOURCES)))

# ---- Trying and testing

demo: programs
	$(BUILD)/bin/tfdump-find -m 2 tests/data/v2/demo
	$(BUILD)/bin/tfdump-why tests/data/v2/demo

test: test-plain
	@$(MAKE) --no-print-directory test-sanitize
test-plain: all run-tests
test-sanitize: | $(AFTER_SETUP)
	@$(MAKE) --no-print-directory $(SANITIZE) BATS_FLAGS='--filter-tags !release' run-tests

run-tests: programs $(BUILD)/tests/unit $(BUILD)/tests/replay | $(filter all,$(if $(STATIC),all))
	$(BUILD)/tests/unit
	TFDUMP_BUILD=$(abspath $(BUILD)) bats $(BATS_FLAGS) tests

# Either may name a Python that has that version already.
TF_PYTHON ?= $(BUILD)/tensorflow/2.19/bin/python
TF_PYTHON_2_9 ?= $(BUILD)/tensorflow/2.9/bin/python
CONDA_2.19 := tensorflow-cpu=2.19.1 python=3.11
CONDA_2.9 := tensorflow=2.9.1

$(BUILD)/tensorflow/%/bin/python:
	micromamba create -y -q -p $(abspath $(BUILD)/tensorflow/$*) -c conda-forge $(CONDA_$*)

test-tensorflow: programs $(TF_PYTHON) $(TF_PYTHON_2_9)
	TFDUMP_BUILD=$(abspath $(BUILD)) TF_PYTHON=$(abspath $(TF_PYTHON)) \
	    TF_PYTHON_2_9=$(abspath $(TF_PYTHON_2_9)) bats $(BATS_FLAGS) tests/tensorflow

C_FILES = $(shell find cmd lib tests -name '*.[ch]')
SHELL_FILES = .ci/run .ci/dist tests/bench/run completions/tfdump.bash $(wildcard tests/*.bats tests/*/*.bats tests/*.bash tests/*/*.bash)
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

# A kind of test that needs a build of its own keeps its rules beside it.
include $(wildcard tests/*/rules.mk)

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(wildcard lib/*.h lib/*/*.h lib/*/*/*.h cmd/*/*.h) | $(PROTO_SOURCES)
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	@clang-tidy --quiet $< -- -std=c11 $(INCLUDES) 2>$@.log || { cat $@.log >&2; exit 1; }
	@touch $@

# Debian has no ruff. PYTHON_LINTERS may name a folder that has both already.
PYTHON_LINTERS ?= $(BUILD)/linters/bin

$(PYTHON_LINTERS)/ruff:
	micromamba create -y -q -p $(abspath $(@D)/..) -c conda-forge ruff=0.16 mypy=1 python=3.11

# TensorFlow and numpy are not there, so their types are Any.
lint-python: $(PYTHON_LINTERS)/ruff
	$(PYTHON_LINTERS)/ruff check --no-cache cmd tests
	$(PYTHON_LINTERS)/ruff format --no-cache --check cmd tests
	$(PYTHON_LINTERS)/mypy --strict --ignore-missing-imports --cache-dir $(BUILD)/mypy $(HOOK_FILES)

lint: lint-python $$(TIDY_STAMPS) | $(AFTER_SETUP)
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/strict VARIANT_FLAGS=-Werror programs

format:
	@clang-format -i $(C_FILES)

bench: programs $(BUILD)/tests/bare_read $(TF_PYTHON)
	TF_PYTHON=$(abspath $(TF_PYTHON)) tests/bench/run $(BUILD)/bin $(BUILD)/tests/bare_read $(BENCH_DATA)

# ---- Installing

NAMES := $(notdir $(PROGRAMS))
MAN_PAGES := $(notdir $(wildcard man/*.[1-9]))
BASH_DIR = $(DATADIR)/bash-completion/completions
FISH_DIR = $(DATADIR)/fish/vendor_completions.d
ZSH_DIR = $(DATADIR)/zsh/site-functions
# The loader finds a library in /usr/local/lib only through its cache, which is root's.
REFRESH_LOADER = $(if $(DESTDIR)$(SUDO),,/sbin/ldconfig)

install: install-commands install-library

install-commands: programs
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	for page in $(MAN_PAGES); do \
	    install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man$${page##*.}" man/$$page || exit; \
	done
	for name in $(NAMES); do \
	    install -D -m 644 completions/tfdump.bash "$(DESTDIR)$(BASH_DIR)/$$name" && \
	    install -D -m 644 completions/tfdump.fish "$(DESTDIR)$(FISH_DIR)/$$name.fish" || exit; \
	done
	install -D -m 644 -t "$(DESTDIR)$(ZSH_DIR)" completions/_tfdump

install-library: all
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" lib/tfdump.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/lib/libtfdump.a $(BUILD)/lib/libtfdump.so.$(VERSION)
	ln -sf libtfdump.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libtfdump.so"
	$(FILL_IN) lib/tfdump.pc.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/tfdump.pc"
	$(REFRESH_LOADER)

uninstall:
	for name in $(NAMES); do \
	    $(RM) "$(DESTDIR)$(BINDIR)/$$name" "$(DESTDIR)$(BASH_DIR)/$$name" "$(DESTDIR)$(FISH_DIR)/$$name.fish"; \
	done
	for page in $(MAN_PAGES); do $(RM) "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done
	for file in libtfdump.a libtfdump.so $(SONAME) libtfdump.so.$(VERSION) pkgconfig/tfdump.pc; do \
	    $(RM) "$(DESTDIR)$(LIBDIR)/$$file"; \
	done
	$(RM) "$(DESTDIR)$(INCLUDEDIR)/tfdump.h" "$(DESTDIR)$(ZSH_DIR)/_tfdump"
	$(REFRESH_LOADER)

# ---- Tarballs

DIST ?= $(BUILD)/dist
SOURCE_TARBALL = $(DIST)/tfdump-$(VERSION).tar.gz
BINARY_TARBALL = $(DIST)/tfdump-$(VERSION)-linux-$(shell uname -m).tar.gz

# Headers count for the licences too: all of xxHash comes from one.
$(BUILD)/obj/included: $(PROGRAMS)
	@$(CC) -std=c11 -M $(INCLUDES) $(CPPFLAGS) $(LIB_SOURCES) $(CMD_SOURCES) >$@

dist: programs $(BUILD)/obj/included
	@$(RM) -r $(DIST)/stage
	@$(MAKE) --no-print-directory -s install-commands DESTDIR=$(DIST)/stage PREFIX=
	@.ci/dist binary $(BINARY_TARBALL) $(DIST)/stage $(BUILD) \
	    $(BUILD)/obj/included $(NAMES:%=$(BUILD)/obj/%.linked)
	@.ci/dist source $(SOURCE_TARBALL)
	@$(RM) -r $(DIST)/stage
	@sha256sum $(SOURCE_TARBALL) $(BINARY_TARBALL)

clean:
	$(RM) -r $(BUILD)
