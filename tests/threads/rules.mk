# make test-threads   what runs on several threads, under ThreadSanitizer

.PHONY: test-threads run-thread-tests

test-threads: | $(AFTER_SETUP)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/threads STATIC= \
	    VARIANT_FLAGS='-O1 -fsanitize=thread' run-thread-tests

# A report must never pass for the answer "no". gcc 12's runtime cannot start with all the random
# addresses that newer kernels give.
run-thread-tests: export TSAN_OPTIONS := halt_on_error=1:exitcode=99:atexit_sleep_ms=0
# With no TZ, libc sets the zone anew for each member of a zip, under a lock that TSan cannot see.
run-thread-tests: export TZ := UTC
run-thread-tests: programs $(BUILD)/tests/unit
	for part in pool_test threads v2_test follow_test; do setarch -R $(BUILD)/tests/unit $$part || exit; done
	TFDUMP_BUILD=$(abspath $(BUILD)) setarch -R bats $(BATS_FLAGS) tests/threads
