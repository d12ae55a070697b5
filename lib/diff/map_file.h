/* A map file: the pairs of tensors to compare, and the records that each side of one names. */
#pragma once

#include "diff/naming.h"
#include "lineage/listing.h"

enum side { SIDE_A, SIDE_B, SIDE_COUNT };

struct map_term {
    struct target target;   /* `found` if the dump has the name, whatever the condition says */
    struct expr *condition; /* may be NULL */
    const char *text;
    ARRAY(uint32_t) items;
    struct map_term *same_name;
};

struct map_line {
    size_t number;
    struct map_term terms[SIDE_COUNT];
};

/* A zeroed one is empty. */
struct map_file {
    ARRAY(struct map_line *) lines;
    struct map terms_by_name[SIDE_COUNT];
    struct map seen; /* by the text of both sides */
    unsigned needs[SIDE_COUNT];
    struct arena arena;
};

/* An error names the file and the line. */
bool map_file_read(struct map_file *map, const char *path, struct error *error);

/* Adds a record to the terms that name it. */
bool map_file_offer(struct map_file *map, enum side side, struct paired_name name,
                    const struct record *record, uint32_t item, struct error *error);

/* Once both dumps were offered: whether the line is the file's header. */
bool map_line_is_header(const struct map_file *map, const struct map_line *line);

/* Says why a term names no record. */
void map_term_explain(const struct map_term *term, const struct listing *listing,
                      struct error *why);

void map_file_release(struct map_file *map);
