# make bench-tenfold   each command at ten times the benchmark's size; needs 40 GB in BENCH_DATA

.PHONY: bench-tenfold
bench-tenfold: programs $(BUILD)/tests/bare_read $(TF_PYTHON)
	TF_PYTHON=$(abspath $(TF_PYTHON)) tests/bench/run --tenfold \
	    $(BUILD)/bin $(BUILD)/tests/bare_read $(BENCH_DATA)
