/* Packs with their index, and plain archives. */
#include <bzlib.h>
#include <fcntl.h>
#include <lzma.h>
#include <unistd.h>

#include "../framing.h"
#include "../questions.h"
#include "../seeds.h"
#include "pack/writer.h"
#include "store/pack.h"

static void read_archive(struct bytes input) {
    const struct tree *tree = tree_read(input);
    ask_path(tree_write(tree, scratch_folder()), tree->question);
}

/* Returns its tar. */
static struct bytes add_pack_seeds(const char *path) {
    struct encoder parts = {.error = &last_error}, tar = {.error = &last_error};
    struct decoded_frame *held = NULL;
    struct index_bytes index = {0};
    struct pack *pack;
    EXPECT(pack_open(open(path, O_RDONLY | O_CLOEXEC), &pack, &last_error) == PACK_WHOLE);
    for (size_t i = 0; i < pack->frames.slots.count; i++) {
        const struct frame_slot *slot = &pack->frames.slots.items[i];
        uint8_t *data = arena_array(&input_arena, slot->range.size, 1, &last_error);
        EXPECT(data && frames_read(&pack->frames, &held, slot->range, data, &last_error));
        put_field(&parts, slot->skip ? PACK_EXCERPT : PACK_TAR_FRAME,
                  (struct bytes){data, slot->range.size});
        put_raw(&tar, data, slot->skip ? 0 : slot->range.size);
    }
    EXPECT(pack_index_write(&pack->index, &index, &last_error));
    put_field(&parts, PACK_INDEX, (struct bytes){index.list.items, index.list.count});
    add_tree_seeds(tree_of_file("a.tar.zst", FILE_PACK, take_bytes(&parts)), QUESTION_COUNT);
    add_tree_seeds(tree_of_file("a.tar.zst", FILE_RAW, read_file(path)), ASK_WHY);
    free(index.list.items);
    frames_let_go(&pack->frames, &held);
    pack_close(pack);
    return take_bytes(&tar);
}

static void refuse_problem(void *context, const struct problem *problem) {
    (void)context;
    fail_at(problem->file, 0, problem->message);
}

/* `upstream` and `step` may be NULL. */
static struct bytes add_seeds_of_dump(const char *name, const char *upstream, const char *step) {
    const char *path = format_text("%s/pack", scratch_folder());
    struct selection selection = {0};
    struct targets targets = {0};
    EXPECT(!upstream || targets_add(&targets, upstream, &last_error));
    EXPECT(!step || selection_add_steps(&selection, step, &last_error));
    const struct pack_request request = {&selection,
                                         .upstream = upstream ? &targets : NULL,
                                         .depth = UNKNOWN,
                                         .strips_source = upstream,
                                         .report = refuse_problem,
                                         .lose = refuse_problem};
    struct pack_plan plan = {.dump = dump_open(*data_paths(name), 1, &last_error),
                             .request = &request};
    struct pack_output output = {creat(path, 0666), path, .level = DEFAULT_LEVEL};
    EXPECT(plan.dump && pack_plan_make(&plan, &last_error) &&
           pack_write(&plan, &output, &last_error));
    close(output.file);
    struct dump *dump = plan.dump;
    pack_plan_release(&plan);
    dump_close(dump);
    targets_release(&targets);
    selection_release(&selection);
    return add_pack_seeds(path);
}

static void add_tar_seeds(struct bytes tar) {
    char *bzip2 = text_of(tar);
    uint8_t *xz = (uint8_t *)text_of(tar);
    unsigned bzip2_size = (unsigned)tar.size;
    size_t xz_size = 0;
    EXPECT(BZ2_bzBuffToBuffCompress(bzip2, &bzip2_size, text_of(tar), bzip2_size, 1, 0, 0) ==
           BZ_OK);
    EXPECT(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, tar.data, tar.size, xz, &xz_size,
                                   tar.size) == LZMA_OK);
    const struct bytes forms[] = {
        tar, deflate_bytes(tar, 31), {(uint8_t *)bzip2, bzip2_size}, {xz, xz_size}};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        add_tree_seeds(tree_of_file("a.tar", FILE_RAW, forms[i]), ASK_WHY);
}

static void seed_pack(void) {
    for (const char *const *path = data_paths("packs/*/*.tar.zst"); *path; path++)
        add_pack_seeds(*path);
    add_tar_seeds(add_seeds_of_dump("v1/chain", NULL, NULL));
    add_seeds_of_dump("v1/chain", "entropy/terms:0@0", NULL);
    add_seeds_of_dump("v1/one-root", NULL, "1");
    add_seeds_of_dump("v2/filter-ops", NULL, NULL);
    add_seeds_of_dump("v2/frozen", NULL, "1");
    add_seeds_of_dump("v2/full-tensor", "truediv:0@2", NULL);
    add_seeds_of_dump("v2/curt-health", NULL, "2");
    for (const char *const *path = data_paths("sources/numpy/few*.npz"); *path; path++)
        add_tree_seeds(tree_of_file("a.zip", FILE_RAW, read_file(*path)), 1);
}

const struct fuzz_target pack_target = {"pack", read_archive, seed_pack};
