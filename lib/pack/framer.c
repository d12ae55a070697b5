#include "pack/framer.h"

#include "store/decoder.h"

/*
 * A frame is what a reader must decode, and what a flipped bit loses, so a small dump has small
 * ones. Larger than these gain little. Only a run of like files fills the largest.
 */
enum {
    LEAST_TARGET = 32 << 10,
    MOST_TARGET = 1 << 20,
    LEAST_FRAMES = 16,
    SPLIT_SIZE = 4 << 20,
    MOST_FRAMING = 16 << 10
};

static const uint8_t zeros[TAR_END_SIZE];

bool framer_open(struct framer *framer, struct pack_plan *plan, struct error *error) {
    *framer = (struct framer){.plan = plan, .home = IN_TAR};
    for (size_t i = 0; i < plan->files.count; i++)
        framer->total_size += TAR_BLOCK + plan->files.items[i]->size;
    framer->target = MIN(MAX(framer->total_size / LEAST_FRAMES, LEAST_TARGET), MOST_TARGET);
    return tar_headers_open(&framer->headers, error);
}

static bool add_chunk(struct framer *framer, struct frame_recipe *recipe, struct chunk chunk) {
    recipe->size += chunk.size;
    framer->address += chunk.size;
    return !chunk.size || ARRAY_PUSH(recipe->chunks, chunk, framer->headers.error);
}

static bool add_header(struct framer *framer, struct frame_recipe *recipe, struct arena *arena,
                       const char *path, const struct planned_file *file) {
    struct tar_headers *headers = &framer->headers;
    if (!tar_headers_make(headers, path, !file, file ? file->size : 0))
        return false;
    const struct chunk header = {.literal =
                                     (uint8_t *)arena_copy(arena, headers->bytes.items,
                                                           headers->bytes.count, headers->error),
                                 .size = headers->bytes.count};
    return header.literal && add_chunk(framer, recipe, header);
}

static bool repeats_last(const struct framer *framer) {
    struct planned_file *const *files = framer->plan->files.items + framer->file;
    return framer->file && files[-1]->leader == files[0]->leader;
}

static bool is_in_group(const struct framer *framer) {
    struct planned_file *const *files = framer->plan->files.items + framer->file;
    return repeats_last(framer) ||
           (framer->file + 1 < framer->plan->files.count && files[1]->leader == files[0]);
}

static bool needs_new_frame(const struct framer *framer, const struct frame_recipe *recipe) {
    struct planned_file *const *files = framer->plan->files.items + framer->file;
    if (!recipe->size || framer->home == IN_EXCERPTS)
        return recipe->size >= framer->target;
    if (repeats_last(framer))
        return recipe->size + files[0]->size + MOST_FRAMING > LARGEST_FRAME;
    return recipe->size >= framer->target || files[0]->size >= framer->target ||
           files[-1]->rank != files[0]->rank;
}

static bool start_file(struct framer *framer, struct frame_recipe *recipe, struct arena *arena,
                       struct planned_file *file) {
    const bool repeats = recipe->size && repeats_last(framer);
    framer->is_in_file = true;
    framer->piece = framer->piece_done = 0;
    if (framer->home != IN_TAR || file->rank == RANK_GHOST)
        return true;
    char path[PATH_MAX];
    if (!add_header(framer, recipe, arena, path_join(path, file->path), file))
        return false;
    file->address = framer->address;
    recipe->has_repeats |= repeats;
    if (!repeats)
        framer->first_alike = file;
    if (!repeats || file->rank != RANK_LARGE_RECORDS)
        return true;
    /* Such a file is its head, its payload, and perhaps a tail. */
    const struct piece *first = &framer->first_alike->pieces[1];
    const struct twin twin = {&file->pieces[1], first->address};
    return first->size != twin.piece->size ||
           ARRAY_PUSH(recipe->twins, twin, framer->headers.error);
}

/* Until the file ends, or the frame must. */
static bool add_pieces(struct framer *framer, struct frame_recipe *recipe,
                       const struct planned_file *file) {
    const size_t limit = framer->home == IN_TAR && is_in_group(framer)
                             ? LARGEST_FRAME
                             : MIN(4 * framer->target, SPLIT_SIZE);
    for (; framer->piece < file->piece_count; framer->piece++, framer->piece_done = 0) {
        struct piece *piece = &file->pieces[framer->piece];
        const uint64_t done = framer->piece_done;
        if (!(piece->homes & framer->home))
            continue;
        if (recipe->size >= limit)
            return true;
        if (!done)
            piece->address = framer->address;
        const struct chunk chunk = {piece->literal ? piece->literal + done : NULL, file->member,
                                    piece->offset + done,
                                    MIN(piece->size - done, limit - recipe->size)};
        framer->piece_done += chunk.size;
        if (!add_chunk(framer, recipe, chunk))
            return false;
        if (framer->piece_done < piece->size)
            return true;
    }
    framer->is_in_file = false;
    framer->file++;
    const size_t padding = framer->home == IN_TAR ? -file->size % TAR_BLOCK : 0;
    return add_chunk(framer, recipe, (struct chunk){.literal = zeros, .size = padding});
}

/* The empty folders follow the files. Returns with `home` unchanged if the frame is full first. */
static bool end_tar(struct framer *framer, struct frame_recipe *recipe, struct arena *arena) {
    const struct pack_index *index = &framer->plan->index;
    for (; framer->folder < index->empty_folders.count; framer->folder++) {
        if (recipe->size >= MOST_TARGET)
            return true;
        if (!add_header(framer, recipe, arena, index->empty_folders.items[framer->folder], NULL))
            return false;
    }
    framer->home = IN_EXCERPTS;
    framer->file = 0;
    return add_chunk(framer, recipe, (struct chunk){.literal = zeros, .size = TAR_END_SIZE});
}

bool framer_next(struct framer *framer, struct frame_recipe *recipe, struct arena *arena) {
    recipe->chunks.count = recipe->twins.count = recipe->size = 0;
    recipe->address = framer->address;
    recipe->is_excerpt = framer->home == IN_EXCERPTS;
    recipe->has_repeats = false;
    while (framer->file < framer->plan->files.count) {
        struct planned_file *file = framer->plan->files.items[framer->file];
        if (!framer->is_in_file && needs_new_frame(framer, recipe))
            return true;
        if ((!framer->is_in_file && !start_file(framer, recipe, arena, file)) ||
            !add_pieces(framer, recipe, file))
            return false;
        if (framer->is_in_file)
            return true;
    }
    framer->has_ended = framer->home == IN_EXCERPTS;
    return framer->has_ended || end_tar(framer, recipe, arena);
}

void framer_close(struct framer *framer) {
    tar_headers_close(&framer->headers);
}
