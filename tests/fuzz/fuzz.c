#include "fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/report.h"
#include "cli/settings.h"

const struct fuzz_target *const fuzz_targets[] = {
    &wire_target, &v1_target,    &v2_target,    &npy_target,  &checkpoint_target,
    &pack_target, &graph_target, &trace_target, &expr_target, &map_target,
    &rows_target, &grpc_target,  &run_target,   NULL};

struct error last_error;
struct arena input_arena;
const struct selection everything;

static char folder[PATH_MAX];
static bool is_terminal;

const struct fuzz_target *fuzz_start(const char *name) {
    EXPECT(freopen("/dev/null", "w", stdout));
    report_start("fuzz");
    settings.threads = 1;
    for (const struct fuzz_target *const *target = fuzz_targets; name && *target; target++) {
        if (text_is((*target)->name, name))
            return *target;
    }
    die("there is no target '%s'", name ? name : "");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

void fuzz_release(void) {
    EXPECT(!*folder || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
    *folder = '\0';
    arena_release(&input_arena);
}

void fuzz_run(const struct fuzz_target *target, struct bytes input) {
    choose_style(0);
    *last_error.text = '\0';
    target->run(input);
    fuzz_release();
}

void fail_at(const char *file, int line, const char *code) {
    fprintf(stderr, "%s:%d: expected %s; the last error is: %s\n", file, line, code,
            last_error.text);
    abort();
}

bool accepts(bool ok) {
    EXPECT(ok || (*last_error.text && !ends_with(last_error.text, "out of memory")));
    *last_error.text = '\0';
    return ok;
}

char *text_of(struct bytes bytes) {
    char *text = arena_copy(&input_arena, bytes.data, bytes.size, &last_error);
    EXPECT(text);
    return text;
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(&input_arena, &last_error, format, arguments);
    va_end(arguments);
    EXPECT(text);
    return text;
}

const char *scratch_folder(void) {
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s/tfdump-fuzz-XXXXXX", temporary_folder());
        EXPECT(mkdtemp(folder));
    }
    return folder;
}

/* The linker sends the calls of isatty here. */
int pretend_isatty(int file) __asm__("__wrap_isatty");
int pretend_isatty(int file) {
    return is_terminal && file == STDOUT_FILENO;
}

void choose_style(uint64_t style) {
    settings.json = style % STYLE_COUNT == 1;
    is_terminal = style % STYLE_COUNT == 2;
}

struct bytes take_bytes(struct encoder *encoder) {
    struct bytes bytes = {encoder->bytes.items, encoder->bytes.count};
    bytes.data = (const uint8_t *)text_of(bytes);
    free(encoder->bytes.items);
    *encoder = (struct encoder){.error = encoder->error};
    return bytes;
}

struct bytes read_file(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        die("%s: %s", path, strerror(errno));
    const struct span whole = {0, (uint64_t)status.st_size};
    uint8_t *data = arena_array(&input_arena, whole.size, 1, &last_error);
    EXPECT(data && file_read(file, whole, data, &last_error));
    close(file);
    return (struct bytes){data, whole.size};
}

bool write_file(const char *path, struct bytes bytes) {
    char *parents = format_text("%s", path);
    for (char *slash = parents; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(parents, 0777);
    }
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    EXPECT(file_write(file, bytes.data, bytes.size, &last_error));
    close(file);
    return true;
}
