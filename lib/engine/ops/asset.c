#include "engine/ops/asset.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* The folder comes with the model, so it may no more be a link than the file may. */
static int open_asset(const char *assets, const char *name, struct error *error) {
    const int folder = open(assets, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    int file = -1;
    if (folder < 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        file_fail(error);
    } else if (!S_ISREG(status.st_mode)) {
        error_set(error, FAULT_FATAL, "it is a link, a folder or a special file");
    } else {
        file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file < 0)
            file_fail(error);
    }
    if (folder >= 0)
        close(folder);
    return file;
}

static bool read_whole(struct op_call *call, int file, struct cell *contents) {
    struct stat status;
    return (fstat(file, &status) == 0 || file_fail(call->error)) &&
           call_new_string(call, NULL, (size_t)status.st_size, contents) &&
           file_read(file, (struct span){0, contents->size}, contents->object + 1, call->error);
}

bool asset_read(struct op_call *call, struct ndarray *path, const char **name,
                struct cell *contents) {
    const char *assets = call->runtime->assets;
    struct cell given;
    if (!call_string(call, path, "the file's name", &given) ||
        !REQUIRE(call, strlen(cell_bytes(given)) == given.size, "the file's name has a NUL"))
        return false;
    const char *slash = strrchr(cell_bytes(given), '/');
    *name = slash ? slash + 1 : cell_bytes(given);
    if (!assets)
        return REFUSE(call, "it reads '%.300s', but only a SavedModel's assets may be read", *name);
    const int file = open_asset(assets, *name, call->error);
    const bool ok = file >= 0 && read_whole(call, file, contents);
    if (file >= 0)
        close(file);
    if (ok)
        return true;
    const struct error cause = *call->error;
    return REFUSE(call, "cannot read '%.300s' in %s: %s", *name, assets, cause.text);
}
