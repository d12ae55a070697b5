#include "dump/stream.h"

struct head {
    struct entry *entry;
    size_t stream;
};

struct merge {
    struct stream stream;
    struct stream_list list;
    bool started;
    size_t count;
    struct head heap[]; /* [0] is the entry that was yielded last */
};

struct call *call_copy(struct arena *arena, const struct call *call, struct error *error) {
    struct call *copy = ARENA_NEW(arena, struct call, error);
    if (!copy)
        return NULL;
    *copy = *call;
    copy->input_ids =
        (void *)arena_copy(arena, call->input_ids, call->input_count * sizeof(int64_t), error);
    copy->output_ids =
        (void *)arena_copy(arena, call->output_ids, call->output_count * sizeof(int64_t), error);
    return copy->input_ids && copy->output_ids ? copy : NULL;
}

bool stream_list_add(struct stream_list *list, struct stream *stream, struct error *error) {
    if (stream && ARRAY_PUSH(list->streams, stream, error))
        return true;
    stream_close(stream);
    return false;
}

void stream_list_release(struct stream_list *list) {
    for (size_t i = 0; i < list->streams.count; i++)
        stream_close(list->streams.items[i]);
    free(list->streams.items);
    *list = (struct stream_list){0};
}

static bool precedes(const struct head *a, const struct head *b) {
    const int order = COMPARE(a->entry->record.time_us, b->entry->record.time_us);
    return order ? order < 0 : a->stream < b->stream;
}

static void sift_down(struct merge *merge, size_t at) {
    const struct head moved = merge->heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
        if (child + 1 < merge->count && precedes(&merge->heap[child + 1], &merge->heap[child]))
            child++;
        if (!precedes(&merge->heap[child], &moved))
            break;
        merge->heap[at] = merge->heap[child];
    }
    merge->heap[at] = moved;
}

static bool advance(struct merge *merge, struct head *head, struct error *error) {
    struct stream *stream = merge->list.streams.items[head->stream];
    return stream->next(stream, &head->entry, error);
}

static bool start(struct merge *merge, struct error *error) {
    merge->started = true;
    for (size_t i = 0; i < merge->list.streams.count; i++) {
        struct head *head = &merge->heap[merge->count];
        head->stream = i;
        if (!advance(merge, head, error))
            return false;
        merge->count += head->entry != NULL;
    }
    for (size_t at = merge->count / 2; at--;)
        sift_down(merge, at);
    return true;
}

static bool next_merged(struct stream *stream, struct entry **entry, struct error *error) {
    struct merge *merge = (struct merge *)stream;
    if (!merge->started) {
        if (!start(merge, error))
            return false;
    } else if (merge->count) {
        if (!advance(merge, &merge->heap[0], error))
            return false;
        if (!merge->heap[0].entry)
            merge->heap[0] = merge->heap[--merge->count];
        sift_down(merge, 0);
    }
    *entry = merge->count ? merge->heap[0].entry : NULL;
    return true;
}

static void close_merged(struct stream *stream) {
    stream_list_release(&((struct merge *)stream)->list);
    free(stream);
}

struct stream *stream_list_merge(struct stream_list *list, struct error *error) {
    if (list->streams.count == 1) {
        list->streams.count = 0;
        struct stream *only = list->streams.items[0];
        stream_list_release(list);
        return only;
    }
    struct merge *merge = calloc(1, sizeof *merge + list->streams.count * sizeof *merge->heap);
    if (!merge) {
        stream_list_release(list);
        out_of_memory(error);
        return NULL;
    }
    merge->stream = (struct stream){next_merged, close_merged};
    merge->list = *list;
    *list = (struct stream_list){0};
    return &merge->stream;
}
