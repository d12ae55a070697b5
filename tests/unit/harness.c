#include "harness.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>

#include "base/array.h"

struct error last_error;

static struct test *first_test, **end_of_tests = &first_test;
static const struct test *running;
static jmp_buf after_failure;
static char case_note[512];
static uint64_t seed = 1, random_state;
static ARRAY(void *) allocations;
static char *folder;

void add_test(struct test *test) {
    *end_of_tests = test;
    end_of_tests = &test->next;
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(case_note, sizeof case_note, format, arguments);
    va_end(arguments);
}

void fail_at(struct place place, const char *format, ...) {
    printf("FAIL %s (TEST_SEED=%" PRIu64 ")\n  %s:%d: %s ", running->name, seed, place.file,
           place.line, place.code);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("%s%s\n", *case_note ? "\n  in: " : "", case_note);
    longjmp(after_failure, 1);
}

void check_integer(struct place place, int64_t got, int64_t wanted) {
    if (got != wanted)
        fail_at(place, "is %" PRId64 ", not %" PRId64, got, wanted);
}

void check_real(struct place place, double got, double wanted, double tolerance) {
    const bool same =
        isnan(wanted) ? isnan(got) : got == wanted && !signbit(got) == !signbit(wanted);
    if (!same && !(tolerance > 0 && isfinite(wanted) && fabs(got - wanted) <= tolerance))
        fail_at(place, "is %.17g, not %.17g", got, wanted);
}

void check_text(struct place place, const char *got, const char *wanted) {
    if (got && wanted ? strcmp(got, wanted) != 0 : got != wanted)
        fail_at(place, "is '%s', not '%s'", got ? got : "(null)", wanted ? wanted : "(null)");
}

void check_contains(struct place place, const char *got, const char *part) {
    if (!got || !strstr(got, part))
        fail_at(place, "gives '%s', which lacks '%s'", got ? got : "(null)", part);
}

void check_bytes(struct place place, const void *got, const void *wanted, size_t size) {
    const uint8_t *a = got, *b = wanted;
    if (!size || memcmp(a, b, size) == 0)
        return;
    size_t at = 0;
    while (at + 1 < size && a[at] == b[at])
        at++;
    fail_at(place, "has 0x%02x at byte %zu, not 0x%02x", a[at], at, b[at]);
}

void check_refused(struct place place, bool succeeded, enum fault fault, const char *part) {
    if (succeeded)
        fail_at(place, "succeeded");
    check_contains(place, last_error.text, part);
    if (last_error.fault != fault)
        fail_at(place, "has fault %d, not %d: %s", last_error.fault, fault, last_error.text);
    last_error.text[0] = '\0'; /* so that the next refusal cannot pass on this one's message */
}

/* SplitMix64. */
uint64_t random_bits(void) {
    uint64_t bits = random_state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

size_t random_below(size_t limit) {
    CHECK(limit > 0);
    return random_bits() % limit;
}

int64_t random_between(int64_t low, int64_t high) {
    return low + (int64_t)random_below((size_t)(high - low + 1));
}

static void *free_after_test(void *memory) {
    if (!memory || !ARRAY_PUSH(allocations, memory, &last_error))
        abort();
    return memory;
}

void *scratch(size_t size) {
    return free_after_test(calloc(1, MAX(size, 1)));
}

void *scratch_copy(const void *bytes, size_t size) {
    return size ? memcpy(scratch(size), bytes, size) : scratch(0);
}

char *scratch_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return free_after_test(size < 0 ? NULL : text);
}

const char *test_folder(void) {
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder =
            mkdtemp(scratch_format("%s/tfdump-unit-XXXXXX", parent && *parent ? parent : "/tmp"));
    }
    CHECK(folder != NULL);
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void clean_up(void) {
    if (folder && nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
        perror(folder);
    folder = NULL;
    while (allocations.count)
        free(allocations.items[--allocations.count]);
}

static bool passes(const struct test *test) {
    running = test;
    random_state = seed;
    case_note[0] = last_error.text[0] = '\0';
    if (setjmp(after_failure))
        return false;
    running->run();
    return true;
}

int main(int argc, char **argv) {
    const char *filter = argc > 1 ? argv[1] : "", *chosen_seed = getenv("TEST_SEED");
    if (chosen_seed)
        seed = strtoull(chosen_seed, NULL, 10);
    setvbuf(stdout, NULL, _IOLBF, 0); /* a crash must not lose earlier failures */
    int passed = 0, failed = 0;
    for (const struct test *test = first_test; test; test = test->next) {
        if (!strstr(test->name, filter) && !strstr(basename(test->file), filter))
            continue;
        if (passes(test))
            passed++;
        else
            failed++;
        clean_up();
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed || !passed;
}
