/* What libFuzzer calls. FUZZ_TARGET names the target. */
#include "mutator.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int LLVMFuzzerInitialize(int *argc, char ***argv);
EXPORTED int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
EXPORTED size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
EXPORTED size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                          size_t other_size, uint8_t *out, size_t most,
                                          unsigned seed);

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    target = fuzz_start(getenv("FUZZ_TARGET"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run(target, (struct bytes){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    return mutate(data, size, most, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t most, unsigned seed) {
    return cross_over((struct bytes){data, size}, (struct bytes){other, other_size}, out, most,
                      seed);
}
