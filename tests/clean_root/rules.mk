# The README's commands and the tarballs, each in a new Debian root. It needs root and a mirror.

CLEAN_ROOT_CASES ?= binary tarball git
CLEAN_ROOT_GOALS ?= demo test
SHELL_FILES += tests/clean_root/run tests/clean_root/inside

.PHONY: setup-clean-root test-clean-root

setup-clean-root: setup
	$(call install_missing,debootstrap git)

test-clean-root: dist
	$(SUDO) env GOALS='$(CLEAN_ROOT_GOALS)' MIRROR='$(MIRROR)' tests/clean_root/run \
	    $(BUILD)/clean_root $(SOURCE_TARBALL) $(BINARY_TARBALL) $(CLEAN_ROOT_CASES)
