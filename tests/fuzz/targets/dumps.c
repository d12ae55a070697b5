/* The readers of dumps, checkpoints and arrays, from memory. */
#include "../framing.h"
#include "../questions.h"
#include "../seeds.h"
#include "base/text.h"
#include "dump/dump.h"

static struct dump *open_tree(const void *tree) {
    return dump_open_store("dump", tree_store(tree), 1, &last_error);
}

struct growth {
    const struct tree *tree;
    size_t round;
};

/* Each file comes in two halves, and they start in different rounds. */
static bool grow(void *context) {
    enum { ROUNDS = 4 };
    struct growth *growth = context;
    const struct tree *tree = growth->tree;
    for (size_t i = 0; i < tree->count; i++) {
        const size_t halves = growth->round + 1 - tree->contents[i].size % (ROUNDS - 1);
        if (halves == 1 || halves == 2)
            write_file(format_text("%s/%s", scratch_folder(), tree->paths[i]),
                       (struct bytes){tree->contents[i].data, tree->contents[i].size * halves / 2});
    }
    return growth->round++ <= ROUNDS;
}

static void read_tree(struct bytes input) {
    const struct tree *tree = tree_read(input);
    if (tree->question == ASK_FOLLOWED)
        follow(scratch_folder(), grow, &(struct growth){tree, 0});
    else
        ask((struct opener){open_tree, tree}, tree->question);
}

static void seed_v1(void) {
    add_data_seeds("{v1/*[!b],served/*,faults/session-*,ports/session}", QUESTION_COUNT);
}

/* Stacks are half of a dump's bytes, and most seeds can do without them. */
static struct bytes without_stacks(struct bytes tree) {
    struct encoder kept = {.error = &last_error};
    for (struct input_field file; next_field(&tree, &file);) {
        const char *path = text_of(find_field(file.bytes, BYTES_FIELD(FILE_PATH)).bytes);
        if (!ends_with(path, ".stack_frames") && !ends_with(path, ".source_files"))
            put_field(&kept, TREE_FILE, file.bytes);
    }
    return take_bytes(&kept);
}

static void seed_v2(void) {
    add_data_seeds("{v2/{filter-ops,frozen,full-tensor},notes/*/*,faults/eager-*}", QUESTION_COUNT);
    for (const char *const *path = data_paths("{v2,notes/*,faults,ports}/*"); *path; path++) {
        if (!starts_with(basename(*path), "session"))
            add_tree_seeds(without_stacks(tree_of_path(*path)), QUESTION_COUNT);
    }
}

static void seed_npy(void) {
    add_data_seeds("sources/numpy/{arrays,*.npz}", ASK_GRAPH);
    for (const char *const *path = data_paths("sources/numpy/arrays/*/*.npy"); *path; path++) {
        const struct bytes entry = join_bytes(wrap_bytes(ZIP_NAME, bytes_of_text(basename(*path))),
                                              wrap_bytes(ZIP_CONTENTS, read_file(*path)));
        const struct bytes deflated = join_bytes(entry, wrap_number(ZIP_IS_DEFLATED, 1));
        add_tree_seeds(tree_of_path(*path), 1);
        add_tree_seeds(tree_of_file("a.npz", FILE_ZIP, wrap_bytes(ZIP_ENTRY, entry)), 1);
        add_tree_seeds(tree_of_file("a.npz", FILE_ZIP, wrap_bytes(ZIP_ENTRY, deflated)), 1);
    }
}

/* Literals of one byte, and copies of four wherever there is one to make. */
static struct bytes snappy_of(struct bytes plain) {
    enum { COPIED = 4, COPY_2 = 2 };
    struct encoder out = {.error = &last_error};
    EXPECT(encode_varint(&out, plain.size));
    for (size_t at = 0; at < plain.size;) {
        const uint8_t *earlier =
            plain.size - at >= COPIED ? memmem(plain.data, at, plain.data + at, COPIED) : NULL;
        if (earlier) {
            const uint16_t distance = (uint16_t)(plain.data + at - earlier);
            put_raw(&out, (uint8_t[]){(COPIED - 1) << 2 | COPY_2}, 1);
            put_raw(&out, &distance, sizeof distance);
        } else {
            put_raw(&out, (uint8_t[]){0, plain.data[at]}, 2);
        }
        at += earlier ? COPIED : 1;
    }
    return take_bytes(&out);
}

/* Of files with one path the first counts, so this index replaces that of the folder. */
static void add_index_seed(const char *path, uint32_t field, struct bytes part) {
    const char *name = basename(path);
    add_tree_seeds(join_bytes(tree_of_file(name, field, part),
                              tree_of_path(format_text("%.*s", (int)(name - 1 - path), path))),
                   1);
}

static void seed_checkpoint(void) {
    add_data_seeds("{sources/{dtypes,session-1.14,sharded,training},runs/served/variables}",
                   ASK_GRAPH);
    for (const char *const *path = data_paths("sources/{sharded,dtypes}/*.index"); *path; path++) {
        struct encoder out = {.error = &last_error};
        frame_rows(&out, block_of_index(*path), tree_read((struct bytes){0}), "");
        const struct bytes rows = take_bytes(&out);
        const struct bytes snappy =
            join_bytes(wrap_bytes(BLOCK_RAW, snappy_of(rows)), wrap_number(BLOCK_COMPRESSION, 1));
        add_index_seed(*path, FILE_RAW, read_file(*path));
        add_index_seed(*path, FILE_TABLE, wrap_bytes(TABLE_BLOCK, wrap_bytes(BLOCK_RAW, rows)));
        add_index_seed(*path, FILE_TABLE, wrap_bytes(TABLE_BLOCK, snappy));
    }
}

const struct fuzz_target v1_target = {"v1", read_tree, seed_v1};
const struct fuzz_target v2_target = {"v2", read_tree, seed_v2};
const struct fuzz_target npy_target = {"npy", read_tree, seed_npy};
const struct fuzz_target checkpoint_target = {"checkpoint", read_tree, seed_checkpoint};
