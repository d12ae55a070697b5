#include "record/hook.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"

/* Frames below a folder of this name are a library's to any reader, and never the user's source. */
#define LIBRARY "site-packages"
#define PACKAGE "tfdump_record"
#define DEBTS "debts"

/* clang-format off */
#define MODULES(X)                                                                            \
    X(__init__) X(arrays) X(catch) X(command) X(imports) X(loops) X(notes) X(patch) X(span) \
    X(stack) X(state) X(step) X(tap) X(training) X(twins) X(updates)
/* clang-format on */

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\nsource_of_" #name ":\n.incbin \"cmd/record/" path "\"\n" \
            ".byte 0\n.popsection");                                                        \
    extern const char source_of_##name[] __attribute__((visibility("hidden")));
#define EMBED_MODULE(name) EMBED(name, PACKAGE "/" #name ".py")
#define LIST_MODULE(name) {LIBRARY "/" PACKAGE "/" #name ".py", source_of_##name},

EMBED(sitecustomize, "sitecustomize.py")
MODULES(EMBED_MODULE)

static const struct {
    const char *path, *text;
} sources[] = {{LIBRARY "/sitecustomize.py", source_of_sitecustomize}, MODULES(LIST_MODULE)};

enum { FOLDERS_OPEN_AT_ONCE = 8 };

static bool write_text(int home, const char *path, const char *text, struct error *error) {
    const int file = openat(home, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return file_fail(error);
    const bool ok = file_write(file, text, strlen(text), error);
    return (close(file) == 0 || file_fail(error)) && ok;
}

static bool unpack(const char *path, const char *settings, struct error *error) {
    const int home = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (home < 0)
        return file_fail(error);
    bool ok = (mkdirat(home, DEBTS, 0700) == 0 && mkdirat(home, LIBRARY, 0700) == 0 &&
               mkdirat(home, LIBRARY "/" PACKAGE, 0700) == 0) ||
              file_fail(error);
    for (size_t i = 0; ok && i < COUNT_OF(sources); i++)
        ok = write_text(home, sources[i].path, sources[i].text, error);
    ok = ok && write_text(home, "settings", settings, error);
    close(home);
    return ok;
}

static bool make_home(struct hook *hook, const char *parent, struct arena *arena,
                      struct error *error) {
    char absolute[PATH_MAX];
    if (!realpath(parent, absolute))
        return file_fail(error);
    if (strchr(absolute, ':'))
        return FAIL(error, FAULT_FATAL, "PYTHONPATH cannot name a folder with ':' in it");
    char *home = arena_format(arena, error, "%s/tfdump-record.XXXXXX", absolute);
    if (!home || !(mkdtemp(home) || file_fail(error)))
        return false;
    snprintf(hook->home, sizeof hook->home, "%s", home);
    return true;
}

/* An empty entry would stand for the working folder. */
static bool lead_python_path(const char *home, struct arena *arena, struct error *error) {
    const char *rest = getenv("PYTHONPATH");
    const char *path = rest && *rest ? arena_format(arena, error, "%s/" LIBRARY ":%s", home, rest)
                                     : arena_format(arena, error, "%s/" LIBRARY, home);
    return path && (setenv("PYTHONPATH", path, true) == 0 || file_fail(error));
}

bool hook_install(struct hook *hook, const struct hook_settings *settings, struct error *error) {
    struct arena arena = {0};
    const char *parent = temporary_folder();
    const char *text = arena_format(&arena, error, "%s %s %" PRId64 " %" PRId64 " %" PRId64 " %s",
                                    settings->plan, settings->mode, settings->first_step,
                                    settings->stop_step, settings->check_every, settings->folder);
    const bool ok = text && make_home(hook, parent, &arena, error) &&
                    unpack(hook->home, text, error) && lead_python_path(hook->home, &arena, error);
    if (!ok) {
        error_prefix(error, parent);
        error_append(error, "; set TMPDIR to a folder for the recorder's Python files");
    }
    arena_release(&arena);
    return ok;
}

bool hook_reported(const struct hook *hook, const char *fact) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", hook->home, fact);
    return access(path, F_OK) == 0;
}

bool hook_is_settled(const struct hook *hook, bool *is_settled, struct error *error) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/" DEBTS, hook->home);
    return folder_is_empty(path, is_settled, error);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void hook_remove(const struct hook *hook) {
    if (*hook->home)
        nftw(hook->home, remove_entry, FOLDERS_OPEN_AT_ONCE, FTW_DEPTH | FTW_PHYS);
}
