#include "dump/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_window.h"
#include "base/folders.h"
#include "tensor/tensor.h"

enum { MOST_BYTES_WAITING = 64 << 20 };

struct kept_file {
    struct kept_file *next;
    int64_t step;
    size_t size;
    bool is_written;
    char path[]; /* and after its NUL the bytes, if it had to wait */
};

static bool fail_in_root(const struct outlet *outlet, struct error *error) {
    error_prefix(error, outlet->root);
    error->fault = FAULT_FATAL;
    return false;
}

static bool check_empty(const char *root, struct error *error) {
    bool is_empty;
    return folder_is_empty(root, &is_empty, error) &&
           (is_empty ||
            FAIL(error, FAULT_FATAL, "it is not empty; remove it, or name a new folder"));
}

bool outlet_open(struct outlet *outlet, struct error *error) {
    outlet->step = UNKNOWN;
    outlet->folder = make_folder(outlet->root, &outlet->made_from)
                         ? open(outlet->root, O_PATH | O_DIRECTORY | O_CLOEXEC)
                         : -1;
    return ((outlet->folder >= 0 || file_fail(error)) && check_empty(outlet->root, error)) ||
           fail_in_root(outlet, error);
}

static bool write_file(const struct outlet *outlet, char *path, const struct file_pieces *pieces,
                       struct error *error) {
    enum { NEW = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC };
    size_t made_from = 0;
    int file = openat(outlet->folder, path, NEW, 0666);
    if (file < 0 && errno == ENOENT) {
        errno = make_parents(outlet->folder, path, &made_from);
        file = errno ? -1 : openat(outlet->folder, path, NEW, 0666);
    }
    if (file < 0)
        return file_fail(error) || fail_in_root(outlet, error);
    const bool ok = file_write(file, pieces->head, pieces->head_size, error) &&
                    file_write(file, pieces->rest, pieces->rest_size, error);
    if ((close(file) == 0 || file_fail(error)) && ok)
        return true;
    unlinkat(outlet->folder, path, 0);
    remove_parents(outlet->folder, path, made_from);
    return fail_in_root(outlet, error);
}

bool outlet_flush(struct outlet *outlet, struct error *error) {
    struct kept_file *file = outlet->writes_through ? NULL : outlet->oldest;
    outlet->writes_through = true;
    for (; file; file = file->next) {
        const struct file_pieces pieces = {strchr(file->path, '\0') + 1, .head_size = file->size};
        file->is_written = write_file(outlet, file->path, &pieces, error);
        if (!file->is_written)
            return false;
    }
    return true;
}

static bool keep_file(struct outlet *outlet, const char *path, const struct file_pieces *pieces,
                      bool is_written, struct error *error) {
    const size_t size = pieces->head_size + pieces->rest_size;
    struct kept_file *file = malloc(sizeof *file + strlen(path) + 1 + (is_written ? 0 : size));
    if (!file)
        return out_of_memory(error);
    *file = (struct kept_file){NULL, outlet->step, size, is_written};
    char *bytes = stpcpy(file->path, path) + 1;
    if (!is_written)
        memcpy(bytes, pieces->head, pieces->head_size);
    if (!is_written && pieces->rest_size)
        memcpy(bytes + pieces->head_size, pieces->rest, pieces->rest_size);
    *(outlet->oldest ? &outlet->newest->next : &outlet->oldest) = file;
    outlet->newest = file;
    return true;
}

bool outlet_has_room(struct outlet *outlet, uint64_t size, struct error *error) {
    outlet->is_full |= outlet->limit && size > outlet->limit - outlet->size;
    return !outlet->is_full ||
           FAIL(error, FAULT_FATAL, "%s: the next file would take the dump past %" PRIu64 " bytes",
                outlet->root, outlet->limit);
}

bool outlet_put(struct outlet *outlet, char *path, const struct file_pieces *pieces,
                struct error *error) {
    const uint64_t size = pieces->head_size + pieces->rest_size;
    const bool may_go = outlet->keep && outlet->step != UNKNOWN;
    if (!outlet_has_room(outlet, size, error))
        return false;
    if (may_go && outlet->size + size > MOST_BYTES_WAITING && !outlet_flush(outlet, error))
        return false;
    const bool waits = may_go && !outlet->writes_through;
    if (!waits && !write_file(outlet, path, pieces, error))
        return false;
    outlet->size += size;
    return !may_go || keep_file(outlet, path, pieces, !waits, error);
}

bool outlet_mark(const struct outlet *outlet, const char *folder, const char *name,
                 struct error *error) {
    enum { MARK = O_WRONLY | O_CREAT | O_CLOEXEC };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (!outlet->is_full)
        mkdirat(outlet->folder, folder, 0777);
    int file = openat(outlet->folder, path, MARK, 0666);
    if (file < 0 && errno == ENOENT)
        file = openat(outlet->folder, name, MARK, 0666);
    return (file >= 0 && close(file) == 0) || file_fail(error) || fail_in_root(outlet, error);
}

void outlet_start_step(struct outlet *outlet, int64_t step) {
    outlet->step = step;
    for (struct kept_file *file; (file = outlet->oldest) && step - file->step >= outlet->keep;) {
        if (file->is_written)
            unlinkat(outlet->folder, file->path, 0);
        outlet->size -= file->size;
        outlet->oldest = file->next;
        free(file);
    }
}

void outlet_withdraw(const struct outlet *outlet) {
    unmake_folder(outlet->root, outlet->made_from);
}

void outlet_close(struct outlet *outlet) {
    for (struct kept_file *file; (file = outlet->oldest);) {
        outlet->oldest = file->next;
        free(file);
    }
    if (outlet->folder >= 0)
        close(outlet->folder);
}

bool outlet_begin(struct outlet *outlet, struct outlet_file *file, struct error *error) {
    file->size = 0;
    file->is_counted = false;
    file->is_open = new_file_open(&file->made, outlet->folder, "", false, error);
    return file->is_open || fail_in_root(outlet, error);
}

bool outlet_append(struct outlet *outlet, struct outlet_file *file, struct window *window,
                   struct span span, struct error *error) {
    const uint64_t most = window_holds(window, span.offset, span.size) ? span.size : WINDOW_SIZE;
    for (uint64_t done = 0; done < span.size; done += most) {
        const size_t size = MIN(span.size - done, most);
        const uint8_t *bytes = window_at(window, span.offset + done, size, error);
        if (!bytes || !file_write(file->made.file, bytes, size, error))
            return fail_in_root(outlet, error);
        file->size += size;
    }
    return true;
}

bool outlet_amend(struct outlet *outlet, struct outlet_file *file, const void *bytes, size_t size,
                  struct error *error) {
    return ((lseek(file->made.file, 0, SEEK_SET) == 0 || file_fail(error)) &&
            file_write(file->made.file, bytes, size, error)) ||
           fail_in_root(outlet, error);
}

bool outlet_renew(struct outlet *outlet, struct outlet_file *file, struct error *error) {
    struct outlet_file copy;
    struct file_window reader;
    file_window_open(&reader, file->made.file);
    if (!outlet_begin(outlet, &copy, error) ||
        !outlet_append(outlet, &copy, &reader.window, (struct span){0, file->size}, error)) {
        outlet_end(&copy);
        return false;
    }
    outlet_end(file);
    *file = copy;
    return true;
}

static bool link_below(const struct outlet *outlet, struct outlet_file *file, char *path) {
    if (new_file_link(&file->made, path))
        return true;
    if (errno != ENOENT)
        return false;
    const int failure = make_parents(outlet->folder, path, &(size_t){0});
    errno = failure;
    return !failure && new_file_link(&file->made, path);
}

bool outlet_name(struct outlet *outlet, struct outlet_file *file, char *path, struct error *error) {
    if (!outlet_has_room(outlet, file->is_counted ? 0 : file->size, error))
        return false;
    bool ok = link_below(outlet, file, path);
    /* It has as many links as a file can have, or the user has removed all that it had. */
    if (!ok && (errno == EMLINK || errno == ENOENT)) {
        if (!outlet_has_room(outlet, file->size, error) || !outlet_renew(outlet, file, error))
            return false;
        ok = link_below(outlet, file, path);
    }
    if (!ok && (errno == EEXIST || errno == ENOTDIR || errno == ENAMETOOLONG))
        return FAIL(error, FAULT_MALFORMED, "no file can have that name: %s", strerror(errno));
    outlet->size += ok && !file->is_counted ? file->size : 0;
    file->is_counted |= ok;
    return ok || file_fail(error) || fail_in_root(outlet, error);
}

void outlet_remove(struct outlet *outlet, const char *path) {
    struct stat status;
    if (fstatat(outlet->folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        unlinkat(outlet->folder, path, 0) == 0 && status.st_nlink == 1)
        outlet->size -= MIN((uint64_t)status.st_size, outlet->size);
}

void outlet_end(struct outlet_file *file) {
    if (file->is_open)
        new_file_abandon(&file->made);
    *file = (struct outlet_file){0};
}
