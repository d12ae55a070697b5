#include "seeds.h"

#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/text.h"
#include "checkpoint/table.h"
#include "dump/tfrecord.h"

enum { LARGEST_SEED = 80 << 10 };

const char *seed_folder;

void add_seed(struct bytes input) {
    const uint64_t hash = hash_bytes(input.data, input.size, 0);
    if (input.size <= LARGEST_SEED)
        EXPECT(write_file(format_text("%s/%016" PRIx64, seed_folder, hash), input));
}

void add_tree_seeds(struct bytes files, unsigned question_count) {
    for (unsigned question = 0; question < question_count; question++) {
        const uint64_t style = hash_bytes(files.data, files.size, question) % STYLE_COUNT;
        add_seed(join_bytes(files, join_bytes(wrap_number(TREE_QUESTION, question),
                                              wrap_number(TREE_STYLE, style))));
    }
}

static const char *const *matches_of(const char *pattern) {
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    const char **paths = arena_array(&input_arena, found.gl_pathc + 1, sizeof *paths, &last_error);
    EXPECT(paths);
    for (size_t i = 0; i < found.gl_pathc; i++)
        paths[i] = format_text("%s", found.gl_pathv[i]);
    globfree(&found);
    return paths;
}

const char *const *data_paths(const char *pattern) {
    const char *const *paths = matches_of(format_text("tests/data/%s", pattern));
    EXPECT(*paths || FAIL(&last_error, FAULT_MISSING, "nothing is at tests/data/%s", pattern));
    return paths;
}

struct bytes block_of_index(const char *path) {
    struct store *store = store_open_file(path, &last_error);
    struct member_reader reader = {.store = store};
    struct sorted_table table = {0};
    struct encoder block = {.error = &last_error};
    EXPECT(store && member_open(&reader, 0, &last_error) &&
           sorted_table_read(&table, &reader, crc32c_for(cpu_level()), &last_error));
    for (size_t i = 0; i < table.rows.count; i++) {
        const struct table_row *row = &table.rows.items[i];
        put_field(&block, BLOCK_ROW,
                  join_bytes(wrap_bytes(ROW_KEY, (struct bytes){row->key, row->key_size}),
                             wrap_bytes(ROW_VALUE, (struct bytes){row->value, row->value_size})));
    }
    sorted_table_release(&table);
    member_reader_release(&reader);
    store_free(store);
    return take_bytes(&block);
}

/* Returns what is left after the whole records. */
static struct bytes put_tfrecords(struct encoder *parts, struct bytes file, bool is_padded) {
    enum { FRAMING = TFRECORD_HEADER + TFRECORD_FOOTER };
    while (file.size >= FRAMING && load_u64(file.data) <= file.size - FRAMING) {
        const size_t size = load_u64(file.data);
        /* Now and then, so that some records are too large to be read in place. */
        if (is_padded && !(hash_bytes(file.data, size, 0) % 8))
            EXPECT(encode_number(parts, FILE_PADDING, LARGEST_IN_PLACE));
        put_field(parts, FILE_TFRECORD, (struct bytes){file.data + TFRECORD_HEADER, size});
        file = (struct bytes){file.data + size + FRAMING, file.size - size - FRAMING};
    }
    return file;
}

static void put_file(struct encoder *tree, const char *path, const char *name) {
    struct encoder parts = {.error = &last_error};
    struct bytes rest = read_file(path);
    put_field(&parts, FILE_PATH, bytes_of_text(name));
    if (ends_with(name, ".index")) {
        put_field(&parts, FILE_TABLE, wrap_bytes(TABLE_BLOCK, block_of_index(path)));
        rest.size = 0;
    } else if (strstr(name, "events.")) {
        rest = put_tfrecords(&parts, rest, strstr(path, "full-tensor"));
    }
    if (rest.size)
        put_field(&parts, FILE_RAW, rest);
    put_field(tree, TREE_FILE, take_bytes(&parts));
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A file's name starts at `path + skip`. */
static void put_path(struct encoder *tree, const char *path, size_t skip) {
    if (!is_folder(path)) {
        put_file(tree, path, path + skip);
        return;
    }
    for (const char *const *inner = matches_of(format_text("%s/{.[!.],}*", path)); *inner; inner++)
        put_path(tree, *inner, skip);
}

struct bytes tree_of_path(const char *path) {
    struct encoder tree = {.error = &last_error};
    put_path(&tree, path, is_folder(path) ? strlen(path) + 1 : (size_t)(basename(path) - path));
    return take_bytes(&tree);
}

struct bytes tree_of_file(const char *name, uint32_t field, struct bytes part) {
    return wrap_bytes(
        TREE_FILE, join_bytes(wrap_bytes(FILE_PATH, bytes_of_text(name)), wrap_bytes(field, part)));
}

void add_data_seeds(const char *pattern, unsigned question_count) {
    for (const char *const *path = data_paths(pattern); *path; path++)
        add_tree_seeds(tree_of_path(*path), question_count);
}
