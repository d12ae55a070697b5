/* A pack's index, which tfdump-pack(5) specifies. One description both writes and reads it. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "store/path.h"

#define PACK_SIGNATURE "TFDUMPIX"
#define PACK_OWNER "tfdump"               /* of each file in the tar */
#define PARTIAL_MARK "tfdump-partial.txt" /* which outlasts the index */

enum {
    PACK_VERSION = 1,
    EXCERPT_MAGIC = 0x184d2a5c,
    INDEX_MAGIC = 0x184d2a5d,
    SEEK_TABLE_MAGIC = 0x184d2a5e,
    SKIPPABLE_HEADER = 8,
    INDEX_HEADER = SKIPPABLE_HEADER + 16, /* and the signature, the version and a checksum */
    SEEK_ENTRY = 8,
    SEEK_FOOTER = 9,
    MOMENT_COUNT = 7,
};

#define SEEK_FOOTER_MAGIC 0x8f92eab1u

enum pack_flag {
    PACK_IS_PARTIAL = 1,
    PACK_LACKS_SOURCE = 2,
    PACK_IS_OF_FOLDER = 32, /* set only if it has one file, which could pass for a named one */
    /* The rest are of partial packs. */
    PACK_HAS_WHOLE_STEPS = 4,
    PACK_HAS_GHOSTS = 8,
    PACK_DUMP_WAS_TRUNCATED = 16,
};

enum place_flag {
    PLACE_IS_HIDDEN = 1,
    PLACE_IS_GHOST = 2, /* hidden, but with its health, for linking */
    PLACE_LACKS_INPUT = 4,
    PLACE_SLOT_UNKNOWN = 8,
    /* The rest are of ghosts. */
    PLACE_IS_COVERED = 16,
    PLACE_IS_HEALTHY = 32,
    PLACE_IS_BAD = 64,
    PLACE_HAS_MAGNITUDE = 128,
};

/* An address is a place in what all the frames decode to: the tar, and then the excerpts. */
struct packed_frame {
    uint64_t checksum;     /* of its bytes in the pack */
    uint64_t excerpt_size; /* decoded; 0 for a frame of the tar */
};

struct packed_extent {
    uint64_t size, address;
    uint64_t start; /* in its file; not stored */
};

struct packed_file {
    struct split_path path;
    uint64_t address, size; /* in the tar; the address is 0 if it is not there */
    uint64_t extent_count;  /* readers see these, or with none the bytes in the tar */
    uint64_t first_extent;  /* not stored */
};

/* A count may be -1, for unknown. */
struct packed_counts {
    int64_t nan, pos_inf, neg_inf, zero;
};

struct packed_stats {
    uint64_t file, offset; /* of a tensor's values */
    struct packed_counts counts;
    uint64_t has_moments;
    double moments[MOMENT_COUNT];
};

/* Where a record of a partial pack stood in the whole dump. */
struct packed_place {
    uint64_t file, offset, slot; /* the offset is that of a TFRecord's data, and 0 in v1 */
    uint64_t flags, step;
    int64_t ordinal, index;
    uint64_t dtype;
    int64_t size;
    struct packed_counts counts;
    double magnitude;
};

/* A zeroed one is empty. */
struct pack_index {
    uint64_t flags, seek_table_checksum;
    ARRAY(struct packed_frame) frames;
    ARRAY(struct packed_file) files;
    ARRAY(struct packed_extent) extents;
    ARRAY(const char *) empty_folders;
    ARRAY(struct packed_stats) stats;  /* by file and offset */
    ARRAY(struct packed_place) places; /* by file, offset and slot */
    /* Three bytes can repeat a path. Reading fails past so many in all, unless this is 0. */
    uint64_t most_path_bytes;
    struct arena arena;
};

struct index_bytes {
    ARRAY(uint8_t) list;
};

bool index_bytes_add(struct index_bytes *bytes, const void *added, size_t size,
                     struct error *error);

bool pack_index_write(struct pack_index *index, struct index_bytes *bytes, struct error *error);

/* It checks the paths and the orders, but no address. */
bool pack_index_read(struct pack_index *index, const uint8_t *bytes, size_t size,
                     struct error *error);

/* NULL if there are none. */
const struct packed_stats *pack_index_find_stats(const struct pack_index *index, uint64_t file,
                                                 uint64_t offset);
const struct packed_place *pack_index_find_place(const struct pack_index *index, uint64_t file,
                                                 uint64_t offset, uint64_t slot);

/* For qsort. */
int compare_packed_stats(const void *left, const void *right);
int compare_packed_places(const void *left, const void *right);

void pack_index_release(struct pack_index *index);
