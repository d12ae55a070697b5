#include "store/path.h"

static bool is_part(const char *start, const char *end, const char *name) {
    return (size_t)(end - start) == strlen(name) && memcmp(start, name, strlen(name)) == 0;
}

bool is_plain_path(const char *path) {
    for (const char *part = path;; part++) {
        const char *end = strchrnul(part, '/');
        if (end == part || is_part(part, end, ".") || is_part(part, end, ".."))
            return false;
        if (!*end)
            return end - path < PATH_MAX;
        part = end;
    }
}

void tidy_path(char *path) {
    char *kept = path;
    for (const char *part = path, *end; *part; part = end + (*end == '/')) {
        end = strchrnul(part, '/');
        if (end == part || is_part(part, end, "."))
            continue;
        if (kept != path)
            *kept++ = '/';
        memmove(kept, part, (size_t)(end - part));
        kept += end - part;
    }
    *kept = '\0';
}

struct split_path path_cut(char folder[static PATH_MAX], const char *path) {
    const char *slash = strrchr(path, '/');
    *(char *)mempcpy(folder, path, slash ? (size_t)(slash - path) : 0) = '\0';
    return (struct split_path){folder, slash ? slash + 1 : path};
}

bool path_split(const char *path, struct split_path *split, struct map *folders,
                struct arena *arena, struct error *error) {
    char text[PATH_MAX];
    split->name = path_cut(text, path).name;
    split->folder = map_get_text(folders, text);
    if (split->folder)
        return true;
    char *folder = arena_string(arena, text, error);
    split->folder = folder;
    return folder && map_put_text(folders, folder, folder, error);
}

size_t path_length(struct split_path split) {
    return strlen(split.folder) + (*split.folder != 0) + strlen(split.name);
}

char *path_join(char text[static PATH_MAX], struct split_path split) {
    *text = '\0';
    if (path_length(split) < PATH_MAX)
        stpcpy(stpcpy(stpcpy(text, split.folder), *split.folder ? "/" : ""), split.name);
    return text;
}

int compare_split_paths(struct split_path a, struct split_path b) {
    const int order = a.folder == b.folder ? 0 : strcmp(a.folder, b.folder);
    return order ? order : strcmp(a.name, b.name);
}
