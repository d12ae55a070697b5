/*
 * Threads stamp a record before they take the writer's lock, so a file is only nearly in order.
 * Each batch is sorted and merged with the next, which puts right what is a batch or less astray.
 */
#include "dump/v2/file_stream.h"

struct file_batch {
    struct batch batch;
    struct tfrecord_chunk chunk;
};

struct file_stream {
    struct stream stream;
    struct v2_decoder decoder;
    struct tfrecord_walker walker;
    struct pipeline pipeline;
    struct batch *current, *following;
};

static bool plan(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    struct file_stream *file = pipeline->owner;
    if (!tfrecord_walk(&file->walker, &((struct file_batch *)batch)->chunk, error))
        return false;
    batch->needs_work = true;
    pipeline->ended = file->walker.ended;
    return true;
}

/* `step` holds each entry's place meanwhile, so that the sort is stable. */
static int by_time(const void *left, const void *right) {
    const struct record *a = &((const struct entry *)left)->record;
    const struct record *b = &((const struct entry *)right)->record;
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us) : COMPARE(a->step, b->step);
}

static bool work(struct batch *batch, unsigned thread, struct error *error) {
    const struct file_stream *file = batch->pipeline->owner;
    if (!v2_decode_chunk(&file->decoder, &((struct file_batch *)batch)->chunk,
                         &file->decoder.run->source.dump->workspaces[thread], batch, error))
        return false;
    struct entry *entries = batch->entries.items;
    bool sorted = true;
    for (size_t i = 1; i < batch->entries.count; i++)
        sorted &= entries[i - 1].record.time_us <= entries[i].record.time_us;
    if (sorted)
        return true;
    for (size_t i = 0; i < batch->entries.count; i++)
        entries[i].record.step = (int64_t)i;
    ARRAY_SORT(batch->entries, by_time);
    return true;
}

static void release_batch(struct batch *batch) {
    tfrecord_chunk_release(&((struct file_batch *)batch)->chunk);
}

static struct entry *head_of(const struct batch *batch) {
    return batch && batch->taken < batch->entries.count ? &batch->entries.items[batch->taken]
                                                        : NULL;
}

static bool next_batch(struct file_stream *file, struct error *error) {
    do {
        if (file->current)
            pipeline_pop(&file->pipeline);
        if (!pipeline_peek(&file->pipeline, 0, &file->current, error))
            return false;
    } while (file->current && !head_of(file->current));
    if (!file->current)
        pipeline_release(&file->pipeline); /* other files may have long to go */
    return pipeline_peek(&file->pipeline, 1, &file->following, error);
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    struct file_stream *file = (struct file_stream *)stream;
    if (!head_of(file->current) && !next_batch(file, error))
        return false;
    *entry = head_of(file->current);
    if (!*entry)
        return true;
    struct entry *rival = head_of(file->following);
    /* A problem has no time of its own, so it waits for its batch's turn. */
    if (rival && rival->record.time_us < (*entry)->record.time_us && rival->kind != ENTRY_PROBLEM) {
        *entry = rival;
        file->following->taken++;
    } else {
        file->current->taken++;
    }
    return true;
}

static void close_stream(struct stream *stream) {
    pipeline_release(&((struct file_stream *)stream)->pipeline);
    free(stream);
}

static struct stream *read_file(const struct v2_decoder *decoder, uint32_t member,
                                struct error *error) {
    static const struct pipeline_ops ops = {sizeof(struct file_batch), plan, work, release_batch};
    const struct v2_run *run = decoder->run;
    const struct dump *dump = run->source.dump;
    struct file_stream *file = malloc(sizeof *file);
    if (!file) {
        out_of_memory(error);
        return NULL;
    }
    *file = (struct file_stream){
        .stream = {next_entry, close_stream},
        .decoder = *decoder,
        .walker = {.store = dump->store,
                   .crc32c = dump->crc32c,
                   .member = member,
                   .chunk_size = run->chunk_size},
        .pipeline = {.ops = &ops,
                     .pool = dump->pool,
                     .owner = file,
                     .most_batches = run->most_batches},
    };
    return &file->stream;
}

struct stream *v2_read_files(const struct v2_run *run, enum v2_file file,
                             const struct request *request, struct error *error) {
    struct stream_list list = {0};
    for (uint32_t set = 0; set < run->sets.count; set++) {
        const struct v2_decoder decoder = {run, request, set, file};
        const uint32_t member = run->sets.items[set]->members[file];
        if (member != NO_MEMBER &&
            !stream_list_add(&list, read_file(&decoder, member, error), error)) {
            stream_list_release(&list);
            return NULL;
        }
    }
    return stream_list_merge(&list, error);
}
