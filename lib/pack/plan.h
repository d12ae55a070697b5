/* What goes into a pack: its files, piece by piece, and what its index will say of the records. */
#pragma once

#include "analysis/causality.h"
#include "analysis/scan.h"
#include "store/pack_index.h"

#define NO_MEMBER_BEHIND UINT32_MAX

enum piece_home { IN_TAR = 1, IN_EXCERPTS = 2 };

struct piece {
    const uint8_t *literal; /* NULL if it is a range of the file's member */
    uint64_t offset, size;
    uint64_t address;      /* where readers find it, once it is written */
    uint64_t twin_address; /* of an earlier copy, which they are sent to; or 0 */
    unsigned homes;        /* enum piece_home */
};

/* In the order of the tar, so that a pack that is cut has what explains its records. */
enum file_rank { RANK_GHOST, RANK_STRUCTURE, RANK_SMALL_RECORDS, RANK_LARGE_RECORDS, RANK_FOREIGN };

struct planned_file {
    struct split_path path;
    uint32_t member;
    enum file_rank rank;
    bool is_measured; /* its size came with its record */
    bool is_rewritten;
    uint64_t size, address; /* in the tar */
    struct piece *pieces;
    size_t piece_count;
    int64_t time_us;                   /* of its first record */
    uint64_t likeness;                 /* equal for files that may hold the same payload; or 0 */
    const struct planned_file *leader; /* the first of those */
    size_t number;                     /* its place in the pack */
};

struct payload {
    struct packed_stats stats; /* `file` is a member until the files are in order */
    uint64_t size;
    bool is_hole; /* readers can describe its record without it */
};

struct first_size {
    uint32_t member;
    uint64_t size;
};

struct pack_request {
    const struct selection *selection;
    struct targets *refs;     /* if not NULL, the only records that are meant */
    struct targets *upstream; /* if not NULL, only these and what they were made of */
    int64_t depth;            /* of that; UNKNOWN for no limit */
    bool strips_source;
    problem_handler *report; /* hears of damage, which is packed as it is */
    problem_handler *lose;   /* hears of what cannot be packed */
    void *context;
    void (*on_progress)(int64_t records); /* may be NULL */
};

/* Zeroed but for the first two fields, it is empty. */
struct pack_plan {
    struct dump *dump;
    const struct pack_request *request;
    struct planned_file **by_member; /* NULL for one that is left out */
    ARRAY(struct planned_file *) files;
    ARRAY(struct payload) payloads;
    ARRAY(struct first_size) first_sizes; /* of tfdbg2's files, if any may be rewritten */
    struct pack_index index; /* its places' `file` is a member until the files are in order */
    int64_t records, all_records;
    struct arena arena;
};

/* Reads the dump. It then has no files if the request selects no record. */
bool pack_plan_make(struct pack_plan *plan, struct error *error);

#define GROWTH_KIND "growing"

/* Reports each file that has grown since, and any that are new, as problems of GROWTH_KIND. */
bool pack_plan_note_growth(const struct pack_plan *plan, struct error *error);

void pack_plan_release(struct pack_plan *plan);

/* ---- For the planners */

/* The member's file, made on first use. */
struct planned_file *plan_file(struct pack_plan *plan, uint32_t member, struct error *error);

/* Takes in a record that is packed where it lies, once it is fully measured. */
bool plan_record(struct pack_plan *plan, const struct record *record, struct error *error);

/* Sets the file's pieces to a copy of these, and its size. */
bool plan_pieces(struct pack_plan *plan, struct planned_file *file, const struct piece *pieces,
                 size_t count, struct error *error);
