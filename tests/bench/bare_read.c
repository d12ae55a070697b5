/* The benchmark's yardstick: one thread reads every file under a folder once
 * and looks at none of the bytes. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 128 * 1024, EXIT_TROUBLE = 2 };

static void read_file(int parent, const char *name) {
    static char buffer[BUFFER_SIZE];

    int file = openat(parent, name, O_RDONLY);
    if (file < 0)
        err(EXIT_TROUBLE, "%s", name);
    ssize_t count;
    do
        count = read(file, buffer, sizeof buffer);
    while (count > 0);
    if (count < 0)
        err(EXIT_TROUBLE, "%s", name);
    close(file);
}

/* Costs a system call only on file systems that leave d_type unset. */
static bool is_folder(int parent, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    struct stat status;
    if (fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        err(EXIT_TROUBLE, "%s", entry->d_name);
    return S_ISDIR(status.st_mode);
}

static void read_folder(int parent, const char *name) {
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing)
        err(EXIT_TROUBLE, "%s", name);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            break;
        if (!is_folder(folder, entry))
            read_file(folder, entry->d_name);
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            read_folder(folder, entry->d_name);
    }
    if (errno != 0)
        err(EXIT_TROUBLE, "%s", name);
    closedir(listing);
}

int main(int argc, char **argv) {
    if (argc < 2)
        errx(EXIT_TROUBLE, "expected the folders to read");
    for (int i = 1; i < argc; i++)
        read_folder(AT_FDCWD, argv[i]);
    return 0;
}
