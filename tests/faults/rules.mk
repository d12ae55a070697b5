# make test-faults          fail every allocation, write, read and thread start of the cases, in turn
# make test-faults-sample   only one call from each distinct stack, which TEST_SEED chooses

.PHONY: test-faults test-faults-sample

FAULTS := $(BUILD)/tests/faults
FAULT_SOURCES := $(wildcard tests/faults/*.c)
INJECTOR := $(call objects,$(filter-out %/library.c,$(FAULT_SOURCES)))
FAULTY_COMMANDS := $(COMMANDS:%=$(FAULTS)/tfdump-%)

$(FAULTS)/wraps: $(INJECTOR)
	@mkdir -p $(@D)
	@nm $^ | sed -n 's/.* T __wrap_/--wrap=/p' >$@

# The objects are the very ones that ship. Only a static link can wrap libc's own calls.
$(FAULTY_COMMANDS): $(FAULTS)/tfdump-%: $$(call objects,cmd/$$*.c $$(wildcard cmd/$$*/*.c))
$(FAULTS)/library: $(call objects,tests/faults/library.c)
$(FAULTY_COMMANDS) $(FAULTS)/library: $(FAULTS)/wraps $(INTERNALS)
	@echo "  LD $@"
	@$(LINK) -static -Wl,--eh-frame-hdr,@$< $(INJECTOR) $(filter %.o,$^) $(INTERNALS) \
	    -ledit -ltinfo -lbsd -lnghttp2 $(ENGINE_LIBS) $(LIBS) -o $@

test-faults: SWEEP_FLAGS += --every
test-faults test-faults-sample: programs $(BUILD)/tests/replay $(FAULTY_COMMANDS) $(FAULTS)/library
	python3 -B tests/faults/sweep.py $(SWEEP_FLAGS) $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(FAULT_SOURCES)))
