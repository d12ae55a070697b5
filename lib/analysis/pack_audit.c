#include "analysis/pack_audit.h"

#include "store/pack.h"

enum { COMPARED_SIZE = 64 << 10 };

struct audit {
    struct pack *pack;
    struct decoded_frame *in_tar, *as_read;
    size_t next_frame;
    const struct store *store;
    problem_handler *report;
    void *context;
};

bool is_pack_audit_finding(const struct problem *problem) {
    return strstr(problem->message, FRAME_LOSS) != NULL;
}

static bool report_fault(const struct audit *audit, uint32_t folder, const char *name,
                         struct error *error) {
    struct arena arena = {0};
    const char *path = store_path_in(audit->store, folder, name, &arena, error);
    const struct problem *problem = path ? problem_from_error(&arena, path, error) : NULL;
    if (problem)
        audit->report(audit->context, problem);
    arena_release(&arena);
    return problem != NULL;
}

/* Its last byte takes all of a frame to decode. */
static bool check_frames_below(struct audit *audit, uint64_t address, struct error *error) {
    struct frames *frames = &audit->pack->frames;
    for (; audit->next_frame < frames->slots.count; audit->next_frame++) {
        const struct span range = frames->slots.items[audit->next_frame].range;
        uint8_t last;
        if (range.offset > address)
            break;
        if (!frames_read(frames, &audit->in_tar, (struct span){range.offset + range.size - 1, 1},
                         &last, error) &&
            !report_fault(audit, 0, "", error))
            return false;
    }
    return true;
}

/* In a partial pack readers see more of a file than the tar has: the ghosts of its records. */
static bool check_file(struct audit *audit, const struct packed_file *file, bool *is_fatal,
                       struct error *error) {
    const bool has_ghosts = audit->pack->index.flags & PACK_HAS_GHOSTS;
    const bool is_same_size = pack_file_size(audit->pack, file) == file->size;
    uint8_t stored[COMPARED_SIZE], seen[COMPARED_SIZE];
    bool agrees = is_same_size || has_ghosts;
    for (uint64_t done = 0; agrees && done < file->size; done += COMPARED_SIZE) {
        const struct span span = {done, MIN(file->size - done, COMPARED_SIZE)};
        const bool is_compared = file->extent_count && is_same_size;
        *is_fatal = !check_frames_below(audit, file->address + done + span.size - 1, error);
        if (*is_fatal ||
            !frames_read(&audit->pack->frames, &audit->in_tar,
                         (struct span){file->address + done, span.size}, stored, error) ||
            (is_compared && !pack_read(audit->pack, &audit->as_read, file, span, seen, error)))
            return false;
        agrees = !is_compared || !memcmp(stored, seen, span.size);
    }
    return agrees ||
           FAIL(error, FAULT_MALFORMED, "the pack's index and its tar disagree on this file");
}

bool pack_audit(const struct store *store, problem_handler *report, void *context,
                struct error *error) {
    struct audit audit = {
        .pack = store->pack, .store = store, .report = report, .context = context};
    bool ok = true;
    for (size_t i = 0; ok && i < store->members.count; i++) {
        const struct member *member = &store->members.items[i];
        bool is_fatal = false;
        ok = check_file(&audit, &audit.pack->index.files.items[i], &is_fatal, error) ||
             (!is_fatal && report_fault(&audit, member->folder, member->name, error));
    }
    ok = ok && check_frames_below(&audit, UINT64_MAX, error);
    frames_let_go(&audit.pack->frames, &audit.in_tar);
    frames_let_go(&audit.pack->frames, &audit.as_read);
    return ok;
}
