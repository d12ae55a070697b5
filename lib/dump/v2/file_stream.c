/*
 * Each job takes its turn to read a chunk, and decodes it while it is in that core's cache.
 *
 * Writers stamp a record before they take their lock, so a file is only nearly in order. Each
 * batch is sorted and merged with the next, which puts right what is a batch or less astray.
 */
#include "dump/v2/file_stream.h"

#include "base/turnstile.h"
#include "dump/follow.h"

struct file_batch {
    struct v2_batch decoded;
    size_t ticket;
};

struct file_stream {
    struct stream stream;
    struct v2_decoder decoder;
    struct pipeline pipeline;
    struct v2_batch *current, *following;
    struct entry healthy;
    struct turnstile turnstile; /* guards the walker, and closes at the end of the file */
    struct tfrecord_walker walker;
    struct v2_cursor *cursor; /* to be moved on; may be NULL */
};

static bool plan(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    (void)error;
    struct file_stream *file = pipeline->owner;
    struct file_batch *planned = (struct file_batch *)batch;
    planned->ticket = pipeline->planned;
    planned->decoded.marks.count = 0;
    pipeline->ended = file->turnstile.closed;
    batch->needs_work = !pipeline->ended;
    return true;
}

static int by_time(const void *left, const void *right) {
    const struct v2_mark *a = left, *b = right;
    if (a->time_us != b->time_us)
        return COMPARE(a->time_us, b->time_us);
    return a->record != b->record ? COMPARE(a->record, b->record) : COMPARE(a->entry, b->entry);
}

static bool work(struct batch *batch, unsigned thread, struct error *error) {
    struct file_stream *file = batch->pipeline->owner;
    struct workspace *workspace = &file->decoder.run->source.dump->workspaces[thread];
    struct v2_batch *decoded = (struct v2_batch *)batch;
    if (!turnstile_enter(&file->turnstile, ((struct file_batch *)batch)->ticket))
        return true;
    const bool walked = tfrecord_walk(&file->walker, &workspace->chunk, error);
    if (!walked || file->walker.ended)
        turnstile_close(&file->turnstile);
    turnstile_leave(&file->turnstile);
    if (!walked || !v2_decode_chunk(&file->decoder, workspace, decoded, error))
        return false;
    bool sorted = true;
    for (size_t i = 1; i < decoded->marks.count; i++)
        sorted &= decoded->marks.items[i - 1].time_us <= decoded->marks.items[i].time_us;
    if (!sorted)
        ARRAY_SORT(decoded->marks, by_time);
    return true;
}

static void release_batch(struct batch *batch) {
    free(((struct v2_batch *)batch)->marks.items);
}

static const struct v2_mark *head_of(const struct v2_batch *decoded) {
    return decoded && decoded->batch.taken < decoded->marks.count
               ? &decoded->marks.items[decoded->batch.taken]
               : NULL;
}

static bool peek(struct file_stream *file, size_t ahead, struct v2_batch **decoded,
                 struct error *error) {
    struct batch *batch;
    if (!pipeline_peek(&file->pipeline, ahead, &batch, error))
        return false;
    *decoded = (struct v2_batch *)batch;
    return true;
}

static bool next_batch(struct file_stream *file, struct error *error) {
    do {
        if (file->current)
            pipeline_pop(&file->pipeline);
        if (!peek(file, 0, &file->current, error))
            return false;
    } while (file->current && !head_of(file->current));
    if (!file->current)
        pipeline_release(&file->pipeline); /* other files may have long to go */
    return peek(file, 1, &file->following, error);
}

static struct entry *take(struct file_stream *file, struct v2_batch *decoded) {
    const struct v2_mark *mark = &decoded->marks.items[decoded->batch.taken++];
    if (mark->entry != NO_ENTRY)
        return &decoded->batch.entries.items[mark->entry];
    file->healthy.record.site = mark->site;
    file->healthy.record.time_us = mark->time_us;
    file->healthy.record.index = decoded->first_index + mark->record;
    file->healthy.record.locator = mark->locator;
    file->healthy.record.ordinal = UNKNOWN;
    return &file->healthy;
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    struct file_stream *file = (struct file_stream *)stream;
    if (!head_of(file->current) && !next_batch(file, error))
        return false;
    const struct v2_mark *head = head_of(file->current), *rival = head_of(file->following);
    /* A problem has no site and no time of its own, so it waits for its batch's turn. */
    const bool is_overtaken = head && rival && rival->time_us < head->time_us && rival->site;
    *entry = head ? take(file, is_overtaken ? file->following : file->current) : NULL;
    return true;
}

static void close_stream(struct stream *stream) {
    struct file_stream *file = (struct file_stream *)stream;
    turnstile_close(&file->turnstile);
    pipeline_release(&file->pipeline);
    turnstile_release(&file->turnstile);
    if (file->cursor) {
        file->cursor->offset = file->walker.offset;
        file->cursor->index = file->walker.index;
    }
    free(file);
}

static struct span span_of(const struct v2_cursor *cursor, enum v2_stretch stretch) {
    const uint64_t start = stretch == V2_NEW ? cursor->offset : 0;
    const uint64_t end = stretch == V2_OLD ? cursor->offset : cursor->end;
    return (struct span){start, MAX(start, end) - start};
}

static void confine(struct file_stream *file, struct v2_cursor *cursor, enum v2_stretch stretch) {
    const struct span span = span_of(cursor, stretch);
    file->walker.offset = span.offset;
    file->walker.end = span.offset + span.size;
    file->walker.may_grow = dump_may_grow(file->decoder.run->source.dump);
    if (stretch == V2_NEW) {
        file->walker.index = cursor->index;
        file->cursor = cursor;
    }
}

static struct stream *read_file(const struct v2_decoder *decoder, enum v2_stretch stretch,
                                struct error *error) {
    static const struct pipeline_ops ops = {sizeof(struct file_batch), plan, work, release_batch};
    const struct v2_run *run = decoder->run;
    const struct dump *dump = run->source.dump;
    struct v2_set *set = run->sets.items[decoder->set];
    const uint32_t member = set->members[decoder->file];
    struct file_stream *file = malloc(sizeof *file);
    if (!file) {
        out_of_memory(error);
        return NULL;
    }
    *file = (struct file_stream){
        .stream = {next_entry, close_stream},
        .decoder = *decoder,
        .pipeline = {.ops = &ops,
                     .pool = dump->pool,
                     .owner = file,
                     .most_batches = run->most_batches},
        .healthy = {.kind = ENTRY_HEALTHY},
        .walker = {.store = dump->store,
                   .crc32c = dump->crc32c,
                   .member = member,
                   .chunk_size = run->chunk_size},
    };
    if (dump->following)
        confine(file, &set->cursors[decoder->file], stretch);
    record_init(&file->healthy.record, run->run, member);
    file->healthy.record.contents = CONTENTS_SUMMARY;
    stats_set_counts(&file->healthy.record.stats, 0, 0, 0);
    turnstile_init(&file->turnstile);
    return &file->stream;
}

struct stream *v2_read_files(const struct v2_run *run, enum v2_file file, enum v2_stretch stretch,
                             const struct request *request, struct error *error) {
    struct stream_list list = {0};
    for (uint32_t set = 0; set < run->sets.count; set++) {
        const struct v2_decoder decoder = {run, request, set, file};
        const bool is_there = run->source.dump->following
                                  ? span_of(&run->sets.items[set]->cursors[file], stretch).size > 0
                                  : run->sets.items[set]->members[file] != NO_MEMBER;
        if (is_there && !stream_list_add(&list, read_file(&decoder, stretch, error), error)) {
            stream_list_release(&list);
            return NULL;
        }
    }
    return stream_list_merge(&list, error);
}
