/* What the names of a v1 dump's files and folders say: roots, devices, order and steps. */
#pragma once

#include "dump/dump.h"

/* With the mark after it, the number in a metadata file's name is its step. TensorFlow has none. */
#define V1_RUN_PREFIX "_tfdbg_core_metadata_sessionrun"
#define V1_OWN_STEP_MARK "_step"
enum { V1_MOST_STEPS = 1 << 28 };

/* An empty file, in a root or above it. The job went on while tensors were not stored. */
#define V1_LOSS_MARK "_tfdbg_incomplete"

/* In the order that they are written, which breaks a tie in time. */
enum v1_file_type { V1_GRAPH, V1_METADATA, V1_TENSOR };

struct v1_file {
    int64_t time_us;
    uint32_t member;
    uint32_t step;
    uint32_t collision; /* the n of a name that ends in -n */
    enum v1_file_type type;
};

struct v1_root {
    struct run *run;
    uint32_t folder;
    ARRAY(uint32_t) graphs; /* members, in order of time */
    bool has_metadata, has_started;
    uint32_t step; /* the latest */
};

struct v1_folder {
    bool is_root, is_placed; /* the rest is set once it is placed */
    uint32_t root;
    const char *device; /* NULL in the flat layout */
    const char *scope;  /* the part of its path that is the start of node names */
};

struct v1_layout {
    ARRAY(struct v1_file) files; /* in order of time */
    ARRAY(struct v1_root) roots;
    ARRAY(struct v1_folder) folders; /* by the store's folder */
    uint32_t steps;                  /* that were numbered by counting */
    /* Of a followed dump, whose `files` are only those of this round. */
    ARRAY(struct v1_file) waiting;
};

/* A tensor's NODE:SLOT:DEBUG_OP. */
struct v1_watch {
    const char *node, *debug_op;
    int32_t slot;
};

enum { V1_NAME_BUFFER = 8192 };

/* Sets the type, time and collision. False for a file that is no part of a v1 dump. */
bool v1_parse_file_name(const char *name, struct v1_file *file);

/* Adds a run to the dump for each root. The layout has no files if the store has no v1 dump. */
bool v1_layout_read(struct v1_layout *layout, struct source *source, struct error *error);

/* For a followed dump: takes in the last look, and moves on to the files that it lets through. */
bool v1_layout_advance(struct v1_layout *layout, struct source *source, struct error *error);

void v1_layout_release(struct v1_layout *layout);

static inline const struct v1_folder *v1_folder_of(const struct v1_layout *layout,
                                                   const struct store *store, uint32_t member) {
    return &layout->folders.items[store->members.items[member].folder];
}

/* What a tensor file's path says it holds. Paths drop "//" and "/./", so the file may differ. */
struct v1_watch v1_watch_from_path(const struct v1_layout *layout, const struct store *store,
                                   uint32_t member, char buffer[V1_NAME_BUFFER]);
