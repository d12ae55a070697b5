#include "pack/writer.h"

#include <fcntl.h>
#include <zstd.h>

#include "base/file.h"
#include "dump/pipeline.h"
#include "pack/framer.h"
#include "pack/trailer.h"

/* Of the frames that are planned and not yet written. Each takes up to twice its size. */
enum { MOST_BYTES_IN_FLIGHT = 128 << 20, WRITE_BACK_SIZE = 8 << 20, LARGEST_WINDOW_LOG = 26 };

struct frame_batch {
    struct batch batch;
    struct frame_recipe recipe;
    uint8_t *packed;
    size_t packed_size;
    uint32_t checksum;
    bool has_failed;
    struct error fault;
};

struct writer {
    struct pack_plan *plan;
    struct pack_output *output;
    struct framer framer;
    ZSTD_CCtx **contexts; /* by thread */
    struct index_bytes seek_entries;
    size_t in_flight;
    uint64_t written_back;
};

/* An empty batch lets the pipeline wait, and changes no frame. */
static bool plan_frame(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    (void)error; /* the framer has the same */
    struct writer *writer = pipeline->owner;
    struct frame_recipe *recipe = &((struct frame_batch *)batch)->recipe;
    recipe->size = 0;
    if (writer->in_flight < MOST_BYTES_IN_FLIGHT &&
        !framer_next(&writer->framer, recipe, &batch->arena))
        return false;
    writer->in_flight += recipe->size;
    batch->needs_work = recipe->size > 0;
    pipeline->ended = writer->framer.has_ended;
    return true;
}

static bool fill_frame(const struct store *store, struct member_reader *reader,
                       const struct frame_recipe *recipe, uint8_t *input, struct error *error) {
    for (size_t i = 0; i < recipe->chunks.count; i++) {
        const struct chunk *chunk = &recipe->chunks.items[i];
        if (chunk->literal) {
            memcpy(input, chunk->literal, chunk->size);
        } else if (!member_open(reader, chunk->member, error) ||
                   !member_read(reader, (struct span){chunk->offset, chunk->size}, input, error)) {
            struct arena arena = {0};
            const char *path = store_member_path(store, chunk->member, &arena, error);
            error_prefix(error, path ? path : store->prefix);
            arena_release(&arena);
            return false;
        }
        input += chunk->size;
    }
    return true;
}

/* Readers are sent to a payload's first copy, so that they can stop decoding there. */
static void join_twins(const struct frame_recipe *recipe, const uint8_t *input) {
    for (size_t i = 0; i < recipe->twins.count; i++) {
        const struct twin *twin = &recipe->twins.items[i];
        if (!memcmp(input + (twin->piece->address - recipe->address),
                    input + (twin->first_address - recipe->address), twin->piece->size))
            twin->piece->twin_address = twin->first_address;
    }
}

static bool compress_frame(const struct writer *writer, ZSTD_CCtx *context, const uint8_t *input,
                           struct frame_batch *frame) {
    const struct frame_recipe *recipe = &frame->recipe;
    const size_t skip = recipe->is_excerpt ? SKIPPABLE_HEADER : 0,
                 room = ZSTD_compressBound(recipe->size);
    frame->packed = malloc(skip + room);
    if (!frame->packed)
        return out_of_memory(&frame->fault);
    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, writer->output->level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    if (recipe->has_repeats) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
        ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, LARGEST_WINDOW_LOG);
    }
    const size_t size = ZSTD_compress2(context, frame->packed + skip, room, input, recipe->size);
    if (ZSTD_isError(size))
        return FAIL(&frame->fault, FAULT_FATAL, "%s", ZSTD_getErrorName(size));
    memcpy(frame->packed, (uint32_t[]){EXCERPT_MAGIC, (uint32_t)size}, skip);
    frame->packed_size = skip + size;
    frame->checksum = writer->plan->dump->crc32c(0, frame->packed, frame->packed_size);
    return true;
}

static bool make_frame(struct batch *batch, unsigned thread, struct error *error) {
    const struct writer *writer = batch->pipeline->owner;
    const struct dump *dump = writer->plan->dump;
    struct frame_batch *frame = (struct frame_batch *)batch;
    ZSTD_CCtx **context = &writer->contexts[thread];
    if (!*context)
        *context = ZSTD_createCCtx();
    uint8_t *input = malloc(frame->recipe.size);
    const bool ok = (*context && input) || out_of_memory(error);
    frame->has_failed = !ok || !fill_frame(dump->store, &dump->workspaces[thread].reader,
                                           &frame->recipe, input, &frame->fault);
    if (!frame->has_failed) {
        join_twins(&frame->recipe, input);
        frame->has_failed = !compress_frame(writer, *context, input, frame);
    }
    free(input);
    return ok;
}

static void release_frame(struct batch *batch) {
    struct frame_batch *frame = (struct frame_batch *)batch;
    free(frame->recipe.chunks.items);
    free(frame->recipe.twins.items);
    free(frame->packed);
}

/* The disk starts on each stretch at once, so that little is left for the sync at the end. */
static bool emit(struct writer *writer, const void *bytes, size_t size, struct error *error) {
    struct pack_output *output = writer->output;
    if (!file_write(output->file, bytes, size, error)) {
        error_prefix(error, output->name);
        return false;
    }
    output->size += size;
    if (output->size - writer->written_back >= WRITE_BACK_SIZE) {
        sync_file_range(output->file, (off_t)writer->written_back, 0, SYNC_FILE_RANGE_WRITE);
        writer->written_back = output->size;
    }
    return true;
}

static bool write_frame(struct writer *writer, struct frame_batch *frame, struct error *error) {
    const struct frame_recipe *recipe = &frame->recipe;
    if (!recipe->size)
        return true;
    if (frame->has_failed) {
        *error = frame->fault;
        return false;
    }
    const struct packed_frame indexed = {frame->checksum, recipe->is_excerpt ? recipe->size : 0};
    const bool ok = emit(writer, frame->packed, frame->packed_size, error) &&
                    ARRAY_PUSH(writer->plan->index.frames, indexed, error) &&
                    add_seek_entry(&writer->seek_entries, frame->packed_size,
                                   recipe->is_excerpt ? 0 : recipe->size, error);
    free(frame->packed);
    frame->packed = NULL;
    writer->in_flight -= recipe->size;
    if (writer->output->on_progress)
        writer->output->on_progress(MIN(recipe->address + recipe->size, writer->framer.total_size),
                                    writer->framer.total_size);
    return ok;
}

static bool write_frames(struct writer *writer, struct error *error) {
    static const struct pipeline_ops ops = {sizeof(struct frame_batch), plan_frame, make_frame,
                                            release_frame};
    const struct dump *dump = writer->plan->dump;
    struct pipeline pipeline = {.ops = &ops,
                                .pool = dump->pool,
                                .owner = writer,
                                .most_batches = 8 * (size_t)dump->threads};
    struct batch *batch;
    bool ok;
    while ((ok = pipeline_peek(&pipeline, 0, &batch, error)) && batch &&
           (ok = write_frame(writer, (struct frame_batch *)batch, error)))
        pipeline_pop(&pipeline);
    pipeline_release(&pipeline);
    return ok;
}

bool pack_write(struct pack_plan *plan, struct pack_output *output, struct error *error) {
    const unsigned threads = plan->dump->threads;
    struct writer writer = {
        .plan = plan, .output = output, .contexts = calloc(threads, sizeof(ZSTD_CCtx *))};
    struct index_bytes trailer = {0};
    const bool ok = framer_open(&writer.framer, plan, error) &&
                    (writer.contexts || out_of_memory(error)) && write_frames(&writer, error) &&
                    make_trailer(plan, &writer.seek_entries, &trailer, error) &&
                    emit(&writer, trailer.list.items, trailer.list.count, error);
    for (unsigned i = 0; writer.contexts && i < threads; i++)
        ZSTD_freeCCtx(writer.contexts[i]);
    free(writer.contexts);
    free(writer.seek_entries.list.items);
    free(trailer.list.items);
    framer_close(&writer.framer);
    return ok;
}
