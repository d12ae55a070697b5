/* The modes that write bytes: --raw, --npy and --export. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folders.h"
#include "base/new_file.h"
#include "cat/piece.h"
#include "cli/report.h"
#include "numpy/writer.h"

#define INDEX_NAME "index.jsonl"

enum { LONGEST_STEM = 180 };

static void refuse_terminal(void) {
    if (isatty(STDOUT_FILENO))
        die("will not write binary data to a terminal; redirect it");
}

static unsigned open_raw(const char *argument, bool has_several_dumps) {
    (void)argument, (void)has_several_dumps;
    refuse_terminal();
    return 0;
}

static bool write_raw(void *context, struct elements elements, int64_t index, struct error *error) {
    (void)index, (void)error;
    const struct values *values = context;
    fwrite(elements.bytes, values->tensor.dtype->width, elements.count, stdout);
    check_output();
    return true;
}

static enum outcome show_raw(const struct piece *piece, struct error *error) {
    if (!dtype_is_numeric(piece->record->tensor.dtype))
        return OUTCOME_WRONG_TYPE;
    return view_visit(piece->view, piece->values, write_raw, piece->values, error) ? OUTCOME_SHOWN
                                                                                   : OUTCOME_FAILED;
}

const struct mode raw_mode = {"raw", open_raw, show_raw, NULL, false};

static bool fits_npy(const struct piece *piece) {
    return piece->record->tensor.dtype->class <= CLASS_STRING;
}

/* Closes a file, and removes it unless all of it was written. A failed write ends the command. */
static void close_or_remove(FILE *file, const char *path, bool is_whole) {
    const bool written = !ferror(file);
    const bool closed = fclose(file) == 0;
    const int cause = errno;
    if (!is_whole || !written || !closed)
        unlink(path);
    if (!written || !closed)
        die("%s: %s", path, strerror(cause));
}

/*
 * The record is written aside, because only the end of the scan shows that it is the only one.
 * It is then named; or copied, where the target is standard output, a device or a pipe.
 */
static struct {
    const char *path;
    struct new_file made; /* its file is -1 if the record is to be copied */
    FILE *file;
    int64_t count;
} npy = {.made = {.file = -1, .folder = -1}};

static unsigned open_npy(const char *path, bool has_several_dumps) {
    (void)has_several_dumps;
    if (text_is(path, "-"))
        refuse_terminal();
    npy.path = path;
    return 0;
}

/* Whether it was named, copied or given up. */
static void close_aside(void) {
    if (npy.file)
        fclose(npy.file);
    new_file_abandon(&npy.made);
    if (npy.made.folder >= 0)
        close(npy.made.folder);
    npy.file = NULL;
    npy.made.folder = -1;
}

static _Noreturn void give_up(const char *path, const char *cause) {
    close_aside();
    die("%s: %s", path, cause);
}

static void open_aside(void) {
    struct stat status;
    struct error error;
    const char *name;
    const bool is_stream =
        text_is(npy.path, "-") || (lstat(npy.path, &status) == 0 && !S_ISREG(status.st_mode));
    if (!is_stream && ((npy.made.folder = open_parent(npy.path, &name, &error)) < 0 ||
                       !new_file_open(&npy.made, npy.made.folder, name, true, &error)))
        give_up(npy.path, error.text);
    const int file = is_stream ? open_scratch_file() : dup(npy.made.file);
    npy.file = file < 0 ? NULL : fdopen(file, "w+");
    if (npy.file)
        return;
    const char *cause = strerror(errno);
    if (file >= 0)
        close(file);
    give_up(is_stream ? temporary_folder() : npy.path, cause);
}

static enum outcome show_npy(const struct piece *piece, struct error *error) {
    if (!fits_npy(piece))
        return OUTCOME_WRONG_TYPE;
    if (npy.count++) {
        close_aside();
        die("--npy takes one record, and %s@%" PRId64
            " is a second; name one by its ref, or use --export",
            piece->record->site->name->text, piece->record->ordinal);
    }
    open_aside();
    const bool ok = npy_write(npy.file, piece->kernels, piece->view, piece->values, error);
    if (fflush(npy.file) != 0 || ferror(npy.file))
        give_up(npy.made.file < 0 ? temporary_folder() : npy.path, strerror(errno));
    if (!ok)
        close_aside();
    return ok ? OUTCOME_SHOWN : OUTCOME_FAILED;
}

static void copy_aside(void) {
    FILE *target = text_is(npy.path, "-") ? stdout : fopen(npy.path, "we");
    char bytes[64 << 10];
    bool ok = target && fseek(npy.file, 0, SEEK_SET) == 0;
    for (size_t size; ok && (size = fread(bytes, 1, sizeof bytes, npy.file));)
        ok = fwrite(bytes, 1, size, target) == size;
    if (!ok || ferror(npy.file) || (target != stdout && fclose(target) != 0))
        die("%s: %s", npy.path, strerror(errno));
}

static void close_npy(void) {
    struct error error;
    if (npy.file && npy.made.file < 0)
        copy_aside();
    else if (npy.file && !new_file_commit(&npy.made, &error))
        trouble("%s: %s", npy.path, error.text);
    close_aside();
}

const struct mode npy_mode = {"npy", open_npy, show_npy, close_npy, false};

static struct {
    const char *folder;
    FILE *index;
    char index_path[PATH_MAX];
    struct table table;
    int64_t count;
} export;

static FILE *create_in_folder(const char *name, char path[PATH_MAX]) {
    errno = ENAMETOOLONG;
    FILE *file = snprintf(path, PATH_MAX, "%s/%s", export.folder, name) < PATH_MAX
                     ? fopen(path, "wxe")
                     : NULL;
    if (!file)
        die("%s: %s%s", path, strerror(errno), errno == EEXIST ? "; export to a new folder" : "");
    return file;
}

static unsigned open_export(const char *folder, bool has_several_dumps) {
    (void)has_several_dumps;
    export.folder = folder;
    return 0;
}

/* Left until there is something to export, so that a mistake leaves no folder behind. */
static void start_index(void) {
    static const struct layout layout = {
        .is_of_records = true,
        .own = {"npy", NULL},
        .json = "npy," RECORD_KEYS,
    };
    if (!make_folder(export.folder, &(size_t){0}))
        die("%s: %s", export.folder, strerror(errno));
    export.index = create_in_folder(INDEX_NAME, export.index_path);
    table_open_json(&export.table, &layout, export.index);
}

/* The number keeps names apart and in order; the rest has nothing that a path or shell minds. */
static void name_file(const struct record *record, char name[NAME_MAX]) {
    const char *node = record->site->name->node;
    char stem[LONGEST_STEM];
    snprintf(stem, sizeof stem, "%s", node + strlen(node) - MIN(strlen(node), sizeof stem - 1));
    for (char *at = stem; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) || *at == '-' ? *at : '_');
    snprintf(name, NAME_MAX, "%06" PRId64 "-%s.%" PRId32 "@%" PRId64 ".npy", export.count++, stem,
             record->site->name->slot, record->ordinal);
}

static enum outcome show_export(const struct piece *piece, struct error *error) {
    char name[NAME_MAX], path[PATH_MAX];
    if (!fits_npy(piece))
        return OUTCOME_WRONG_TYPE;
    if (!export.index)
        start_index();
    name_file(piece->record, name);
    FILE *file = create_in_folder(name, path);
    const bool ok = npy_write(file, piece->kernels, piece->view, piece->values, error);
    close_or_remove(file, path, ok);
    if (!ok)
        return OUTCOME_FAILED;
    table_row(&export.table, piece->record, (struct value[]){text_value(name)}, false);
    /* So that however the command ends, an index that is left has only whole rows. */
    if (fflush(export.index) != 0 || ferror(export.index))
        close_or_remove(export.index, export.index_path, false);
    return OUTCOME_SHOWN;
}

static void close_export(void) {
    if (export.index)
        close_or_remove(export.index, export.index_path, true);
}

const struct mode export_mode = {"export", open_export, show_export, close_export, false};
