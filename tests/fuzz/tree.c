#include "tree.h"

#include "base/text.h"
#include "framing.h"
#include "store/tree.h"

enum { LONGEST_PATH = 1024, UNKNOWN_FIELD = 100 };

static bool is_free(const struct tree *tree, const char *path) {
    for (size_t i = 0; i < tree->count; i++) {
        if (text_is(tree->paths[i], path))
            return false;
    }
    return true;
}

static struct bytes pad(struct bytes message, uint64_t size) {
    static const uint8_t zeros[2 * WINDOW_SIZE];
    return size ? join_bytes(
                      wrap_bytes(UNKNOWN_FIELD, (struct bytes){zeros, MIN(size, sizeof zeros)}),
                      message)
                : message;
}

static struct bytes build_file(const struct tree *tree, const char *path, struct bytes file) {
    struct encoder out = {.error = &last_error};
    uint64_t padding = 0;
    for (struct input_field field; next_field(&file, &field);) {
        switch (field.tag) {
        case BYTES_FIELD(FILE_RAW): put_raw(&out, field.bytes.data, field.bytes.size); break;
        case BYTES_FIELD(FILE_TFRECORD): frame_tfrecord(&out, pad(field.bytes, padding)); break;
        case BYTES_FIELD(FILE_TABLE): frame_table(&out, field.bytes, tree, path); break;
        case BYTES_FIELD(FILE_ZIP): frame_zip(&out, field.bytes); break;
        case BYTES_FIELD(FILE_PACK): frame_pack(&out, field.bytes); break;
        default: break;
        }
        padding = field.tag == VARINT_FIELD(FILE_PADDING) ? field.value : 0;
    }
    return take_bytes(&out);
}

const struct tree *tree_read(struct bytes input) {
    struct tree *tree = ARENA_NEW(&input_arena, struct tree, &last_error);
    EXPECT(tree);
    tree->question = find_field(input, VARINT_FIELD(TREE_QUESTION)).value;
    choose_style(find_field(input, VARINT_FIELD(TREE_STYLE)).value);
    for (struct input_field file; tree->count < MOST_FILES && next_field(&input, &file);) {
        const char *path = text_of(find_field(file.bytes, BYTES_FIELD(FILE_PATH)).bytes);
        if (file.tag != BYTES_FIELD(TREE_FILE) || strlen(path) > LONGEST_PATH ||
            !is_plain_path(path) || !is_free(tree, path))
            continue;
        tree->contents[tree->count] = build_file(tree, path, file.bytes);
        tree->paths[tree->count++] = path;
    }
    return tree;
}

struct tree_store {
    struct store store;
    const struct tree *tree;
};

static struct bytes contents_of(const struct store *store, int handle) {
    const struct tree *tree = ((const struct tree_store *)store)->tree;
    EXPECT((size_t)handle < tree->count);
    return tree->contents[handle];
}

static bool open_member(const struct store *store, uint32_t member, int *handle,
                        struct error *error) {
    (void)store, (void)error;
    *handle = (int)member;
    return true;
}

static bool read_member(const struct store *store, int handle, struct span span, uint8_t *buffer,
                        size_t *got, struct error *error) {
    (void)error;
    const struct bytes file = contents_of(store, handle);
    *got = span.offset < file.size ? MIN(span.size, file.size - span.offset) : 0;
    if (*got)
        memcpy(buffer, file.data + span.offset, *got);
    return true;
}

static bool measure_member(const struct store *store, int handle, uint64_t *size,
                           struct error *error) {
    (void)error;
    *size = contents_of(store, handle).size;
    return true;
}

static void free_nothing(struct store *store) {
    (void)store;
}

struct store *tree_store(const struct tree *tree) {
    static const struct store_ops ops = {
        .open = open_member, .read = read_member, .size = measure_member, .free = free_nothing};
    struct store *store = store_new(&ops, sizeof(struct tree_store), &last_error);
    struct split_path files[MOST_FILES];
    for (size_t i = 0; i < tree->count; i++) {
        char folder[PATH_MAX];
        files[i] = path_cut(folder, tree->paths[i]);
        files[i].folder = format_text("%s", folder);
    }
    EXPECT(store && store_add_tree(store, files, tree->count, NULL, 0, &last_error));
    ((struct tree_store *)store)->tree = tree;
    return store;
}

const char *tree_write(const struct tree *tree, const char *folder) {
    for (size_t i = 0; i < tree->count; i++)
        write_file(format_text("%s/%s", folder, tree->paths[i]), tree->contents[i]);
    const bool is_one_file = tree->count == 1 && !strchr(*tree->paths, '/');
    return is_one_file ? format_text("%s/%s", folder, *tree->paths) : folder;
}
