# The cross build for arm64, and its tests under qemu-user.

ARM64 := $(BUILD)/arm64
ARM64_SYSROOT := $(ARM64)/sysroot/usr
ARM64_FOLDERS = $(foreach kind,/ /aarch64-linux-gnu /aarch64-linux-gnu/openblas-pthread, \
    $(ARM64_SYSROOT)/$(1)$(kind))
# No other build sees the code for arm64, or an unsigned char, so warnings are errors here.
ARM64_MAKE = $(MAKE) --no-print-directory BUILD=$(ARM64) VARIANT_FLAGS=-Werror \
    CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
    CPPFLAGS='$(addprefix -isystem ,$(call ARM64_FOLDERS,include))' \
    LDFLAGS='$(addprefix -L,$(call ARM64_FOLDERS,lib))'
SHELL_FILES += tests/arm64/make_sysroot

.PHONY: setup-arm64 arm64 arm64-emulated test-arm64 test-arm64-unit test-arm64-commands emulated

setup-arm64: setup
	$(call install_missing,gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

$(ARM64_SYSROOT): | $(AFTER_SETUP)
	tests/arm64/make_sysroot $(@D) $(LIBRARY_PACKAGES)

arm64: | $(ARM64_SYSROOT) $(AFTER_SETUP)
	@+$(ARM64_MAKE) programs

arm64-emulated: arm64
	@+$(ARM64_MAKE) emulated

test-arm64: test-arm64-unit test-arm64-commands

test-arm64-unit: arm64-emulated
	$(ARM64)/emulated/tests/unit

# A test with the tag "native" needs what qemu does not give. The caps on address space are
# doubled: qemu takes 160 MiB itself, and reserves a growing block's new place beside the old.
test-arm64-commands: arm64-emulated
	TFDUMP_BUILD=$(abspath $(ARM64)/emulated) TFDUMP_CAP_FACTOR=2 \
	    bats --filter-tags '!release,!native' $(BATS_FLAGS) tests

# For the inner make. In place of each program, a script that runs it under qemu. The program
# is hidden beside it, since tfdump looks for the commands beside itself.
emulated: $(patsubst $(BUILD)/%,$(BUILD)/emulated/%,$(PROGRAMS) \
    $(addprefix $(BUILD)/tests/,unit replay fuzz-input))

$(BUILD)/emulated/%: $(BUILD)/%
	@mkdir -p $(@D)
	@ln -f $< $(@D)/.$(@F)
	@printf '#!/bin/sh\nexec %s -cpu neoverse-n1 "%s" "$$@"\n' \
	    "$$(command -v qemu-aarch64)" $(abspath $(@D)/.$(@F)) >$@
	@chmod +x $@
