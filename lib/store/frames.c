#include "store/frames.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/file.h"

/* Room for one of the largest frames, or for the few that a step's tensors come back to. */
enum { MOST_IDLE_BYTES = 24 << 20, PAGE_BYTES = 4096 };

struct decoded_frame {
    struct frame_slot *slot;
    size_t size; /* it may be only the start of the frame */
    unsigned holders;
    struct decoded_frame *older, *newer;
    uint8_t bytes[];
};

void frames_init(struct frames *frames, int file) {
    *frames = (struct frames){.file = file, .crc32c = crc32c_for(cpu_level())};
    pthread_mutex_init(&frames->lock, NULL);
    pthread_cond_init(&frames->loaded, NULL);
}

struct frame_slot *frames_slot_at(const struct frames *frames, uint64_t address) {
    struct frame_slot *slot = frames->slots.items;
    for (size_t count = frames->slots.count; count > 1; count -= count / 2)
        slot += slot[count / 2].range.offset <= address ? count / 2 : 0;
    return slot;
}

static bool fail_as_lost(const struct frame_slot *slot, struct error *error) {
    return FAIL(error, FAULT_CHECKSUM, FRAME_LOSS " at byte %" PRIu64, slot->packed.offset);
}

static bool decompress(const struct frame_slot *slot, const uint8_t *packed,
                       struct decoded_frame *decoded, struct error *error) {
    ZSTD_inBuffer in = {packed, slot->packed.size, slot->skip};
    ZSTD_outBuffer out = {decoded->bytes, decoded->size, 0};
    if (ZSTD_getFrameContentSize(packed + in.pos, in.size - in.pos) != slot->range.size)
        return fail_as_lost(slot, error);
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        return out_of_memory(error);
    /* Given all of a frame and room for it, zstd decodes straight into that. */
    const size_t left = ZSTD_decompressStream(context, &out, &in);
    ZSTD_freeDCtx(context);
    if (ZSTD_getErrorCode(left) == ZSTD_error_memory_allocation)
        return out_of_memory(error);
    const bool is_whole = decoded->size == slot->range.size;
    return (!ZSTD_isError(left) && out.pos == out.size &&
            (!is_whole || (!left && in.pos == in.size))) ||
           fail_as_lost(slot, error);
}

/* One call for all the pages costs less than a fault for each. It is only advice. */
static void fault_in(uint8_t *bytes, size_t size) {
    const size_t skip = -(uintptr_t)bytes % PAGE_BYTES;
    if (size > skip)
        madvise(bytes + skip, size - skip, MADV_POPULATE_WRITE);
}

/* The packed bytes have a checksum of their own, since zstd's is of the whole of a frame. */
static struct decoded_frame *decode(const struct frames *frames, struct frame_slot *slot,
                                    size_t wanted, struct error *error) {
    const bool stops_early = wanted <= slot->needed && slot->needed < slot->range.size / 3 * 2;
    const size_t size = stops_early ? slot->needed : slot->range.size;
    uint8_t *packed = malloc(slot->packed.size);
    struct decoded_frame *decoded = malloc(sizeof *decoded + size);
    bool ok = (packed && decoded) || out_of_memory(error);
    if (ok) {
        *decoded = (struct decoded_frame){.slot = slot, .size = size};
        fault_in(decoded->bytes, size);
        ok = file_read(frames->file, slot->packed, packed, error) &&
             (frames->crc32c(0, packed, slot->packed.size) == slot->checksum ||
              fail_as_lost(slot, error)) &&
             decompress(slot, packed, decoded, error);
    }
    free(packed);
    if (ok)
        return decoded;
    free(decoded);
    return NULL;
}

/* ---- These run with the lock held. */

static void take_from_idle(struct frames *frames, struct decoded_frame *decoded) {
    *(decoded->older ? &decoded->older->newer : &frames->oldest) = decoded->newer;
    *(decoded->newer ? &decoded->newer->older : &frames->newest) = decoded->older;
    frames->idle_bytes -= decoded->size;
}

static void drop_idle(struct frames *frames, struct decoded_frame *decoded) {
    take_from_idle(frames, decoded);
    decoded->slot->decoded = NULL;
    free(decoded);
}

static void let_go(struct frames *frames, struct decoded_frame *decoded) {
    if (!decoded || --decoded->holders)
        return;
    if (decoded->slot->decoded != decoded) { /* a longer one has replaced it */
        free(decoded);
        return;
    }
    for (struct decoded_frame *idle = frames->oldest, *newer;
         idle && frames->idle_bytes + decoded->size > MOST_IDLE_BYTES; idle = newer) {
        newer = idle->newer;
        drop_idle(frames, idle);
    }
    decoded->older = frames->newest;
    decoded->newer = NULL;
    *(frames->newest ? &frames->newest->newer : &frames->oldest) = decoded;
    frames->newest = decoded;
    frames->idle_bytes += decoded->size;
}

static struct decoded_frame *hold(struct frames *frames, struct frame_slot *slot, size_t wanted,
                                  struct error *error) {
    while (slot->is_loading)
        pthread_cond_wait(&frames->loaded, &frames->lock);
    struct decoded_frame *decoded = slot->decoded;
    if (decoded && decoded->size >= wanted) {
        if (!decoded->holders++)
            take_from_idle(frames, decoded);
        return decoded;
    }
    if (slot->is_damaged) {
        fail_as_lost(slot, error);
        return NULL;
    }
    if (decoded && !decoded->holders)
        drop_idle(frames, decoded);
    slot->decoded = NULL;
    slot->is_loading = true;
    pthread_mutex_unlock(&frames->lock);
    decoded = decode(frames, slot, wanted, error);
    pthread_mutex_lock(&frames->lock);
    slot->is_loading = false;
    slot->is_damaged = !decoded && error->fault == FAULT_CHECKSUM;
    slot->decoded = decoded;
    if (decoded)
        decoded->holders = 1;
    pthread_cond_broadcast(&frames->loaded);
    return decoded;
}

/* ---- These take it. */

bool frames_read(struct frames *frames, struct decoded_frame **held, struct span range,
                 uint8_t *buffer, struct error *error) {
    for (uint64_t done = 0; done < range.size;) {
        struct frame_slot *slot = *held ? (*held)->slot : NULL;
        if (!slot || range.offset + done - slot->range.offset >= slot->range.size)
            slot = frames_slot_at(frames, range.offset + done);
        const size_t start = range.offset + done - slot->range.offset;
        const size_t size = MIN(range.size - done, slot->range.size - start);
        if (!*held || (*held)->slot != slot || (*held)->size < start + size) {
            pthread_mutex_lock(&frames->lock);
            struct decoded_frame *next = hold(frames, slot, start + size, error);
            let_go(frames, *held);
            *held = next;
            pthread_mutex_unlock(&frames->lock);
        }
        if (!*held)
            return false;
        memcpy(buffer + done, (*held)->bytes + start, size);
        done += size;
    }
    return true;
}

void frames_let_go(struct frames *frames, struct decoded_frame **held) {
    pthread_mutex_lock(&frames->lock);
    let_go(frames, *held);
    pthread_mutex_unlock(&frames->lock);
    *held = NULL;
}

void frames_release(struct frames *frames) {
    for (size_t i = 0; i < frames->slots.count; i++)
        free(frames->slots.items[i].decoded);
    free(frames->slots.items);
    pthread_cond_destroy(&frames->loaded);
    pthread_mutex_destroy(&frames->lock);
}
