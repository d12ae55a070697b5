#include "dump/v2/events.h"

#include "base/unpack.h"
#include "dump/follow.h"
#include "dump/payload.h"

enum { MAX_UNPACKED_SIZE = 64 << 20 };

static bool unpack(const struct v2_visitor *visitor, struct window *window,
                   const struct tfrecord *record, struct error *error) {
    if (record->data.size > MAX_UNPACKED_SIZE)
        return FAIL(error, FAULT_MALFORMED, "it is larger than %d MiB", MAX_UNPACKED_SIZE >> 20);
    struct arena arena = {0};
    uint8_t *copy = record->bytes ? NULL : arena_array(&arena, 1, record->data.size, error);
    bool ok = record->bytes || (copy && window_copy(window, record->data, copy, error));
    if (ok) {
        const Pb__Event *event =
            unpack_message(&pb__event__descriptor, copy ? copy : record->bytes, record->data.size,
                           "not a DebugEvent", &arena, error);
        ok = event && visitor->unpacked(visitor->context, event, error);
    }
    arena_release(&arena);
    return ok;
}

static bool visit(struct dump *dump, uint32_t member, const struct tfrecord *record, int64_t index,
                  const struct v2_visitor *visitor, struct error *error) {
    struct member_reader *reader = &dump->workspaces->reader;
    struct window in_place;
    struct window *window = record->bytes ? &in_place : &reader->window;
    if (record->bytes ? !tfrecord_open_in_place(record, dump->crc32c, window, error)
                      : !member_open(reader, member, error) ||
                            !payload_verify(dump->crc32c, reader, record->data, error))
        return false;
    if (visitor->unpacked)
        return unpack(visitor, window, record, error);
    return visitor->in_place(visitor->context, wire_over(window, record->data, error), index);
}

static bool visit_chunk(struct dump *dump, uint32_t member, const struct tfrecord_chunk *chunk,
                        const struct v2_visitor *visitor, bool *damaged, struct error *error) {
    for (size_t i = 0; i < chunk->records.count; i++) {
        const int64_t index = chunk->first_index + (int64_t)i;
        if (visit(dump, member, &chunk->records.items[i], index, visitor, error))
            continue;
        *damaged = true;
        tfrecord_name_in_error(&chunk->records.items[i], index, error);
        if (!dump_add_problem(dump, dump_damage(dump, member, &dump->arena, error), error))
            return false;
    }
    *damaged |= chunk->damaged;
    return !chunk->damaged ||
           dump_add_problem(dump, dump_chunk_damage(dump, member, chunk, &dump->arena, error),
                            error);
}

bool v2_visit_events(struct dump *dump, struct v2_set *set, enum v2_file file,
                     const struct v2_visitor *visitor, bool *damaged, struct error *error) {
    const uint32_t member = set->members[file];
    struct v2_cursor *cursor = &set->cursors[file];
    if (dump->following && cursor->size <= (dump_may_grow(dump) ? cursor->end : cursor->offset))
        return true;
    cursor->end = cursor->size;
    if (member == NO_MEMBER) {
        *damaged = true;
        return true;
    }
    struct tfrecord_walker walker = {.store = dump->store,
                                     .crc32c = dump->crc32c,
                                     .member = member,
                                     .chunk_size = 64 << 10,
                                     .offset = cursor->offset,
                                     .index = cursor->index,
                                     .may_grow = dump_may_grow(dump)};
    struct tfrecord_chunk *chunk = &dump->workspaces->chunk;
    bool ok = true;
    while (ok && !walker.ended)
        ok = tfrecord_walk(&walker, chunk, error) &&
             visit_chunk(dump, member, chunk, visitor, damaged, error);
    cursor->offset = walker.offset;
    cursor->index = walker.index;
    return ok;
}
