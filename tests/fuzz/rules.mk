# make fuzz       each of FUZZ_TARGETS for FUZZ_SECONDS under libFuzzer; see tests/fuzz/README.md

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=
FUZZ_CORPUS ?= $(BUILD)/corpus
FUZZ_CC ?= clang
# clang does not define the macro by which gcc tells of ASan.
FUZZING := BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) STATIC= VARIANT_FLAGS='-O1 -U__SANITIZE_ADDRESS__ \
    -D__SANITIZE_ADDRESS__ -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
    $$(FUZZ_COVERAGE)'
FUZZ_COVERAGE := -fsanitize=fuzzer-no-link

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c tests/fuzz/targets/*.c)
FUZZ_ENGINE := $(call objects,tests/fuzz/fuzzer.c tests/fuzz/mutator.c)
FUZZ_TOOL := $(call objects,tests/fuzz/tool.c)
# The targets print as the commands do. Two commands have a print_drawing.
FUZZ_COMMON := $(filter-out $(FUZZ_ENGINE) $(FUZZ_TOOL),$(call objects,$(FUZZ_SOURCES))) \
    $(call objects,$(filter-out cmd/why/drawing.c,$(wildcard cmd/diff/*.c cmd/graph/*.c \
    cmd/prof/*.c cmd/why/*.c))) $(INTERNALS)

.PHONY: setup-fuzz fuzzer fuzz

setup-fuzz: setup
	$(call install_missing,clang libclang-rt-dev llvm)

fuzzer: | $(AFTER_SETUP)
	@$(MAKE) --no-print-directory $(FUZZING) $(BUILD)/fuzz/tests/fuzzer $(BUILD)/fuzz/tests/fuzz-input

fuzz: fuzzer
	tests/fuzz/run.bash $(BUILD)/fuzz/tests $(FUZZ_CORPUS) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

run-tests: $(BUILD)/tests/fuzz-input

$(call objects,$(FUZZ_SOURCES)): $(PROTO_SOURCES:.c=.h)
# What only makes inputs would slow the search down and mislead it.
$(FUZZ_ENGINE) $(call objects,$(addprefix tests/fuzz/,framing.c message.c outline.c)): private FUZZ_COVERAGE :=

$(BUILD)/tests/fuzzer: $(FUZZ_ENGINE) $(FUZZ_COMMON)
$(BUILD)/tests/fuzzer: private FUZZ_COVERAGE := -fsanitize=fuzzer
$(BUILD)/tests/fuzz-input: $(FUZZ_TOOL) $(FUZZ_COMMON)
$(BUILD)/tests/fuzzer $(BUILD)/tests/fuzz-input:
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(LINK) $(STATIC) -Wl,--wrap=isatty $^ $(ENGINE_LIBS) $(LIBS) -o $@

-include $(patsubst %.o,%.d,$(call objects,$(FUZZ_SOURCES)))
